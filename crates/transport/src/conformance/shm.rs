//! What only shared memory has to show: many senders that come and go, and reading a peer.

use std::collections::VecDeque;

use super::messages::Star;
use super::{Recorder, pattern, shm_ends, try_send};
use crate::shm::Shm;
use crate::{Sent, Transport};

#[test]
fn loses_nothing_while_its_busy_senders_change() {
    let (mut star, mut random) = (Star::new(shm_ends(100, false)), fastrand::Rng::with_seed(2));
    for phase in 0..4 {
        for _ in 0..40_000 {
            let from = if random.u32(..5000) == 0 { random.usize(..100) } else { phase * 20 + random.usize(..20) };
            star.send(from, 1);
            star.poll();
        }
        star.drain();
    }
}

#[test]
fn keeps_order_and_bytes_while_all_send_to_all() {
    const RANKS: usize = 4;
    let (mut ends, mut random) = (shm_ends(RANKS as u32, false), fastrand::Rng::with_seed(3));
    let links = [0, 1, 2, 3].map(|from| [0, 1, 2, 3].map(|to| ends[from].connect(to)));
    let mut expected: [[VecDeque<(u64, usize)>; RANKS]; RANKS] = Default::default();
    let receive = |ends: &mut [Shm], to: usize, expected: &mut [VecDeque<_>; RANKS]| {
        let mut recorder = Recorder::default();
        ends[to].poll(&mut recorder);
        for (from, header, payload) in recorder.messages {
            let (number, len) = expected[from as usize].pop_front().expect("no message arrives twice");
            assert_eq!((header[0], payload), (number, pattern(number, len)));
        }
    };
    for number in 0..10_000 {
        let (from, to, most) = (random.usize(..RANKS), random.usize(..RANKS), [40, 400, 32 << 10][random.usize(..3)]);
        let len = random.usize(..=most);
        let (end, link) = (&mut ends[from], links[from][to]);
        let fill = |bytes: &mut [u8], _| bytes.copy_from_slice(&pattern(number, len));
        let is_sent = match random.bool() {
            true => end.send_bulk(link, [number, 0, 0], len, fill) == Sent::Done,
            false => try_send(end, link, number, len),
        };
        expected[to][from].extend(is_sent.then_some((number, len)));
        if random.bool() {
            let to = random.usize(..RANKS);
            receive(&mut ends, to, &mut expected[to]);
        }
    }
    (0..RANKS).for_each(|to| receive(&mut ends, to, &mut expected[to]));
    assert!(expected.iter().flatten().all(VecDeque::is_empty), "a message was lost");
}

#[test]
fn reads_a_peer_where_the_system_allows_it_and_survives_a_bad_address() {
    let mut ends = shm_ends(2, true);
    let (link, word) = (ends[0].connect(1), [7u8; 8]);
    assert_eq!(ends[0].get(link, word.as_ptr() as u64, &mut [0; 8]), Shm::describe().capabilities.get);
    assert!(!ends[0].get(link, 8, &mut [0; 8]));
}

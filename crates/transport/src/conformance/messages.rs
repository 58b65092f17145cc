//! What every transport must do with messages.

use std::collections::VecDeque;

use super::{Recorder, eventually, pattern, try_send};
use crate::{DeviceKind, Header, Link, Peer, Transport};

/// Endpoints for the peers 0, 1, 2 and so on. Peer 0 receives from all that reach it.
pub struct Star<T> {
    ends: Vec<T>,
    links: Vec<Link>,
    /// By sender: the numbers and lengths that are on their way.
    expected: Vec<VecDeque<(u64, usize)>>,
    recorder: Recorder,
    sent: u64,
}

impl<T: Transport> Star<T> {
    pub fn new(mut ends: Vec<T>) -> Self {
        assert!(ends.iter().all(|end| end.reaches(0) && !end.reaches(ends.len() as Peer)));
        let links = ends.iter_mut().map(|end| end.connect(0)).collect();
        let expected = vec![VecDeque::new(); ends.len()];
        let mut star = Self { expected, ends, links, recorder: Recorder::default(), sent: 0 };
        for from in 0..star.ends.len() {
            assert!(star.send_eventually(from, 0), "no connection is made");
        }
        star.drain();
        star
    }

    pub fn send(&mut self, from: usize, len: usize) -> bool {
        self.sent += 1;
        let taken = try_send(&mut self.ends[from], self.links[from], self.sent, len);
        self.expected[from].extend(taken.then_some((self.sent, len)));
        taken
    }

    fn send_eventually(&mut self, from: usize, len: usize) -> bool {
        eventually(|| {
            self.poll();
            self.send(from, len)
        })
    }

    pub fn poll(&mut self) {
        // A network library moves nothing for a sender that does not poll.
        if self.ends[0].capabilities().kind == DeviceKind::Network {
            self.ends[1..].iter_mut().for_each(|end| _ = end.poll(&mut self.recorder));
        }
        let any = self.ends[0].poll(&mut self.recorder);
        assert!(any || self.recorder.messages.is_empty());
        for (from, header, payload) in self.recorder.messages.drain(..) {
            let (number, len) = self.expected[from as usize].pop_front().expect("no message arrives twice");
            assert_eq!((header, payload), ([number, !number, u64::MAX], pattern(number, len)));
        }
    }

    /// Looks at a sender's next message, and takes it or leaves it.
    fn intercept(&mut self, from: usize, take: bool) {
        let seen = |header: &Header, payload: &[u8]| take.then(|| (*header, payload.to_vec()));
        if let Some(message) = self.ends[0].intercept(from as Peer, seen) {
            let (number, len) = self.expected[from].pop_front().expect("no message arrives twice");
            assert_eq!(message, ([number, !number, u64::MAX], pattern(number, len)));
        }
    }

    pub fn drain(&mut self) {
        let drained = eventually(|| {
            self.poll();
            self.expected.iter().all(VecDeque::is_empty)
        });
        assert!(drained, "a message was lost");
    }
}

pub fn keeps_order_and_bytes(ends: Vec<impl Transport>, stop_every: Option<usize>) {
    let (mut star, mut random) = (Star::new(ends), fastrand::Rng::with_seed(1));
    star.recorder.stop_every = stop_every;
    let (inline, most) = (star.ends[0].capabilities().max_inline, star.ends[0].capabilities().max_payload);
    for _ in 0..4000 {
        let lengths =
            [0, 1, inline, (inline + 1).min(most), most, random.usize(..=most), random.usize(..=most.min(100))];
        star.send(random.usize(..star.ends.len()), lengths[random.usize(..lengths.len())]);
        if random.u32(..40) == 0 {
            star.poll();
        }
        if random.u32(..10) == 0 {
            star.intercept(random.usize(..star.ends.len()), random.bool());
        }
    }
    star.drain();
}

pub fn refuses_when_full_and_recovers(ends: Vec<impl Transport>) {
    let mut star = Star::new(ends);
    let (from, most) = (star.ends.len() - 1, star.ends[0].capabilities().max_payload);
    for len in [0, most, 40, most - 1] {
        assert!((0..2_000_000).any(|_| !star.send(from, len)), "the transport buffers without bound");
        star.drain();
        assert!(star.send_eventually(from, most), "a drained transport takes the longest message");
    }
    star.drain();
}

pub fn gets_what_it_claims_to(mut ends: Vec<impl Transport>) {
    let (data, mut copy) = (pattern(5, 100_001), vec![0; 100_001]);
    let last = ends.len() as Peer - 1;
    let link = ends[0].connect(last);
    let got = (0..10).any(|_| ends[0].get(link, data.as_ptr() as u64, &mut copy));
    assert!(ends[0].capabilities().get || !got);
    assert!(!got || copy == data);
}

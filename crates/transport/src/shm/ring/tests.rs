//! When batons and parcels are taken, and what happens when the marks come round.

use super::*;
use crate::Fence;
use crate::shm::baton::Batons;
use crate::shm::parcel::Parcels;
use crate::shm::{Host, Segment};

/// Not the first, whose rings are too large for these tests to fill.
const LANE: usize = 1;

/// One side of a pair, whose counts a test may move on.
struct Party {
    producer: Producer,
    consumer: Consumer,
    batons: Batons,
    parcels: Parcels,
    _host: Host,
}

fn pair() -> [Party; 2] {
    let segment = Segment::private(2, LANE + 1).unwrap();
    [0, 1].map(|rank| {
        let host = Host::join(segment.clone(), rank, Fence::default());
        let (pair, parcels) = (host.pair(LANE, 1 - rank), host.parcels(LANE));
        // SAFETY: the segment is new, `_host` keeps it mapped, and each side is made once.
        unsafe {
            Party {
                producer: Producer::new(pair.outgoing.ring),
                consumer: Consumer::new(pair.incoming.ring),
                batons: Batons::new(pair.batons, pair.outgoing.ring.side),
                parcels: Parcels::new(parcels, rank, 2),
                _host: host,
            }
        }
    })
}

/// Passes one message, and says whether it took a baton and a parcel.
fn pass(from: &mut Party, to: &mut Party, len: usize) -> (bool, bool) {
    assert!(to.consumer.peek(&to.batons).is_none(), "an old message has come again");
    let in_parcel = push(from, len).unwrap();
    (pop(to, len), in_parcel)
}

/// Says whether the message took a parcel, if there was room for it.
fn push(from: &mut Party, len: usize) -> Option<bool> {
    let (header, mut in_parcel) = ([from.producer.sent.slots.into(), 0, 0], false);
    let pushed = match len {
        ..=INLINE => {
            from.producer.has_slot()
                && from.producer.push_short(Some(&mut from.batons), len, |bytes| {
                    bytes.fill(len as u8);
                    header
                })
        }
        _ => from.producer.push_long((&mut from.batons, &mut from.parcels), header, len, |bytes, is_parcel| {
            bytes.fill(len as u8);
            in_parcel = is_parcel;
        }),
    };
    pushed.then_some(in_parcel)
}

/// Checks the oldest message, and says whether it took a baton.
fn pop(to: &mut Party, len: usize) -> bool {
    let header = [to.consumer.taken.slots.into(), 0, 0];
    let arrival = to.consumer.peek(&to.batons).unwrap();
    let copy = |header: &Header, bytes: &[u8]| Some((*header, bytes.to_vec()));
    // SAFETY: it has just been found.
    let message = unsafe { to.consumer.pop(arrival, (&mut to.batons, &mut to.parcels), copy) };
    assert_eq!(message, Some((header, vec![len as u8; len])));
    to.consumer.return_credit();
    arrival.baton.is_some()
}

#[test]
fn a_full_ring_keeps_its_unread_messages_wherever_the_credit_ends() {
    let [a, b] = &mut pair();
    for _ in 0..4 * MOST_SLOTS {
        while push(a, 8).is_some() {}
        pop(b, 8);
    }
}

/// As if the messages before `number` had passed and left no trace.
fn skip_to(from: &mut Party, to: &mut Party, number: u32) {
    (from.producer.sent.slots, from.producer.full_at) = (number, number.wrapping_add(from.producer.ring.slot_count));
    (to.consumer.taken.slots, to.consumer.returned.slots) = (number, number);
}

#[test]
fn answers_take_batons_and_parcels_but_streams_and_unequal_traffic_do_not() {
    let [a, b] = &mut pair();
    assert_eq!([pass(a, b, 4000), pass(a, b, 4000)], [(true, false), (false, false)]);
    for _ in 0..100 {
        assert_eq!([pass(b, a, 4000), pass(a, b, 4000)], [(true, true); 2]);
    }
    assert_eq!([pass(b, a, 100), pass(a, b, 4000)], [(true, true), (true, false)]);
}

#[test]
fn no_old_message_passes_for_a_new_one_when_the_marks_come_round() {
    const PERIOD: u32 = 1 << (u32::BITS - Side::BITS);
    let [a, b] = &mut pair();
    // A stream leaves its marks in the slots, and in the baton that then lies with the receiver.
    (0..MOST_SLOTS).for_each(|_| _ = pass(a, b, 8));
    for half in 1..=8 {
        let end = (PERIOD / 2).wrapping_mul(half);
        skip_to(a, b, end.wrapping_sub(2 * MOST_SLOTS));
        for _ in 0..4 * MOST_SLOTS {
            if half > 2 {
                pass(b, a, 8);
            }
            pass(a, b, 8);
        }
    }
}

#[test]
fn room_that_was_promised_is_there_wherever_the_ring_wraps() {
    let [mut from, mut to] = pair();
    let (mut promises, mut refusals) = (0, 0);
    for (len, piece) in [(65_536, 32_768), (40_001, 16_384), (9_000, 8_192), (6_400, 64)].repeat(50) {
        while from.producer.has_room(usize::div_ceil(len, piece), len) {
            promises += 1;
            for start in (0..len).step_by(piece) {
                let holdings = (&mut from.batons, &mut from.parcels);
                assert!(from.producer.push_long(holdings, [0; 3], piece.min(len - start), |_, _| ()));
            }
        }
        refusals += 1;
        while let Some(arrival) = to.consumer.peek(&to.batons) {
            // SAFETY: it has just been found.
            unsafe { to.consumer.pop(arrival, (&mut to.batons, &mut to.parcels), |_, _| Some(())) };
            to.consumer.return_credit();
        }
    }
    assert!(promises >= 2 * refusals, "a drained ring takes two such messages");
}

//! The rings and the handshakes around them, under every interleaving that loom can find.
//!
//! Loom has no `membarrier`, so both sides use the full fence that the asymmetric pair stands for. It has no futex
//! either: a sleeper here is a thread that has found nothing in its last look, and its bell must then ring.
#![expect(unsafe_code)]

use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, SeqCst};

use loom::thread;

use super::mailbox::{Inbox, Mailbox, Outbox, Shared};
use super::panel::{View, Writer};
use super::ring::{Ring, Slot};
use crate::sync::{AtomicU32, AtomicU64, Bytes, fence};
use crate::{Doorbell, Fence, Flow, Header, Peer, Sent, Sink};

const SLOTS: u32 = 2;
const BYTES: u32 = 256;
const LONG: usize = Ring::max_payload(BYTES);

fn leak<T: Default>() -> &'static T {
    Box::leak(Box::default())
}

fn model(test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(test);
}

struct Pair {
    outbox: Outbox,
    inbox: Inbox,
    signal: &'static AtomicU64,
    sender_bell: &'static Doorbell,
    receiver_bell: &'static Doorbell,
}

fn pair(slot_count: u32, watched: bool) -> Pair {
    let slots = NonNull::from((0..slot_count).map(|_| Slot::default()).collect::<Vec<_>>().leak()).cast();
    let ring = Ring {
        credit: leak::<AtomicU64>().into(),
        slots,
        slot_count,
        bytes: Bytes::leak(BYTES as usize),
        byte_count: BYTES,
    };
    let (mark, signal, sender_bell, receiver_bell): (&AtomicU32, _, _, _) = (leak(), leak(), leak(), leak());
    let mailbox = || Mailbox {
        ring,
        watched: Shared(mark.into()),
        signal: Shared(NonNull::from(signal)),
        signal_bit: 1,
        sender_bell: Shared(NonNull::from(sender_bell)),
        receiver_bell: Shared(NonNull::from(receiver_bell)),
        fence: Fence::default(),
    };
    // SAFETY: the memory is leaked, and there is one end of each kind.
    let (outbox, inbox) = unsafe { (Outbox::new(mailbox()), Inbox::new(mailbox(), 0)) };
    inbox.set_watched(watched);
    Pair { outbox, inbox, signal, sender_bell, receiver_bell }
}

/// Counts messages, and checks that each is the next.
#[derive(Default)]
struct Counter(u64);

impl Sink for Counter {
    fn deliver(&mut self, _: Peer, header: &Header, payload: &[u8]) -> Flow {
        assert_eq!(header[0], self.0);
        assert!(payload.len() as u64 == header[1] && payload.iter().all(|&byte| u64::from(byte) == self.0));
        self.0 += 1;
        Flow::More
    }
}

fn send(outbox: &mut Outbox, number: u64, len: usize) -> Sent {
    outbox.send([number, len as u64, 0], len, |bytes| bytes.fill(number as u8))
}

/// Has another thread go on from `ready` messages to `total`, while this one receives them all.
fn stream(slot_count: u32, len: usize, ready: u64, total: u64) {
    model(move || {
        let Pair { mut outbox, mut inbox, .. } = pair(slot_count, true);
        (0..ready).for_each(|number| assert_eq!(send(&mut outbox, number, len), Sent::Done));
        let sender = thread::spawn(move || {
            for number in ready..total {
                while send(&mut outbox, number, len) == Sent::Busy {
                    thread::yield_now();
                }
            }
        });
        let mut counter = Counter::default();
        while counter.0 < total {
            inbox.drain(&mut counter);
            thread::yield_now();
        }
        sender.join().unwrap();
    });
}

#[test]
fn loom_slots_are_reused_only_after_their_credit() {
    stream(SLOTS, 8, 1, 4);
}

#[test]
fn loom_bytes_are_reused_only_after_their_credit() {
    stream(8, LONG, 4, 6);
}

#[test]
fn loom_a_sleeping_receiver_is_woken() {
    for watched in [true, false] {
        model(move || {
            let Pair { mut outbox, inbox, signal, receiver_bell, .. } = pair(SLOTS, watched);
            let sender = thread::spawn(move || assert_eq!(send(&mut outbox, 0, 8), Sent::Done));
            let ticket = receiver_bell.arm();
            fence(SeqCst);
            let found = if watched { inbox.is_ready() } else { signal.swap(0, Acquire) != 0 };
            assert!(!found || inbox.is_ready());
            sender.join().unwrap();
            assert!(found || receiver_bell.has_rung(ticket));
        });
    }
}

#[test]
fn loom_a_sender_asleep_on_a_full_ring_is_woken() {
    model(|| {
        let Pair { mut outbox, mut inbox, sender_bell, .. } = pair(SLOTS, true);
        (0..2).for_each(|number| assert_eq!(send(&mut outbox, number, 8), Sent::Done));
        let receiver = thread::spawn(move || inbox.drain(&mut Counter::default()));
        let ticket = sender_bell.arm();
        fence(SeqCst);
        let sent = send(&mut outbox, 2, 8);
        receiver.join().unwrap();
        assert!(sent == Sent::Done || sender_bell.has_rung(ticket));
    });
}

#[test]
fn loom_a_mailbox_that_loses_its_watch_loses_no_message() {
    model(|| {
        let Pair { mut outbox, mut inbox, signal, .. } = pair(SLOTS, true);
        let sender = thread::spawn(move || assert_eq!(send(&mut outbox, 0, 8), Sent::Done));
        let mut counter = Counter::default();
        inbox.set_watched(false);
        fence(SeqCst);
        inbox.drain(&mut counter);
        sender.join().unwrap();
        assert!(counter.0 == 1 || signal.load(Acquire) == 1);
    });
}

#[test]
fn loom_one_ring_wakes_both_of_two_sleepers() {
    model(|| {
        let (bell, work): (&Doorbell, &AtomicU32) = (leak(), leak());
        let doze = move || {
            let ticket = bell.arm();
            fence(SeqCst);
            (work.load(Acquire) == 0).then_some(ticket)
        };
        let sleepers = [thread::spawn(doze), thread::spawn(doze)];
        work.store(1, std::sync::atomic::Ordering::Release);
        Fence::default().light();
        bell.ring();
        for ticket in sleepers.map(|sleeper| sleeper.join().unwrap()).into_iter().flatten() {
            assert!(bell.has_rung(ticket));
        }
    });
}

#[test]
fn loom_a_panel_is_overwritten_only_when_its_readers_have_finished() {
    for len in [8, 64] {
        model(move || {
            let (writer, reader) = (Writer::new(View::leak()), Writer::new(View::leak()));
            let (posts, team) = (writer.view, [reader.view]);
            let other = thread::spawn(move || {
                for round in 1..=3 {
                    while !writer.post(round, round, len, team.iter(), |bytes| bytes.fill(round as u8)) {
                        thread::yield_now();
                    }
                    writer.finish(round);
                }
            });
            for round in 1..=3 {
                let post = loop {
                    match posts.read(round) {
                        Some(post) => break post,
                        None => thread::yield_now(),
                    }
                };
                assert_eq!((post.signature, post.bytes), (round, &vec![round as u8; len][..]));
                reader.finish(round);
            }
            other.join().unwrap();
        });
    }
}

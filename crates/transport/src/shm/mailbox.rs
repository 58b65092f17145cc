//! A pair's two [rings](super::ring) with the signals around them: how a receiver learns that it should look, and how
//! both sides are woken.
//!
//! A receiver polls only a few mailboxes directly, and marks those as *watched*. The sender of any other sets its bit
//! in the receiver's signal words, so the cost of a poll does not grow with the number of idle peers. To stop
//! watching, the receiver clears the mark, runs a heavy fence and drains the ring once more.
//!
//! # Safety argument
//!
//! A [`Mailbox`] points at atomics in memory that its maker keeps mapped for as long as the ends live.
#![expect(unsafe_code)]

use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use super::baton::{BatonSlots, Batons};
use super::parcel::Parcels;
use super::ring::{Consumer, INLINE, Producer, Ring};
use crate::stores::{Chooser, SHORTEST_BULK, Stores};
use crate::sync::{AtomicU32, AtomicU64, fence};
use crate::{Doorbell, Fence, Flow, Header, Peer, Sent, Sink};

/// A core that shares a cache with this one has answered by then, and would only be hindered.
const SPINS_BEFORE_CLAIMING: u32 = 2;

/// A reference into the shared segment.
pub struct Shared<T>(pub NonNull<T>);

// SAFETY: it acts as a `&T`.
unsafe impl<T: Sync> Send for Shared<T> {}

impl<T> Shared<T> {
    #[inline(always)]
    fn get(&self) -> &T {
        // SAFETY: the promise made to `End::new`.
        unsafe { self.0.as_ref() }
    }
}

/// Where the parts of one mailbox are.
pub struct Mailbox {
    pub ring: Ring,
    /// Written by the receiver alone.
    pub watched: Shared<AtomicU32>,
    /// The receiver's signal word for this sender. Senders set bits, and the receiver clears them.
    pub signal: Shared<AtomicU64>,
    pub signal_bit: u64,
}

/// What a message carries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cargo {
    /// The program's data, which may be written with any kind of store.
    Data,
    /// The library's own words. Their answers take too long to gain from a baton.
    Control,
}

/// What one process of a pair sees.
pub struct Pair {
    pub outgoing: Mailbox,
    pub incoming: Mailbox,
    pub batons: BatonSlots,
    /// The other process's.
    pub bell: Shared<Doorbell>,
    pub fence: Fence,
}

/// One process's end of both mailboxes.
pub struct End {
    producer: Producer,
    consumer: Consumer,
    batons: Batons,
    pub peer: Peer,
    /// Whether anything has come since the owner last cleared this.
    pub lively: bool,
    limit: u32,
    /// Whether the peer watches the outgoing mailbox, and this process the incoming one.
    is_watched: Shared<AtomicU32>,
    watches: Shared<AtomicU32>,
    signal: Shared<AtomicU64>,
    signal_bit: u64,
    bell: Shared<Doorbell>,
    fence: Fence,
    chooser: Chooser,
}

impl End {
    /// # Safety
    /// The mailboxes and batons began as zeroes and outlive this end, and this side of them never had another.
    pub unsafe fn new(Pair { outgoing, incoming, batons, bell, fence }: Pair, peer: Peer) -> Self {
        // SAFETY: the caller's promise.
        let (producer, consumer, batons) = unsafe {
            (Producer::new(outgoing.ring), Consumer::new(incoming.ring), Batons::new(batons, outgoing.ring.side))
        };
        Self {
            producer,
            consumer,
            batons,
            peer,
            lively: false,
            limit: incoming.ring.slot_count,
            is_watched: outgoing.watched,
            watches: incoming.watched,
            signal: outgoing.signal,
            signal_bit: outgoing.signal_bit,
            bell,
            fence,
            chooser: Chooser::default(),
        }
    }

    /// Sends at most [`INLINE`] bytes and the header that `fill` gives, if it knows of room without looking.
    #[inline(always)]
    pub fn send_simply(&mut self, len: usize, fill: impl FnOnce(&mut [u8]) -> Header) -> Sent {
        if self.producer.push_short(Some(&mut self.batons), len, fill) { self.announce() } else { Sent::Busy }
    }

    /// The same, if there is any room.
    #[inline(always)]
    pub fn send_short(&mut self, header: Header, (len, cargo): (usize, Cargo), fill: impl FnOnce(&mut [u8])) -> Sent {
        let pushed = self.producer.has_slot()
            && self.producer.push_short(
                (cargo == Cargo::Data).then_some(&mut self.batons),
                len,
                #[inline(always)]
                |bytes| {
                    fill(bytes);
                    header
                },
            );
        if pushed { self.announce() } else { Sent::Busy }
    }

    /// Sends more than that.
    #[inline]
    pub fn send_long(
        &mut self,
        parcels: &mut Parcels,
        header: Header,
        (len, cargo): (usize, Cargo),
        fill: impl FnOnce(&mut [u8], Stores),
    ) -> Sent {
        let mut used_ring = false;
        let pushed = self.producer.push_long(
            (&mut self.batons, parcels),
            header,
            len,
            #[inline(always)]
            |bytes, is_parcel| {
                used_ring = !is_parcel;
                match (is_parcel, cargo) {
                    (true, _) => fill(bytes, Stores::Local),
                    (false, Cargo::Data) => self.chooser.write(bytes, fill),
                    (false, Cargo::Control) => fill(bytes, Stores::Cached),
                }
            },
        );
        if used_ring && len < SHORTEST_BULK {
            self.producer.prepare(len);
        }
        if pushed { self.announce() } else { Sent::Busy }
    }

    /// As [`Producer::has_room`].
    #[inline]
    pub fn has_room(&mut self, count: usize, len: usize) -> bool {
        self.producer.has_room(count, len)
    }

    #[inline(always)]
    fn announce(&self) -> Sent {
        self.fence.light();
        if self.is_watched.get().load(Relaxed) == 0 || self.bell.get().is_armed() {
            self.draw_attention();
        }
        Sent::Done
    }

    #[cold]
    #[inline(never)]
    fn draw_attention(&self) {
        if self.is_watched.get().load(Relaxed) == 0 {
            self.signal.get().fetch_or(self.signal_bit, Release);
            fence(SeqCst);
        }
        self.bell.get().ring();
    }

    pub fn set_watched(&self, watched: bool) {
        self.watches.get().store(watched.into(), Relaxed);
    }

    #[inline(always)]
    pub fn is_ready(&self) -> bool {
        self.consumer.peek(&self.batons).is_some()
    }

    /// Delivers what was waiting at the start, or less if the sink has had enough. Gives the count, too.
    #[inline(never)]
    pub fn drain(&mut self, parcels: &mut Parcels, sink: &mut impl Sink) -> (Flow, u32) {
        self.lively = true;
        let (mut flow, mut count, mut runs) = (Flow::More, 0, true);
        while flow == Flow::More
            && count < self.limit
            && let Some(arrival) = self.consumer.peek(&self.batons)
        {
            if count > 0 && runs && arrival.may_start_run() {
                let (next, more) = self.drain_run(self.limit - count, sink);
                // A sink that takes none simply is not asked again.
                (flow, count, runs) = (next, count + more, more != 0);
                continue;
            }
            // SAFETY: it has just been found.
            let delivered = unsafe {
                self.consumer.pop(
                    arrival,
                    (&mut self.batons, parcels),
                    #[inline(always)]
                    |header, payload| Some((sink.deliver(self.peer, header, payload), payload.len())),
                )
            };
            let Some((next, len)) = delivered else { break };
            (flow, count) = (next, count + 1);
            // The sender of long messages may be waiting for each piece's room.
            if len > INLINE {
                self.return_credit();
            }
        }
        self.return_credit();
        (flow, count)
    }

    /// The rest of a burst, in a loop that calls nothing.
    #[inline(never)]
    fn drain_run(&mut self, most: u32, sink: &mut impl Sink) -> (Flow, u32) {
        self.consumer.pop_run(
            most,
            #[inline(always)]
            |header, payload| sink.deliver_simply(header, payload),
        )
    }

    /// Waits for a message for up to `spins` polls, and removes it if `take` gives a value.
    #[inline(always)]
    pub fn intercept<T>(
        &mut self,
        parcels: &mut Parcels,
        spins: u32,
        take: impl FnOnce(&Header, &[u8]) -> Option<T>,
    ) -> Option<T> {
        let mut spins = 0..spins;
        let arrival = loop {
            if let Some(arrival) = self.consumer.peek(&self.batons) {
                break arrival;
            }
            spins.next()?;
            std::hint::spin_loop();
            if spins.start > SPINS_BEFORE_CLAIMING {
                self.batons.claim();
            }
        };
        // SAFETY: it has just been found.
        let taken = unsafe { self.consumer.pop(arrival, (&mut self.batons, parcels), take) }?;
        self.return_credit();
        Some(taken)
    }

    #[inline(always)]
    fn return_credit(&mut self) {
        if self.consumer.return_credit() {
            self.fence.light();
            self.bell.get().ring();
        }
    }
}

//! A [ring](super::ring) with the signals around it: how the receiver learns that it should look, and how both sides
//! are woken.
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

use super::ring::{Consumer, INLINE, Producer, Ring};
use crate::stores::{Chooser, SHORTEST_BULK, Stores};
use crate::sync::{AtomicU32, AtomicU64, fence};
use crate::{Doorbell, Fence, Flow, Header, Peer, Sent, Sink};

/// A reference into the shared segment.
pub struct Shared<T>(pub NonNull<T>);

// SAFETY: it acts as a `&T`.
unsafe impl<T: Sync> Send for Shared<T> {}

impl<T> Shared<T> {
    #[inline(always)]
    fn get(&self) -> &T {
        // SAFETY: the promise made to `Outbox::new` or `Inbox::new`.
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
    pub sender_bell: Shared<Doorbell>,
    pub receiver_bell: Shared<Doorbell>,
    pub fence: Fence,
}

/// The sender's end.
pub struct Outbox {
    producer: Producer,
    watched: Shared<AtomicU32>,
    signal: Shared<AtomicU64>,
    signal_bit: u64,
    bell: Shared<Doorbell>,
    fence: Fence,
    chooser: Chooser,
}

impl Outbox {
    /// # Safety
    /// The mailbox starts zeroed, outlives this end, and has no other sender.
    pub unsafe fn new(mailbox: Mailbox) -> Self {
        let Mailbox { ring, watched, signal, signal_bit, receiver_bell: bell, fence, .. } = mailbox;
        // SAFETY: the caller's promise.
        let producer = unsafe { Producer::new(ring) };
        Self { producer, watched, signal, signal_bit, bell, fence, chooser: Chooser::default() }
    }

    #[inline(always)]
    pub fn send(&mut self, header: Header, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        if self.producer.push(header, len, fill) { self.announce() } else { Sent::Busy }
    }

    #[inline]
    pub fn send_bulk(&mut self, header: Header, len: usize, fill: impl FnOnce(&mut [u8], Stores)) -> Sent {
        if !self.producer.push(
            header,
            len,
            #[inline(always)]
            |bytes| self.chooser.write(bytes, fill),
        ) {
            return Sent::Busy;
        }
        if len < SHORTEST_BULK {
            self.producer.prepare(len);
        }
        self.announce()
    }

    #[inline(always)]
    fn announce(&self) -> Sent {
        self.fence.light();
        if self.watched.get().load(Relaxed) == 0 {
            self.signal();
        }
        self.bell.get().ring();
        Sent::Done
    }

    #[cold]
    fn signal(&self) {
        self.signal.get().fetch_or(self.signal_bit, Release);
        fence(SeqCst);
    }
}

/// The receiver's end.
pub struct Inbox {
    consumer: Consumer,
    pub from: Peer,
    /// Whether anything has come since the owner last cleared this.
    pub lively: bool,
    limit: u32,
    watched: Shared<AtomicU32>,
    bell: Shared<Doorbell>,
    fence: Fence,
}

impl Inbox {
    /// # Safety
    /// The mailbox outlives this end, and never had another receiver.
    pub unsafe fn new(mailbox: Mailbox, from: Peer) -> Self {
        let Mailbox { ring, watched, sender_bell: bell, fence, .. } = mailbox;
        // SAFETY: the caller's promise.
        let consumer = unsafe { Consumer::new(ring) };
        Self { consumer, from, lively: false, limit: ring.slot_count, watched, bell, fence }
    }

    pub fn set_watched(&self, watched: bool) {
        self.watched.get().store(watched.into(), Relaxed);
    }

    #[inline(always)]
    pub fn is_ready(&self) -> bool {
        self.consumer.is_ready()
    }

    /// Delivers what was waiting at the start, or less if the sink has had enough. Gives the count, too.
    #[inline(never)]
    pub fn drain(&mut self, sink: &mut impl Sink) -> (Flow, u32) {
        self.lively = true;
        let (mut flow, mut count) = (Flow::More, 0);
        while flow == Flow::More && count < self.limit {
            let delivered = self.consumer.pop(
                #[inline(always)]
                |header, payload| Some((sink.deliver(self.from, header, payload), payload.len())),
            );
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

    /// Waits for a message for up to `spins` polls, and removes it if `take` gives a value.
    #[inline(always)]
    pub fn intercept<T>(&mut self, spins: u32, take: impl FnOnce(&Header, &[u8]) -> Option<T>) -> Option<T> {
        let mut spins = 0..spins;
        while !self.is_ready() {
            spins.next()?;
            std::hint::spin_loop();
        }
        let taken = self.consumer.pop(take)?;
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

//! A call's place in the order of its communicator's collectives.
//!
//! Blocking and nonblocking calls never match each other, and each kind has an order of its own. The standard asks for
//! one order over both, but programs that grew up on other libraries do not all keep to it.

use std::future::poll_fn;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Poll;

use super::board::Board;
use super::device::Votes;
use super::hosts::Placement;
use super::{Signature, Way};
use crate::Comm;

/// A tag is a call's number, which wraps here; above that, a bit for its order; and above that, this mark.
const NUMBERS: u32 = 1 << 29;
const PERSISTENT: u32 = NUMBERS << 1;

/// Which of a communicator's two orders a call belongs to.
#[derive(Clone, Copy)]
pub(super) enum Order {
    /// That of the blocking calls.
    Blocking,
    /// That of the nonblocking ones.
    Nonblocking,
}

/// What a communicator keeps for its collectives.
#[derive(Default)]
pub(crate) struct State {
    queues: [Queue; 2],
    /// The number of persistent calls made.
    prepared: AtomicU32,
    pub(super) placement: OnceLock<Placement>,
}

/// The calls of one order.
///
/// The standard has a program make the collective calls on one communicator one at a time, so the counters need no
/// read-modify-write.
#[derive(Default)]
pub(super) struct Queue {
    /// The number of calls made. Each call's number is its ticket for the board.
    entered: AtomicU32,
    /// The number of the oldest call that has not finished. Only that one may use the board.
    turn: AtomicU32,
    /// The signature of the latest call.
    latest: AtomicU32,
    /// Set on first use, to `None` if the ranks of this host agreed to use messages.
    pub board: OnceLock<Option<Box<Board>>>,
    pub votes: Votes,
}

/// What is fixed at the moment when the program makes a call.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub tag: u32,
    pub signature: Signature,
    /// The signature of the call before.
    pub previous: Signature,
}

impl Queue {
    /// Whether the next call would have the turn at once.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.turn.load(Acquire) == self.entered.load(Relaxed)
    }
}

impl State {
    #[inline(always)]
    pub(super) fn queue(&self, order: Order) -> &Queue {
        &self.queues[order as usize]
    }

    #[inline(always)]
    pub(super) fn enter(&self, order: Order, signature: Signature) -> Entry {
        let queue = self.queue(order);
        let (number, previous) = (queue.entered.load(Relaxed), Signature(queue.latest.load(Relaxed)));
        queue.entered.store((number + 1) % NUMBERS, Relaxed);
        queue.latest.store(signature.0, Relaxed);
        Entry { tag: order as u32 * NUMBERS + number % NUMBERS, signature, previous }
    }

    /// The signature of the blocking call that was made last.
    pub(crate) fn latest_blocking(&self) -> Signature {
        Signature(self.queue(Order::Blocking).latest.load(Relaxed))
    }

    /// Ranks may start persistent calls in different orders, so these have tags of their own and never use the board.
    pub(super) fn enter_persistent(&self, signature: Signature) -> Entry {
        Entry::out_of_order(self.prepared.fetch_add(1, Relaxed), signature)
    }
}

impl Entry {
    fn out_of_order(number: u32, signature: Signature) -> Self {
        Self { tag: PERSISTENT | (number % NUMBERS), signature, previous: signature }
    }
}

/// One collective call on one communicator.
pub(crate) struct Call<'a> {
    pub comm: &'a Comm,
    pub(super) entry: Entry,
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn new(comm: &'a Comm, entry: Entry) -> Self {
        Self { comm, entry }
    }

    /// A call that only some of the communicator's ranks make, which therefore has no place in its order.
    pub fn among_some(comm: &'a Comm, signature: Signature) -> Self {
        Self::new(comm, Entry::out_of_order(0, signature))
    }

    /// The same call, with `way` marked on all that it sends and expects.
    #[inline]
    pub(super) fn taking(&self, way: Way) -> Self {
        Self::new(self.comm, Entry { signature: self.entry.signature.taking(way), ..self.entry })
    }

    /// Whether this is an ordinary call, which gets a turn on the board.
    #[inline]
    pub(super) fn is_in_order(&self) -> bool {
        self.entry.tag < PERSISTENT
    }

    #[inline(always)]
    pub(super) fn queue(&self) -> &'a Queue {
        &self.comm.collectives.queues[(self.entry.tag / NUMBERS % 2) as usize]
    }

    /// Whether all earlier calls of its order have finished. Never true for a call that is not in order.
    #[inline]
    pub(super) fn has_turn(&self) -> bool {
        self.queue().turn.load(Acquire) == self.entry.tag & !NUMBERS
    }

    pub(super) fn turn(&self) -> impl Future<Output = ()> {
        poll_fn(|_| if self.has_turn() { Poll::Ready(()) } else { Poll::Pending })
    }

    /// Passes the turn on to the next call.
    #[inline]
    pub(super) fn leave(&self) -> impl Future<Output = ()> {
        poll_fn(|_| {
            if !self.has_turn() {
                return Poll::Pending;
            }
            self.pass_turn();
            Poll::Ready(())
        })
    }

    /// As [`leave`](Self::leave), for a call that has the turn.
    #[inline(always)]
    pub(super) fn pass_turn(&self) {
        self.queue().turn.store((self.entry.tag + 1) % NUMBERS, Release);
        self.comm.engine().wake_sleepers();
    }
}

//! A call's place in the order of its communicator's collectives.

use std::future::poll_fn;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Poll;

use super::Signature;
use super::board::Board;
use super::hosts::Placement;
use crate::Comm;

/// Ordinary calls have tags below this, and persistent ones above.
const PERSISTENT: u32 = 1 << 30;

/// What a communicator keeps for its collectives.
///
/// The standard has a program make the collective calls on one communicator one at a time, so the counters need no
/// read-modify-write.
#[derive(Default)]
pub(crate) struct State {
    /// The number of ordinary calls made. Each call's number is its tag, and its ticket for the board.
    entered: AtomicU32,
    /// The number of the oldest call that has not finished. Only that one may use the board.
    turn: AtomicU32,
    /// The signature of the latest ordinary call.
    latest: AtomicU32,
    /// The number of persistent calls made.
    prepared: AtomicU32,
    pub(super) placement: OnceLock<Placement>,
    /// Set on first use, to `None` if the ranks of this host agreed to use messages.
    pub(super) board: OnceLock<Option<Box<Board>>>,
}

/// What is fixed at the moment when the program makes a call.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub tag: u32,
    pub signature: Signature,
    /// The signature of the call before.
    pub previous: Signature,
}

impl State {
    #[inline]
    pub(super) fn enter(&self, signature: Signature) -> Entry {
        let entry =
            Entry { tag: self.entered.load(Relaxed), signature, previous: Signature(self.latest.load(Relaxed)) };
        self.entered.store((entry.tag + 1) % PERSISTENT, Relaxed);
        self.latest.store(signature.0, Relaxed);
        entry
    }

    /// Whether the next call would have the turn at once.
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.turn.load(Acquire) == self.entered.load(Relaxed)
    }

    /// Ranks may start persistent calls in different orders, so these have tags of their own and never use the board.
    pub(super) fn enter_persistent(&self, signature: Signature) -> Entry {
        Entry::out_of_order(self.prepared.fetch_add(1, Relaxed), signature)
    }
}

impl Entry {
    fn out_of_order(number: u32, signature: Signature) -> Self {
        Self { tag: PERSISTENT | (number % PERSISTENT), signature, previous: signature }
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

    /// Whether this is an ordinary call, which gets a turn on the board.
    #[inline]
    pub(super) fn is_in_order(&self) -> bool {
        self.entry.tag < PERSISTENT
    }

    /// Whether all earlier calls have finished. Never true for a call that is not in order.
    #[inline]
    pub(super) fn has_turn(&self) -> bool {
        self.comm.collectives.turn.load(Acquire) == self.entry.tag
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
        self.comm.collectives.turn.store((self.entry.tag + 1) % PERSISTENT, Release);
        self.comm.engine().wake_sleepers();
    }
}

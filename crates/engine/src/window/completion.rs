//! Completing operations, whether they went as messages or through the card.
//!
//! Messages leave before the card is awaited, so that the two overlap. A window that has used only its card leaves its
//! own lane alone, for which its threads would contend.

use std::iter::once;
use std::sync::Arc;
use std::task::Poll;

use rankwire_transport::Completion;

use super::Window;
use super::card::Marks;
use super::messages::Mark;
use crate::{Request, Result, Status};

impl Window {
    /// A request that completes when the buffers of all operations so far on this rank are out of use.
    pub fn request(&self, rank: u32) -> Result<Request> {
        if self.target(rank)?.region.is_some() {
            self.keep_up();
            return Ok(Request::COMPLETE);
        }
        let mark = self.has_messages().then(|| self.with_port(|port, lane| port.hasten(lane, rank))).flatten();
        let mut marks = self.card.as_ref().map_or_else(Marks::new, |card| card.marks(once(rank), Completion::Local));
        if mark.is_none() && marks.is_empty() {
            return Ok(Request::COMPLETE);
        }
        let (comm, card) = (self.comm.clone(), self.card.as_ref().map(Arc::downgrade).unwrap_or_default());
        // A window that has gone has completed its operations.
        self.comm.spawn(std::future::poll_fn(move |_| {
            marks.retain(|mark| card.upgrade().is_some_and(|card| !card.has_reached(*mark, Completion::Local)));
            if !marks.is_empty() {
                return Poll::Pending;
            }
            let mut lane = comm.lane();
            let outcome = mark
                .zip(lane.find_listener(comm.context()))
                .map_or(Some(Ok(())), |(mark, seat)| lane.with_port(seat, |port, lane| port.reached(lane, rank, mark)));
            outcome.map_or(Poll::Pending, |outcome| outcome.map(|()| Status::EMPTY).into())
        }))
    }

    /// Completes the operations so far on a target.
    #[inline(never)]
    pub(super) fn complete_at(&self, rank: u32) -> Result<()> {
        let mark = self.has_messages().then(|| self.dispatch(rank, None));
        let waited = self.card.as_ref().is_some_and(|card| card.complete(once(rank), Completion::Remote));
        self.await_answers(mark.map(|mark| (rank, mark)).as_slice(), waited)
    }

    /// The same for its messages alone.
    pub(super) fn complete_messages_at(&self, rank: u32) -> Result<()> {
        if self.has_messages() { self.wait_until_reached(rank, self.dispatch(rank, None)) } else { Ok(()) }
    }

    /// The same on all targets.
    pub(super) fn complete_all(&self) -> Result<()> {
        let marks = self.dispatch_all();
        self.card.iter().for_each(|card| _ = card.complete_all(Completion::Remote));
        self.await_answers(&marks, true)
    }

    /// Waits until the operations so far on these targets are done with their buffers.
    #[inline(never)]
    pub(super) fn complete_locally(&self, ranks: &[u32]) -> Result<()> {
        let marks = self.hasten_all(ranks);
        let waited = self.card.as_ref().is_some_and(|card| card.complete(ranks.iter().copied(), Completion::Local));
        self.await_answers(&marks, waited)
    }

    /// The same on all targets.
    pub(super) fn complete_all_locally(&self) -> Result<()> {
        let marks = self.hasten_all(&self.busy_ranks());
        let waited = self.card.as_ref().is_some_and(|card| card.complete_all(Completion::Local));
        self.await_answers(&marks, waited)
    }

    #[inline(always)]
    fn await_answers(&self, marks: &[(u32, Mark)], has_kept_up: bool) -> Result<()> {
        if marks.is_empty() && !has_kept_up {
            self.keep_up();
        }
        marks.iter().map(|&(rank, mark)| self.wait_until_reached(rank, mark)).fold(Ok(()), Result::and)
    }
}

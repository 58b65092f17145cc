//! A direct way into the flat barrier and allreduce, for the calls that programs make in their innermost loops.
//!
//! When the data shares the flag's cache line, everything between seeing one post and making the next is latency, and
//! choosing an algorithm would cost more than running it. These make the same single round as the flat algorithms, so
//! each rank decides for itself whether to come this way.

use std::ops::Range;
use std::sync::Arc;

use rankwire_datatype::copy::copy;
use rankwire_datatype::{Buffer, Kernel, Named, Op};

use super::allreduce::two_level;
use super::board::{Board, Rounds};
use super::reduction::Reducer;
use super::tuning::Family;
use super::{Call, Kind, Order, Reduction, Signature};
use crate::{Comm, Request, Result, Status};

pub(super) const LONGEST: usize = 32;

impl Comm {
    /// The board, if it has every rank, no call is pending, and the flat algorithm is the choice.
    #[inline(always)]
    fn idle_board(&self, order: Order, family: Family) -> Option<&Board> {
        let queue = self.collectives.queue(order);
        let board = queue.board.get()?.as_deref()?;
        let whole = board.size() == self.size() && self.remote_group().is_none();
        let flat = self.engine().tuning.forced(family).is_none() && !two_level::is_better(board);
        (whole && flat && queue.is_idle()).then_some(board)
    }

    /// Runs a barrier, unless the general way is needed.
    #[inline(always)]
    pub fn short_barrier(&self) -> Option<Result<()>> {
        let board = self.idle_board(Order::Blocking, Family::Barrier)?;
        Some(self.exchange(board, Signature::of(Kind::Barrier), &[], |_| ()))
    }

    /// Runs an allreduce of a few bytes, unless the general way is needed, also to report a mistake. `own` is as long
    /// as `result`, and may be it.
    #[inline(always)]
    pub fn short_allreduce(&self, own: &Buffer, result: &Buffer, op: Op, element: Named) -> Option<Result<()>> {
        let board = self.idle_board(Order::Blocking, Family::Allreduce)?;
        let (kernel, signature) = bind(op, element)?;
        let mut room = [0; LONGEST];
        let leaf = room.get_mut(..own.len())?;
        own.pack(0, leaf);
        Some(self.exchange(
            board,
            signature,
            leaf,
            #[inline(always)]
            |rounds| self.conclude(rounds, kernel, leaf, result),
        ))
    }

    /// Starts one, on the same terms.
    #[inline]
    pub fn begin_short_allreduce(
        self: &Arc<Self>,
        own: &Buffer,
        result: Buffer,
        op: Op,
        element: Named,
    ) -> Option<Result<Request>> {
        self.idle_board(Order::Nonblocking, Family::Allreduce)?;
        let (kernel, signature) = bind(op, element)?;
        let mut room = [0; LONGEST];
        own.pack(0, room.get_mut(..own.len())?);
        let (entry, comm) = (self.collectives.enter(Order::Nonblocking, signature), self.clone());
        Some(self.spawn(async move {
            let (call, leaf) = (Call::new(&comm, entry), &room[..result.len()]);
            let (team, board) = (call.team(), call.queue().board.get().and_then(Option::as_deref));
            let rounds = board.expect("a communicator keeps its board").rounds(&team, 1);
            rounds.post(0, leaf.len(), |post| copy(post, leaf)).await;
            let outcome = rounds.wait_for(0, 0..team.size(), leaf.len()).await;
            let outcome = outcome.map(|()| comm.conclude(&rounds, kernel, leaf, &result));
            drop(rounds);
            call.pass_turn();
            outcome.map(|()| Status::EMPTY)
        }))
    }

    #[inline(always)]
    fn exchange(&self, board: &Board, signature: Signature, own: &[u8], read: impl FnOnce(&Rounds<'_>)) -> Result<()> {
        let call = Call::new(self, self.collectives.enter(Order::Blocking, signature));
        let team = call.team();
        let rounds = board.rounds(&team, 1);
        if !rounds.try_post(0, own.len(), |post| copy(post, own)) {
            self.post_patiently(&rounds, own);
        }
        let mut missing = 0;
        let have_posted = self.engine().spin_briefly(
            self.context().lane(),
            #[inline(always)]
            || {
                missing = rounds.first_missing(0, missing, own.len());
                missing == board.size()
            },
        );
        let outcome = if have_posted { Ok(()) } else { self.wait_patiently(&rounds, missing..board.size(), own.len()) };
        if outcome.is_ok() {
            read(&rounds);
        }
        drop(rounds);
        call.pass_turn();
        outcome
    }

    #[cold]
    fn post_patiently(&self, rounds: &Rounds<'_>, own: &[u8]) {
        self.block_on(rounds.post(0, own.len(), |post| copy(post, own)));
    }

    #[inline(never)]
    fn wait_patiently(&self, rounds: &Rounds<'_>, ranks: Range<u32>, len: usize) -> Result<()> {
        self.block_on(rounds.wait_for(0, ranks, len))
    }

    #[inline(always)]
    fn conclude(&self, rounds: &Rounds<'_>, kernel: Kernel, own: &[u8], result: &Buffer) {
        // This rank's own post may have moved to a reader's cache.
        let total = &mut [0; LONGEST][..own.len()];
        match (self.size(), self.rank()) {
            (2, 0) => kernel.combine(total, own, rounds.seen(0, 1)),
            (2, _) => kernel.combine(total, rounds.seen(0, 0), own),
            (size, me) => {
                let leaf = |rank| if rank == me { own } else { rounds.seen(0, rank) };
                Reducer::Builtin(kernel).evaluate(total, size, &leaf);
            }
        }
        result.unpack(0, total);
    }
}

/// The kernel and the signature of an allreduce. `None` if it may not have that operation.
#[inline(always)]
fn bind(op: Op, element: Named) -> Option<(Kernel, Signature)> {
    let kernel = Kernel::find(op, element).filter(|_| !matches!(op, Op::Replace | Op::NoOp))?;
    Some((kernel, Signature::of(Kind::Allreduce).with_op(&Reduction::Builtin(op))))
}

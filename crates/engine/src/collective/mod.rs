//! Collective operations.
//!
//! An operation is a value, such as [`Bcast`], that a communicator can [run](Comm::run), [begin](Comm::begin) or
//! [prepare](Comm::prepare). All three poll the same `async fn`. Each operation has a folder, whose `mod.rs` chooses
//! among the algorithms beside it. The choice depends only on what all ranks agree on: packed bytes, never datatypes.
//!
//! Costs are given for `n` ranks that each pass `m` bytes. `docs/collectives.md` has the whole picture.

pub(crate) mod allgather;
mod allreduce;
pub(crate) mod alltoall;
mod barrier;
pub(crate) mod bcast;
mod binomial;
mod board;
mod call;
mod device;
mod gather;
mod hosts;
mod memory;
mod message;
mod neighbor;
mod pieces;
mod reduce;
mod reduce_scatter;
mod reduction;
mod root;
mod scan;
mod scatter;
mod short;
mod signature;
mod team;
#[cfg(test)]
pub(crate) mod tests;
mod tuning;

use std::sync::Arc;

pub use allgather::Allgather;
pub use allreduce::Allreduce;
pub use alltoall::Alltoall;
pub use barrier::Barrier;
pub use bcast::Bcast;
use call::Order;
pub(crate) use call::{Call, State};
pub use gather::{Gather, Gatherv};
pub use memory::Blocks;
pub(crate) use memory::{Lent, Scratch};
pub use neighbor::{NeighborAllgather, NeighborAlltoall};
pub(crate) use pieces::bounds;
pub use reduce::Reduce;
pub use reduce_scatter::ReduceScatter;
pub use reduction::{Reduction, UserOp, reduce_local};
pub use root::Root;
pub use scan::{Exscan, Scan};
pub use scatter::{Scatter, Scatterv};
pub(crate) use signature::{Kind, Signature};
pub(crate) use team::Team;
pub(crate) use tuning::Tuning;

use self::signature::Way;
use crate::{Comm, Request, Result, Status};

/// An operation that all ranks of a communicator carry out together.
#[expect(private_bounds, reason = "only this crate defines operations")]
pub trait Collective: Operation<Output = ()> + Send + Sync + 'static {}

impl<T: Operation<Output = ()> + Send + Sync + 'static> Collective for T {}

/// What collectives and communicator constructors have in common.
pub(crate) trait Operation {
    /// What [`check`](Self::check) works out for [`execute`](Self::execute).
    type Plan: Send + Sync + 'static;
    type Output: Send;

    /// Validates the arguments. A call that fails here leaves no trace on the communicator.
    fn check(&self, comm: &Comm) -> Result<(Signature, Self::Plan)>;

    fn execute(&self, plan: &Self::Plan, call: &Call<'_>) -> impl Future<Output = Result<Self::Output>> + Send;
}

impl Comm {
    /// Carries out a collective, and returns when this rank's part is done.
    #[inline]
    pub fn run(&self, operation: impl Collective) -> Result<()> {
        self.block_on(self.perform(&operation))
    }

    /// Starts a nonblocking collective.
    #[inline]
    pub fn begin(self: &Arc<Self>, operation: impl Collective) -> Result<Request> {
        self.begin_with(operation, |()| {})
    }

    /// Makes a persistent collective, which starts out inactive.
    pub fn prepare(self: &Arc<Self>, operation: impl Collective) -> Result<Request> {
        let (signature, plan) = operation.check(self)?;
        let entry = self.collectives.enter_persistent(signature);
        let prepared = Arc::new((Arc::clone(self), operation, plan));
        self.persistent(move || {
            let held = Arc::clone(&prepared);
            prepared.0.spawn(async move {
                let (comm, operation, plan) = &*held;
                operation.execute(plan, &Call::new(comm, entry)).await.map(|()| Status::EMPTY)
            })
        })
    }

    /// The blocking form, as a future. It takes its place in the communicator's order when it is first polled.
    #[inline]
    pub(crate) async fn perform<T: Operation>(&self, operation: &T) -> Result<T::Output> {
        let (signature, plan) = operation.check(self)?;
        let call = Call::new(self, self.collectives.enter(Order::Blocking, signature));
        let result = operation.execute(&plan, &call).await;
        call.leave().await;
        result
    }

    /// The nonblocking form of an operation whose output goes to `deliver`.
    #[inline]
    pub(crate) fn begin_with<T: Operation + Send + Sync + 'static>(
        self: &Arc<Self>,
        operation: T,
        deliver: impl FnOnce(T::Output) + Send + 'static,
    ) -> Result<Request> {
        let (signature, plan) = operation.check(self)?;
        let entry = self.collectives.enter(Order::Nonblocking, signature);
        let comm = Arc::clone(self);
        self.spawn(async move {
            let call = Call::new(&comm, entry);
            let result = operation.execute(&plan, &call).await;
            call.leave().await;
            result.map(deliver).map(|()| Status::EMPTY)
        })
    }
}

/// Builds a future on the heap and out of line, so that it adds one word to the hot future that may await it.
#[inline(never)]
pub(crate) fn boxed<F: Future>(make: impl FnOnce() -> F) -> std::pin::Pin<Box<F>> {
    Box::pin(make())
}

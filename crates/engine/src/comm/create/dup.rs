//! Copies of a communicator: one broadcast.

use std::sync::{Arc, OnceLock};

use bytemuck::{bytes_of, bytes_of_mut};

use super::{common_context, fresh_context};
use crate::collective::{Call, Kind, Operation, Signature, bcast};
use crate::{Comm, Request, Result};

/// A communicator that is there once the request that makes it has completed.
pub type PendingComm = Arc<OnceLock<Arc<Comm>>>;

impl Comm {
    /// `MPI_Comm_dup`: the same groups and topology, in a new context.
    pub fn dup(&self) -> Result<Arc<Self>> {
        self.construct(Dup)
    }

    /// `MPI_Comm_idup`.
    pub fn idup(self: &Arc<Self>) -> Result<(PendingComm, Request)> {
        let pending = PendingComm::default();
        let place = Arc::clone(&pending);
        let request = self.begin_with(Dup, move |comm| _ = place.set(comm))?;
        Ok((pending, request))
    }
}

pub(super) struct Dup;

impl Operation for Dup {
    type Plan = ();
    type Output = Arc<Comm>;

    fn check(&self, _: &Comm) -> Result<(Signature, ())> {
        Ok((Signature::of(Kind::CommDup), ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<Arc<Comm>> {
        let comm = call.comm;
        let mut context = fresh_context(&call.team(), comm).await?;
        if call.remote().is_some() {
            let ours = context;
            bcast::swap_sides(call, bytes_of(&ours), bytes_of_mut(&mut context)).await?;
            context = common_context(ours, context);
        }
        Ok(Comm::new(
            comm.engine(),
            context,
            comm.group().clone(),
            comm.remote_group().cloned(),
            comm.topology().cloned(),
        ))
    }
}

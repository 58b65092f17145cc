//! Communicator constructors.
//!
//! Making a communicator means agreeing on a group and a context id. One member mints the id, so agreeing on it takes a
//! broadcast at most. Each constructor is an [`Operation`] of the parent, in order with its other collectives.

mod dup;
mod from_group;
mod inter;
mod split;
mod subset;
#[cfg(test)]
mod tests;
mod with_topology;

use std::sync::Arc;

pub use dup::PendingComm;
pub use inter::Bridge;
pub use split::SplitType;

use crate::collective::{Lent, Operation, Team, bcast};
use crate::{Comm, ContextId, Group, Result, Topology};

impl Comm {
    fn construct<T: Operation>(&self, constructor: T) -> Result<T::Output> {
        self.block_on(self.perform(&constructor))
    }

    /// An intracommunicator in the same engine.
    fn sibling(&self, context: ContextId, group: Group, topology: Option<Topology>) -> Arc<Self> {
        Self::new(self.engine(), context, group, None, topology.map(Arc::new))
    }
}

/// A new context id, which the team's rank 0 mints.
async fn fresh_context(team: &Team<'_>, comm: &Comm) -> Result<ContextId> {
    let mut context = [if team.rank() == 0 { comm.engine().mint_context() } else { bytemuck::Zeroable::zeroed() }];
    bcast::run(team, &Lent::of(&mut context), 0).await?;
    Ok(context[0])
}

/// Of the ids that the two sides of an intercommunicator offer, the one that both take.
fn common_context(ours: ContextId, theirs: ContextId) -> ContextId {
    std::cmp::min_by_key(ours, theirs, |context| context.bits())
}

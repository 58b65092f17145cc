//! A communicator for a group that its members already know: one broadcast among them alone.

use std::sync::Arc;

use super::fresh_context;
use super::split::Split;
use crate::collective::{Call, Kind, Operation, Signature};
use crate::{Comm, Group, Result, Topology, fail};

impl Comm {
    /// `MPI_Comm_create`. All ranks call it; those outside `group` get no communicator.
    pub fn create(&self, group: &Group) -> Result<Option<Arc<Self>>> {
        let ranks = self.ranks_of(group)?;
        if self.remote_group().is_none() {
            return self.construct(Subset { kind: Kind::CommCreate, ranks, topology: None });
        }
        let rank = group.rank_of(self.engine().me());
        self.construct(Split { color: rank.map(|_| 0), key: rank.unwrap_or(0) as i32, host: None })
    }

    /// `MPI_Comm_create_group`. Only the members of `group` need call it. `tag` tells concurrent calls apart.
    pub fn create_group(&self, group: &Group, tag: u32) -> Result<Option<Arc<Self>>> {
        self.block_on(self.create_group_async(group, tag))
    }

    pub(super) async fn create_group_async(&self, group: &Group, tag: u32) -> Result<Option<Arc<Self>>> {
        self.check_intra()?;
        let ranks = self.ranks_of(group)?;
        let call = Call::among_some(self, Signature::of(Kind::CommCreateGroup));
        let Some(team) = call.part(&ranks) else { return Ok(None) };
        Ok(Some(self.sibling(fresh_context(&team.tagged(tag), self).await?, group.clone(), None)))
    }

    /// The rank in this communicator of each member of `group`.
    fn ranks_of(&self, group: &Group) -> Result<Vec<u32>> {
        let rank_of = |(index, peer)| match self.group().rank_of(peer) {
            Some(rank) => Ok(rank),
            None => fail!(Group, "member {index} of the group is not in the communicator, but all must be"),
        };
        group.peers().enumerate().map(rank_of).collect()
    }
}

/// A call of all ranks, in which each names the same `ranks` as the other members of its new communicator.
pub(super) struct Subset {
    pub kind: Kind,
    pub ranks: Vec<u32>,
    pub topology: Option<Topology>,
}

impl Operation for Subset {
    type Plan = ();
    type Output = Option<Arc<Comm>>;

    fn check(&self, comm: &Comm) -> Result<(Signature, ())> {
        comm.check_intra()?;
        Ok((Signature::of(self.kind), ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<Self::Output> {
        let (comm, Some(team)) = (call.comm, call.part(&self.ranks)) else { return Ok(None) };
        let context = fresh_context(&team, comm).await?;
        let group = self.ranks.iter().map(|&rank| comm.group().peer(rank)).collect();
        Ok(Some(comm.sibling(context, group, self.topology.clone())))
    }
}

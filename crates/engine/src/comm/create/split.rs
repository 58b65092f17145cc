//! Dividing a communicator by colour: one allgather, in which every rank also offers a context id.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use smallvec::{SmallVec, smallvec};

use super::common_context;
use crate::collective::{Call, Kind, Lent, Operation, Signature, allgather, bcast, boxed};
use crate::{Comm, ContextId, Group, PeerId, Result};

/// What `MPI_Comm_split_type` divides by. A host is the only hardware resource that is told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitType {
    /// `MPI_COMM_TYPE_SHARED`, and the guided types with the resource `mpi_shared_memory`.
    Shared,
    /// `MPI_COMM_TYPE_HW_UNGUIDED`: by host, if that gives a strict subset.
    HardwareUnguided,
}

impl Comm {
    /// `MPI_Comm_split`. A `color` of `None` is `MPI_UNDEFINED`, and gives no communicator.
    pub fn split(&self, color: Option<u32>, key: i32) -> Result<Option<Arc<Self>>> {
        self.construct(Split { color, key, host: None })
    }

    /// `MPI_Comm_split_type`. `None` stands for `MPI_UNDEFINED` and for a resource that is not known.
    pub fn split_type(&self, by: Option<SplitType>, key: i32) -> Result<Option<Arc<Self>>> {
        self.construct(Split::by_type(self, by, key))
    }
}

pub(super) struct Split {
    pub color: Option<u32>,
    pub key: i32,
    /// If set, only the ranks on this host count as having the colour.
    pub host: Option<u32>,
}

impl Split {
    pub fn by_type(comm: &Comm, by: Option<SplitType>, key: i32) -> Self {
        let engine = comm.engine();
        let host = engine.host_of(engine.me());
        let has_other_hosts = || comm.group().peers().any(|peer| engine.host_of(peer) != host);
        let color = by.filter(|&by| by == SplitType::Shared || has_other_hosts()).map(|_| 0);
        Self { color, key, host: Some(host) }
    }

    /// The members of `group` that share the caller's colour, and the context that the first of them offers.
    fn select(&self, comm: &Comm, group: &Group, offers: &[Offer]) -> Option<(Group, ContextId)> {
        let color = self.color?;
        let is_near = |peer: PeerId| self.host.is_none_or(|host| comm.engine().host_of(peer) == host);
        let chosen = (0..).zip(offers).filter(|&(rank, offer)| offer.color == color && is_near(group.peer(rank)));
        let mut order: SmallVec<[(i32, u32); FEW]> = chosen.map(|(rank, offer)| (offer.key, rank)).collect();
        order.sort_unstable();
        let context = offers[order.first()?.1 as usize].context;
        Some((order.iter().map(|&(_, rank)| group.peer(rank)).collect(), context))
    }
}

/// Communicators up to this size are split without allocating.
const FEW: usize = 8;
/// The standard's colours are not negative, so this is none of them.
const NO_COLOR: u32 = u32::MAX;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Offer {
    color: u32,
    key: i32,
    context: ContextId,
}

impl Operation for Split {
    type Plan = ();
    type Output = Option<Arc<Comm>>;

    fn check(&self, _: &Comm) -> Result<(Signature, ())> {
        Ok((Signature::of(Kind::CommSplit), ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<Self::Output> {
        let (comm, team) = (call.comm, call.team());
        let offer =
            Offer { color: self.color.unwrap_or(NO_COLOR), key: self.key, context: comm.engine().mint_context() };
        let mut offers: SmallVec<[Offer; FEW]> = smallvec![offer; team.size() as usize];
        allgather::run(&team, &Lent::even(&mut offers, team.size())).await?;
        let local = self.select(comm, comm.group(), &offers);
        let Some(remote) = comm.remote_group() else {
            return Ok(local.map(|(group, context)| comm.sibling(context, group, None)));
        };

        let mut theirs = vec![Offer::zeroed(); remote.size() as usize];
        boxed(|| bcast::swap_sides(call, cast_slice(&offers), cast_slice_mut(&mut theirs))).await?;
        Ok(local.zip(self.select(comm, remote, &theirs)).map(|((group, ours), (remote, theirs))| {
            Comm::new(comm.engine(), common_context(ours, theirs), group, Some(remote), None)
        }))
    }
}

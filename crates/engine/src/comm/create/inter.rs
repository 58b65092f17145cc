//! Joining two groups into an intercommunicator, and merging its sides again.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};

use super::common_context;
use crate::collective::{Call, Kind, Lent, Operation, Signature, Team, bcast};
use crate::{Comm, ContextId, Group, Process, Result, fail};

/// How the leader of one group reaches the leader of the other.
#[derive(Clone, Copy)]
pub struct Bridge<'a> {
    /// A communicator that holds both leaders.
    pub comm: &'a Comm,
    /// The other leader's rank in it.
    pub remote_leader: u32,
    /// Tells concurrent calls apart.
    pub tag: u32,
}

impl Comm {
    /// `MPI_Intercomm_create`, with this communicator's ranks as the local side. Only the leader needs a `bridge`.
    pub fn intercomm_create(&self, local_leader: u32, bridge: Option<Bridge<'_>>) -> Result<Arc<Self>> {
        self.construct(Join { local_leader, bridge })
    }

    /// `MPI_Intercomm_merge`. The side that is `high` comes second.
    pub fn merge(&self, high: bool) -> Result<Arc<Self>> {
        self.construct(Merge { high })
    }
}

/// What one side tells the other first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Offer {
    context: ContextId,
    /// The side's size for a join, and whether it is high for a merge.
    value: u64,
}

/// A process as it travels: its job and its rank there.
type Name = [u64; 2];

pub(super) struct Join<'a> {
    pub local_leader: u32,
    pub bridge: Option<Bridge<'a>>,
}

impl Operation for Join<'_> {
    type Plan = ();
    type Output = Arc<Comm>;

    fn check(&self, comm: &Comm) -> Result<(Signature, ())> {
        comm.check_intra()?;
        comm.group().check_rank(self.local_leader as i32)?;
        if comm.rank() == self.local_leader {
            let Some(bridge) = self.bridge else { fail!(Comm, "the local leader needs a peer communicator") };
            let reachable = bridge.comm.targets();
            if comm.group().contains(reachable.peer(reachable.check_rank(bridge.remote_leader as i32)?)) {
                fail!(
                    Rank,
                    "the remote leader, rank {}, is in the local group: the groups must be disjoint",
                    bridge.remote_leader
                );
            }
        }
        Ok((Signature::of(Kind::IntercommCreate).with_root(self.local_leader), ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<Arc<Comm>> {
        let (comm, engine, team) = (call.comm, call.comm.engine(), call.team());
        let (mut offer, mut names) = ([Offer::zeroed()], Vec::new());
        if let Some(bridge) = self.bridge.filter(|_| comm.rank() == self.local_leader) {
            let call = Call::among_some(bridge.comm, Signature::of(Kind::IntercommCreate));
            (offer[0], names) = meet_leader(comm, &call.partners().tagged(bridge.tag), bridge.remote_leader).await?;
        }
        bcast::run(&team, &Lent::of(&mut offer), self.local_leader).await?;
        names.resize(offer[0].value as usize, Name::default());
        bcast::run(&team, &Lent::of(&mut names), self.local_leader).await?;

        let peers = names.into_iter().map(|[job, rank]| engine.peer(Process { job, rank: rank as u32 }));
        let remote = peers.collect::<Result<Group>>()?;
        if let Some(rank) = remote.peers().find_map(|peer| comm.group().rank_of(peer)) {
            fail!(Comm, "local rank {rank} is in the remote group too: the groups must be disjoint");
        }
        Ok(Comm::new(engine, offer[0].context, comm.group().clone(), Some(remote), None))
    }
}

/// Returns the agreed context with the size of the other side, and its members.
async fn meet_leader(local: &Comm, bridge: &Team<'_>, other: u32) -> Result<(Offer, Vec<Name>)> {
    let engine = local.engine();
    let (ours, mut theirs) = (Offer { context: engine.mint_context(), value: local.size().into() }, Offer::zeroed());
    bridge.exchange((other, bytes_of(&ours)), (other, bytes_of_mut(&mut theirs))).await?;

    let processes = local.group().peers().map(|peer| engine.process(peer));
    let our_names: Vec<Name> = processes.map(|process| [process.job, process.rank.into()]).collect();
    let mut names = vec![Name::default(); theirs.value as usize];
    bridge.exchange((other, cast_slice::<_, u8>(&our_names)), (other, cast_slice_mut::<_, u8>(&mut names))).await?;
    Ok((Offer { context: common_context(ours.context, theirs.context), ..theirs }, names))
}

pub(super) struct Merge {
    pub high: bool,
}

impl Operation for Merge {
    /// The other side.
    type Plan = Group;
    type Output = Arc<Comm>;

    fn check(&self, comm: &Comm) -> Result<(Signature, Group)> {
        let Some(remote) = comm.remote_group() else {
            fail!(Comm, "only an intercommunicator can be merged, but this is an intracommunicator");
        };
        Ok((Signature::of(Kind::IntercommMerge), remote.clone()))
    }

    async fn execute(&self, remote: &Group, call: &Call<'_>) -> Result<Arc<Comm>> {
        let (comm, team) = (call.comm, call.team());
        let mut ours = [Offer { context: comm.engine().mint_context(), value: self.high.into() }];
        // Rank 0's word holds for its side, so that all get the same order even if they disagree.
        bcast::run(&team, &Lent::of(&mut ours), 0).await?;
        let ([ours], mut theirs) = (ours, Offer::zeroed());
        bcast::swap_sides(call, bytes_of(&ours), bytes_of_mut(&mut theirs)).await?;

        let comes_first = (ours.value, ours.context.bits()) < (theirs.value, theirs.context.bits());
        let (low, high) = if comes_first { (comm.group(), remote) } else { (remote, comm.group()) };
        Ok(comm.sibling(common_context(ours.context, theirs.context), low.peers().chain(high.peers()).collect(), None))
    }
}

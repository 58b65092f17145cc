//! Communicators with no parent. Their members first meet in a context that each derives from the group and a string.

use std::ffi::OsStr;
use std::sync::Arc;

use super::inter::{Bridge, Join};
use crate::fingerprint::fingerprint;
use crate::{Comm, ContextId, Engine, Group, PeerId, Result, fail};

impl Comm {
    /// `MPI_Comm_create_from_group`. A caller outside `group` gets no communicator.
    pub fn from_group(engine: &Arc<Engine>, group: &Group, tag: &OsStr) -> Result<Option<Arc<Self>>> {
        if !group.contains(engine.me()) {
            return Ok(None);
        }
        if let Some(job) = engine.job().filter(|_| engine.world_group().is_subset_of(group)) {
            job.expect_everyone();
        }
        meeting_place(engine, group.clone(), tag).create_group(group, 0)
    }

    /// `MPI_Intercomm_create_from_groups`. Only the local leader needs `remote`: the other group, and its leader.
    pub fn inter_from_groups(
        engine: &Arc<Engine>,
        (local, local_leader): (&Group, u32),
        remote: Option<(&Group, u32)>,
        tag: &OsStr,
    ) -> Result<Option<Arc<Self>>> {
        let Some(side) = Self::from_group(engine, local, tag)? else { return Ok(None) };
        let leaders = match remote.filter(|_| side.rank() == local_leader) {
            Some((group, leader)) => Some(leaders(engine, group.peer(group.check_rank(leader as i32)?), tag)?),
            None => None,
        };
        let bridge = leaders.as_deref().map(|comm| Bridge { comm, remote_leader: 1 - comm.rank(), tag: 1 });
        side.construct(Join { local_leader, bridge }).map(Some)
    }
}

/// A meeting place for this process and `other`.
fn leaders(engine: &Arc<Engine>, other: PeerId, tag: &OsStr) -> Result<Arc<Comm>> {
    if other == engine.me() {
        fail!(Rank, "this process leads both groups, but they must be disjoint");
    }
    let mut pair = [engine.me(), other];
    pair.sort_by_key(|&peer| engine.process(peer));
    Ok(meeting_place(engine, pair.into_iter().collect(), tag))
}

/// A communicator that all members arrive at without a word. The same arguments give the same context again, so it
/// serves only to agree on a fresh one.
pub(super) fn meeting_place(engine: &Arc<Engine>, group: Group, tag: &OsStr) -> Arc<Comm> {
    let members: Vec<_> = group.peers().map(|peer| engine.process(peer)).collect();
    Comm::new(engine, ContextId::named(fingerprint((tag, members))), group, None, None)
}

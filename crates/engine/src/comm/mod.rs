//! Communicators.

mod create;
mod exchange;
mod probe;
mod receive;
mod send;
mod sides;
#[cfg(test)]
mod tests;
mod transfer;

use std::pin::pin;
use std::sync::{Arc, OnceLock};

pub use self::create::{Bridge, PendingComm, SplitType};
pub use self::probe::Message;
pub use self::send::SendMode;
pub use self::transfer::{Arrival, Label, Transfer};
use crate::diagnosis::Goal;
use crate::lane::Lane;
use crate::lock::{Guard, Lock};
use crate::progress::poll_once;
use crate::{ContextId, Engine, Group, Request, Result, SendBuffer, Status, Topology, collective, partitioned};

/// A group of processes with a context of their own; or two groups, for an intercommunicator.
pub struct Comm {
    engine: Arc<Engine>,
    /// The one that the context names, kept a load closer.
    lane: Arc<Lock<Lane>>,
    context: ContextId,
    rank: u32,
    /// Whom ranks name in point-to-point calls: the remote group, if there is one.
    targets: Group,
    /// The local group of an intercommunicator.
    local: Option<Group>,
    topology: Option<Arc<Topology>>,
    send_buffer: OnceLock<SendBuffer>,
    session_buffer: OnceLock<SendBuffer>,
    pub(crate) partitioned: partitioned::Pairings,
    pub(crate) collectives: collective::State,
}

impl Comm {
    /// This process is in `group`, and all members pass the same context.
    pub(crate) fn new(
        engine: &Arc<Engine>,
        context: ContextId,
        group: Group,
        remote: Option<Group>,
        topology: Option<Arc<Topology>>,
    ) -> Arc<Self> {
        engine.activate(context.lane());
        let rank = group.rank_of(engine.me()).expect("a process is a member of its own communicators");
        let (targets, local) = match remote {
            Some(remote) => (remote, Some(group)),
            None => (group, None),
        };
        let comm = Arc::new(Self {
            engine: engine.clone(),
            lane: engine.lanes[context.lane()].clone(),
            context,
            rank,
            targets,
            local,
            topology,
            send_buffer: OnceLock::new(),
            session_buffer: OnceLock::new(),
            partitioned: partitioned::Pairings::default(),
            collectives: collective::State::default(),
        });
        engine.bind(&comm);
        comm
    }

    /// The engine that it runs on.
    #[inline(always)]
    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    /// What names it on all its members.
    #[inline(always)]
    pub fn context(&self) -> ContextId {
        self.context
    }

    /// This process's rank in [`group`](Self::group).
    #[inline(always)]
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The size of [`group`](Self::group).
    #[inline]
    pub fn size(&self) -> u32 {
        self.group().size()
    }

    /// The group that this process is in.
    #[inline]
    pub fn group(&self) -> &Group {
        self.local.as_ref().unwrap_or(&self.targets)
    }

    /// The other side of an intercommunicator.
    #[inline]
    pub fn remote_group(&self) -> Option<&Group> {
        self.local.as_ref().map(|_| &self.targets)
    }

    /// How its ranks are arranged, if they are.
    pub fn topology(&self) -> Option<&Arc<Topology>> {
        self.topology.as_ref()
    }

    /// Its own space for buffered sends, which goes before the process's while something is attached to it.
    pub fn send_buffer(&self) -> &SendBuffer {
        self.send_buffer.get_or_init(SendBuffer::default)
    }

    /// Names its session's space for buffered sends, which comes after its own and before the process's.
    pub fn set_session_buffer(&self, space: &SendBuffer) {
        self.session_buffer.get_or_init(|| space.clone());
    }

    /// Runs a future to its end, advancing everything else meanwhile.
    #[inline(always)]
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        self.engine.wait_on(
            self.context.lane(),
            || Goal::Collective(self),
            #[inline(always)]
            || poll_once(future.as_mut()),
        )
    }

    /// A request that completes when the future does. It is polled now, and then by every wait and test.
    #[inline]
    pub fn spawn(&self, future: impl Future<Output = Result<Status>> + Send + 'static) -> Result<Request> {
        self.engine.spawn(self.context, Box::pin(future))
    }

    /// An inactive request that runs whatever `start` starts, each time that it is started.
    pub fn persistent(&self, start: impl Fn() -> Result<Request> + Send + Sync + 'static) -> Result<Request> {
        self.engine.persistent(self.context, Arc::new(start))
    }

    #[inline(always)]
    pub(crate) fn lane(&self) -> Guard<'_, Lane> {
        self.lane.lock()
    }

    /// The lane, if its lock costs nothing.
    #[inline(always)]
    fn free_lane(&self) -> Option<Guard<'_, Lane>> {
        self.lane.lock_freely()
    }

    #[cold]
    fn no_such_rank(&self, role: &str, rank: u32) -> crate::Error {
        let group = if self.local.is_some() { "remote group" } else { "communicator" };
        let message = format!("the {role} is rank {rank}, but the {group} has ranks 0 to {}", self.targets.size() - 1);
        crate::Error::new(crate::ErrorClass::Rank, message)
    }
}

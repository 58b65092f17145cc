//! The engine: one process's lanes, and its place in a job.

mod finish;
mod start;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use rankwire_bootstrap::{Job, Settings};
use rankwire_transport::shm::{Heap, Host, Panels};

#[cfg(any(test, feature = "sim"))]
pub(crate) use self::start::Place;
use crate::collective::Tuning;
use crate::context::Mint;
use crate::diagnosis::Diagnosis;
use crate::lane::transports::is_allowed;
use crate::lane::{LANES, Lane};
use crate::lock::{Guard, Lock};
use crate::network::Directory;
use crate::peers::Peers;
use crate::progress::{Crowding, ProgressThread};
use crate::sockets::Sockets;
use crate::{Comm, ContextId, Group, PeerId, Process, SendBuffer, dynamic};

/// How the program's threads will call the engine. Below `Multiple` it takes no locks, and trusts that promise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadLevel {
    /// There is one thread.
    Single,
    /// Only the first thread calls.
    Funneled,
    /// One thread calls at a time.
    Serialized,
    /// Any thread calls at any time.
    Multiple,
}

/// Everything that the communicators of one process share.
pub struct Engine {
    pub(crate) lanes: [Arc<Lock<Lane>>; LANES],
    /// The lanes that have had a communicator, a bit each. The others are not polled.
    pub(crate) active_lanes: AtomicU8,
    pub(crate) crowding: Crowding,
    pub(crate) host: Host,
    pub(crate) panels: Panels,
    heap: Arc<Heap>,
    pub(crate) tuning: Tuning,
    pub(crate) sleeps: AtomicU64,
    pub(crate) peers: Peers,
    pub(crate) dynamic: dynamic::State,
    pub(crate) sockets: Sockets,
    pub(crate) diagnosis: Diagnosis,
    /// Set if the process uses a network library.
    pub(crate) directory: OnceLock<Arc<Directory>>,
    threaded: AtomicBool,
    many_callers: AtomicBool,
    job_id: u64,
    size: u32,
    me: PeerId,
    neighbours: Arc<[u32]>,
    mint: Mint,
    send_buffer: SendBuffer,
    progress_thread: Mutex<Option<ProgressThread>>,
    settings: Settings,
    job: Option<Job>,
    /// Advances the other ranks of a simulation, which have no thread of their own.
    #[cfg(any(test, feature = "sim"))]
    pub(crate) simulated_others: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

impl Engine {
    /// The communicator of the whole job. Make it once: two would share one context.
    pub fn world(self: &Arc<Self>) -> Arc<Comm> {
        self.job.iter().for_each(Job::expect_everyone);
        Comm::new(self, Mint::world(self.job_id), self.world_group(), None, None)
    }

    /// A new communicator of this process alone.
    pub fn self_comm(self: &Arc<Self>) -> Arc<Comm> {
        Comm::new(self, self.mint.mint(false), Group::range(self.me(), 1), None, None)
    }

    /// The processes of this job.
    pub fn world_group(&self) -> Group {
        Group::range(PeerId(0), self.size)
    }

    /// A context id that nobody has used, or will.
    pub(crate) fn mint_context(&self) -> ContextId {
        self.mint.mint(self.has_many_callers())
    }

    /// The job, unless it is a simulated one.
    pub fn job(&self) -> Option<&Job> {
        self.job.as_ref()
    }

    /// The settings that it started with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The process's space for buffered sends.
    pub fn send_buffer(&self) -> &SendBuffer {
        &self.send_buffer
    }

    /// This process.
    #[inline]
    pub fn me(&self) -> PeerId {
        self.me
    }

    /// A peer's name, for telling others of it.
    pub fn process(&self, peer: PeerId) -> Process {
        self.peers.process(peer)
    }

    /// A number that two peers share exactly if they count as being on one host.
    pub(crate) fn host_of(&self, peer: PeerId) -> u32 {
        self.peers.host_of(peer)
    }

    /// The peer's number among those with which this process shares memory.
    pub(crate) fn local_rank(&self, peer: PeerId) -> Option<u32> {
        self.neighbours.binary_search(&peer.0).ok().map(|seat| seat as u32)
    }

    /// This rank's shared areas for collectives, unless the settings rule out shared memory.
    pub(crate) fn panels(&self) -> Option<&Panels> {
        is_allowed(&self.settings, "shm").then_some(&self.panels)
    }

    /// Memory that the other ranks of this host can map, so that a window over it needs no messages.
    pub fn heap(&self) -> &Arc<Heap> {
        &self.heap
    }

    /// Whether the host has more ranks than cores. All its ranks give the same answer.
    #[inline]
    pub(crate) fn is_crowded(&self) -> bool {
        self.crowding.is_always_crowded()
    }

    /// Whether two threads may be in the engine at once.
    #[inline]
    pub(crate) fn is_threaded(&self) -> bool {
        self.threaded.load(Relaxed)
    }

    /// Whether the program's own threads may call at once. Only then does it pay to spread work over the lanes.
    pub(crate) fn has_many_callers(&self) -> bool {
        self.many_callers.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn lane(&self, number: usize) -> Guard<'_, Lane> {
        self.lanes[number].lock()
    }

    /// Has a lane polled from here on.
    pub(crate) fn activate(&self, lane: usize) {
        if self.active_lanes.load(Relaxed) >> lane & 1 == 0 {
            self.open_lane(lane);
            self.active_lanes.fetch_or(1 << lane, Relaxed);
            self.wake_sleepers();
        }
    }
}

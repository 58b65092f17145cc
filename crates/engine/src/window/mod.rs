//! One-sided communication.
//!
//! Each target is reached in one of three ways. Memory that this process has mapped takes plain loads and stores, and
//! an operation on it is over when its call returns. A network [`card`] that has put, get and atomics of its own takes
//! what it does well. The rest takes batched [`messages`], which the target serves in every wait and test. Locks are
//! apart from that: they are words in the target's [`control`] block, which origins on its host change themselves, and
//! the rest through their cards or by asking the target. `docs/one-sided.md` has the whole picture.

mod access;
mod active;
mod attached;
mod card;
mod completion;
mod control;
mod create;
mod epoch;
mod memory;
mod messages;
mod passive;
mod place;
mod short;
#[cfg(test)]
mod tests;
mod update;
mod words;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

pub use rankwire_transport::shm::Block;

use self::active::Groups;
use self::card::Card;
pub use self::control::LockMode;
use self::control::{Control, Neighbours};
pub use self::create::Plan;
use self::epoch::{Access, Cell, Epoch};
use self::memory::{Grid, Region};
pub(crate) use self::messages::Port;
pub use self::place::Place;
pub use self::update::Update;
use crate::collective::Barrier;
use crate::diagnosis::Goal;
use crate::lane::{Lane, Seat};
use crate::{Comm, Error, ErrorClass, Result, fail};

/// Calls that had nothing to wait for, between rounds in which one advances everything and gives way if crowded.
const CALLS_PER_ROUND: u32 = 64;

/// How a window got its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// The program brought it.
    Created,
    /// The library allocated it.
    Allocated,
    /// The same, and every member can load and store all of it.
    Shared,
    /// The program attaches it later.
    Dynamic,
}

/// Memory that the members of a group have opened to each other.
pub struct Window {
    /// By rank.
    targets: Box<[Target]>,
    epoch: Cell<Epoch>,
    /// How many targets are locked one by one.
    locks: AtomicU32,
    groups: Mutex<Groups>,
    /// Whether other members may be waiting for this one to serve their messages.
    serves: bool,
    idle_calls: AtomicU32,
    flavor: Flavor,
    /// Whether the members' parts follow each other.
    contiguous: bool,
    neighbours: Neighbours,
    /// Where its [`Port`] is, and how many messages that has heard.
    seat: Seat,
    heard: Arc<AtomicU32>,
    card: Option<Arc<Card>>,
    /// Set only if there is a card, and no message is under way.
    is_quiet: AtomicBool,
    /// Its own context, for all of its traffic.
    comm: Arc<Comm>,
}

/// A member, as this process reaches it.
struct Target {
    /// Its memory, if this process has that mapped. Then it has the control block too.
    region: Option<Region>,
    control: Option<Control>,
    size: usize,
    grid: Grid,
    access: Cell<Access>,
    /// Whether this process holds its lock by a ticket.
    has_ticket: AtomicBool,
    /// If its integer words are the cards': how far its memory starts past a multiple of 8 bytes.
    words_skew: Option<u8>,
}

/// A member's memory, as this process can load and store it.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Where it starts, or null.
    pub address: *mut u8,
    /// Its length, or zero if only one-sided calls reach it.
    pub size: usize,
    /// The bytes in one displacement.
    pub unit: usize,
}

impl Window {
    /// A communicator of the members. Its messages are the window's alone.
    pub fn comm(&self) -> &Comm {
        &self.comm
    }

    /// How it got its memory.
    pub fn flavor(&self) -> Flavor {
        self.flavor
    }

    /// Whether a put or get may pass an earlier operation on its target, even one that is done with its buffer.
    pub fn may_reorder(&self) -> bool {
        self.card.is_some()
    }

    /// The memory of a rank; or that of the first one that has any.
    pub fn part(&self, rank: Option<u32>) -> Result<Part> {
        let first = || self.targets.iter().find(|target| target.size > 0).unwrap_or(&self.targets[0]);
        let target = rank.map_or_else(|| Ok(first()), |rank| self.target(rank))?;
        // An empty part has an address only where the program may count from it.
        let placed = target.size > 0 || self.contiguous || self.flavor == Flavor::Created;
        let (address, size) =
            target.region.as_ref().filter(|_| placed).map_or((std::ptr::null_mut(), 0), Region::bounds);
        Ok(Part { address, size, unit: target.grid.unit() })
    }

    /// Refuses to go on while this process has an epoch that a fence or freeing would not end.
    fn check_idle(&self) -> Result<()> {
        self.check_no_access()?;
        self.groups().check_not_posted()
    }

    /// Waits until no member needs this one's memory. The window may then be dropped.
    pub fn close(&self) -> Result<()> {
        self.check_idle()?;
        self.comm.block_on(self.settle())
    }

    /// Completes the operations of all members.
    async fn settle(&self) -> Result<()> {
        let completed = self.complete_all();
        self.comm.perform(&Barrier).await.and(completed)
    }

    #[inline(always)]
    fn target(&self, rank: u32) -> Result<&Target> {
        self.targets.get(rank as usize).ok_or_else(|| self.no_such_rank(rank))
    }

    #[cold]
    fn no_such_rank(&self, rank: u32) -> Error {
        let last = self.targets.len() - 1;
        Error::new(ErrorClass::Rank, format!("the target is rank {rank}, but the window has ranks 0 to {last}"))
    }

    fn check_dynamic(&self) -> Result<()> {
        if self.flavor != Flavor::Dynamic {
            fail!(RmaFlavor, "the window's memory is fixed: only one from MPI_Win_create_dynamic can change");
        }
        Ok(())
    }

    #[inline(always)]
    fn with_port<R>(&self, action: impl FnOnce(&mut Port, &mut Lane) -> R) -> R {
        self.comm.lane().with_port(self.seat, action)
    }

    /// Advances everything until `ready` has a value.
    #[inline(always)]
    fn wait_for<T>(&self, ready: impl FnMut() -> Option<T>) -> T {
        self.comm.engine().wait_on(self.comm.context().lane(), || Goal::Window(&self.comm), ready)
    }

    /// Ends a call that had nothing to wait for. A program may be polling with it, for something that this process
    /// must serve, or that another needs the core for.
    #[inline(always)]
    fn keep_up(&self) {
        // Threads may lose each other's counts, which only delays a round.
        let calls = self.idle_calls.load(Relaxed).wrapping_add(1);
        self.idle_calls.store(calls, Relaxed);
        if self.serves || calls.is_multiple_of(CALLS_PER_ROUND) {
            self.advance(calls.is_multiple_of(CALLS_PER_ROUND));
        }
    }

    #[inline(never)]
    fn advance(&self, everything: bool) {
        let engine = self.comm.engine();
        let lane = self.card.as_deref().map_or(self.comm.context().lane(), Card::own_lane);
        if everything {
            engine.test_on(lane, || None::<()>);
        } else {
            engine.lane(lane).progress();
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        self.comm.lane().remove_listener(self.comm.context());
    }
}

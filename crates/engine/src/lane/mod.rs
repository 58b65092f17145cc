//! A lane: matching queues, requests and transport endpoints, behind one lock.
//!
//! A communicator's context id fixes its lane on every member, so threads on different communicators share nothing.
//! Nothing here runs the program's code or waits. The protocols are described in [`wire`].

mod active;
mod bursts;
mod cancel;
mod device;
mod fetch;
mod held;
mod immediate;
mod incoming;
mod inspect;
mod listener;
mod network;
mod offload;
mod outgoing;
mod pull;
mod receive;
mod remote;
mod report;
mod routes;
pub mod slab;
pub mod transports;
mod wire;

use std::collections::VecDeque;

use rankwire_transport::shm::Host;

use self::active::Gathered;
use self::held::Held;
pub use self::inspect::Item;
use self::listener::Listeners;
pub use self::listener::{Listener, Seat};
use self::offload::Offload;
pub use self::outgoing::{Envelope, Manner, SHORT};
use self::pull::Pull;
pub use self::receive::Begun;
use self::routes::Routes;
use self::slab::Slab;
use self::transports::Transports;
use crate::matching::{Posted, Unexpected};
use crate::progress::Tasks;

/// How many lanes a process has. Every member of a job must agree.
pub const LANES: usize = 8;

/// The choices that shape the protocols.
#[derive(Clone, Copy)]
pub struct Policy {
    /// The longest message that is sent before its receive is known.
    pub eager_limit: usize,
    /// The bytes that messages without a receive may take up.
    pub unexpected_budget: usize,
    /// Whether the host has more ranks than cores, so that two of them seldom run at once.
    pub crowded: bool,
}

pub struct Lane {
    pub transports: Transports,
    pub core: Core,
    pub tasks: Tasks,
    listeners: Option<Box<Listeners>>,
}

/// All of a lane that an arriving message may touch. Its handlers queue what they have to send.
pub struct Core {
    pub requests: Slab,
    posted: Posted,
    unexpected: Unexpected<Held>,
    /// What `unexpected` takes up.
    held_bytes: usize,
    routes: Routes,
    /// The routes that have something queued.
    backlog: Vec<u32>,
    /// The routes with offers whose receivers do not know that we are waiting.
    unattended: Vec<u32>,
    /// The routes whose senders have been told to send envelopes only.
    throttled: Vec<u32>,
    pulls: VecDeque<Pull>,
    /// There is one if a network matches messages itself.
    offload: Option<Box<Offload>>,
    gathered: Box<Gathered>,
    /// A hint that a thread is blocked until an active message comes, and so keeps polling.
    pub awaits_active: bool,
    /// Bytes sent at once since the last poll.
    unpolled: usize,
    intercepts: u32,
    sends_delayed: u64,
    bytes_pulled: u64,
    policy: Policy,
    host: Host,
}

impl Lane {
    pub fn new(number: usize, transports: Transports, policy: Policy, host: Host) -> Self {
        let core = Core {
            requests: Slab::new(number),
            posted: Posted::default(),
            unexpected: Unexpected::default(),
            held_bytes: 0,
            routes: Routes::default(),
            backlog: Vec::new(),
            unattended: Vec::new(),
            throttled: Vec::new(),
            pulls: VecDeque::new(),
            offload: transports
                .networks
                .iter()
                .enumerate()
                .find_map(|(place, one)| Offload::new(place, one.abilities.match_bits)),
            gathered: Box::default(),
            awaits_active: false,
            unpolled: 0,
            intercepts: 0,
            sends_delayed: 0,
            bytes_pulled: 0,
            policy,
            host,
        };
        Self { transports, core, tasks: Tasks::default(), listeners: Some(Box::default()) }
    }

    /// Takes in what has arrived and sends what is queued. Says whether anything moved.
    #[inline(always)]
    pub fn progress(&mut self) -> bool {
        let arrived =
            self.transports.poll_locally(&mut self.core) | (self.transports.has_networks() && self.poll_networks());
        if arrived {
            self.core.wake_sleepers();
        }
        if self.core.is_idle() { arrived } else { self.catch_up() || arrived }
    }

    #[inline(never)]
    fn catch_up(&mut self) -> bool {
        // Others wait for what is queued, so it goes before a long copy as well as after it.
        let sent = self.tell_listeners() | self.flush();
        if self.pull_some() {
            self.flush();
            return true;
        }
        sent
    }

    /// Whether every transfer that can finish without a new receive has finished.
    pub fn is_quiet(&self) -> bool {
        self.core.backlog.is_empty() && !self.core.requests.any_moving()
    }
}

impl Core {
    /// Whether nothing is waiting to be sent, pulled or handed on.
    #[inline(always)]
    fn is_idle(&self) -> bool {
        self.backlog.is_empty() && self.pulls.is_empty() && self.gathered.is_empty()
    }

    /// Ends a request's transfer, and wakes whichever thread may be waiting for it.
    #[inline(always)]
    pub fn complete(&mut self, index: u32) {
        self.requests.complete(index);
        self.wake_sleepers();
    }

    /// For whatever a sleeping thread of this process could act on. The lane's lock orders it against a last look.
    #[inline(always)]
    pub fn wake_sleepers(&self) {
        self.host.own_doorbell().ring();
    }
}

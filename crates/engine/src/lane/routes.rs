//! What a lane keeps for each peer that it has had contact with.

use std::collections::VecDeque;

use rankwire_datatype::Buffer;
use rankwire_transport::Link;

use super::active::Queued;
use super::device::DeviceWork;
use super::fetch::Keyed;
use super::offload::Aliases;
use super::transports::{Connection, Transports};
use super::wire::Packet;
use super::{Core, Policy, SHORT};
use crate::PeerId;
use crate::counters::Tally;

/// Something that must leave in the order in which it was queued.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ordered {
    /// A send request that has not started, or is an eager one under way.
    Send(u32),
    /// A packet that refers to earlier offers.
    Packet(Packet),
    /// The [marker](super::offload) of the message before it.
    Marker { bits: u64, word: u32 },
}

/// The granted part of a rendezvous. The request's `moved` says how far it has come.
#[derive(Clone, Copy)]
pub struct Stream {
    pub send: u32,
    pub receive: u32,
    pub end: usize,
}

/// Where the next piece of a peer's eager message goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Assembly {
    Nowhere,
    Receive(u32),
    Held(u32),
}

pub struct Route {
    /// A standard send shorter than this may go straight to the transport. Zero while that would break a rule.
    pub immediate_below: usize,
    /// The link in shared memory, while every short message may go straight to it.
    pub short_link: Link,
    pub connection: Option<Connection>,
    pub peer: PeerId,
    /// By protocol.
    pub sent: [Tally; 3],

    /// Answers, which may overtake the other queues and so never wait behind a long message.
    pub replies: VecDeque<Packet>,
    pub ordered: VecDeque<Ordered>,
    pub streams: VecDeque<Stream>,
    pub actives: VecDeque<Queued>,
    /// The sends whose data the transport is holding back.
    pub burst: Vec<u32>,
    pub device: Option<Box<DeviceWork>>,
    pub keyed: Option<Box<Keyed>>,
    pub aliases: Option<Box<Aliases>>,
    /// Whether the route is in the lane's list of that name.
    pub in_backlog: bool,
    pub in_unattended: bool,
    pub in_throttled: bool,
    /// Whether the peer has asked for envelopes only.
    pub offers_only: bool,

    pub assembly: Assembly,
    /// The start of an active message whose last packet is yet to come.
    pub active_pieces: Vec<u8>,
    /// How many offers have come from the peer, and how many of them it has said that it is waiting for.
    pub offers_seen: u64,
    pub offers_attended: u64,
}

impl Route {
    /// `None` while the peer's address has yet to come.
    #[inline]
    pub fn connect(&mut self, transports: &mut Transports) -> Option<Connection> {
        if self.connection.is_none() {
            self.connection = transports.connect(self.peer);
        }
        self.connection
    }

    /// Works out `immediate_below` and `short_link` again.
    pub fn review(&mut self, policy: &Policy) {
        let open = self.connection.filter(|_| self.ordered.is_empty() && !self.offers_only && self.aliases.is_none());
        self.immediate_below =
            open.map_or(0, |connection| connection.piece(&Buffer::empty()).min(policy.eager_limit) + 1);
        let link = open.and_then(|connection| connection.via.shm_link());
        self.short_link = link.filter(|_| SHORT < self.immediate_below).unwrap_or(Link::NONE);
    }
}

/// Routes by number, and the numbers by peer. A peer without contact costs four bytes at most.
pub struct Routes {
    numbers: Vec<u32>,
    routes: Vec<Route>,
    /// The number of the route that a short message took last, and its short link then.
    recent: (u32, Link),
}

const NO_ROUTE: u32 = u32::MAX;

impl Default for Routes {
    fn default() -> Self {
        Self { numbers: Vec::new(), routes: Vec::new(), recent: (NO_ROUTE, Link::NONE) }
    }
}

impl Routes {
    /// The peer's route, if there has been contact.
    #[inline(always)]
    pub fn find(&mut self, peer: PeerId) -> Option<&mut Route> {
        self.routes.get_mut(*self.numbers.get(peer.0 as usize)? as usize)
    }

    /// The same, with its short link.
    ///
    /// Where the processor may not load past a store whose address is unknown, as under many hypervisors, a send costs
    /// the chain of loads that leads to its slot. Guessing that it goes where the last one went takes two out of that.
    #[inline(always)]
    pub fn find_short(&mut self, peer: PeerId) -> Option<(&mut Route, Link)> {
        let (number, link) = self.recent;
        if !self.routes.get(number as usize).is_some_and(|route| route.peer == peer && route.short_link == link) {
            std::hint::cold_path();
            let number = *self.numbers.get(peer.0 as usize)?;
            let route = self.routes.get_mut(number as usize)?;
            let link = route.short_link;
            self.recent = (number, link);
            return Some((route, link));
        }
        Some((&mut self.routes[number as usize], link))
    }

    /// The peer's route, if a message of `len` bytes may go straight to its transport.
    #[inline(always)]
    pub fn open_for(&mut self, peer: PeerId, len: usize) -> Option<(&mut Route, Connection)> {
        let route = self.find(peer)?;
        let connection = route.connection.filter(|_| len < route.immediate_below)?;
        Some((route, connection))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Route> {
        self.routes.iter()
    }

    /// The number of the peer's route, which is made on first contact.
    #[inline]
    pub fn number(&mut self, peer: PeerId) -> u32 {
        match self.numbers.get(peer.0 as usize) {
            Some(&number) if number != NO_ROUTE => number,
            _ => self.add(peer),
        }
    }

    #[cold]
    fn add(&mut self, peer: PeerId) -> u32 {
        let (index, number) = (peer.0 as usize, self.routes.len() as u32);
        self.numbers.resize(self.numbers.len().max(index + 1), NO_ROUTE);
        self.numbers[index] = number;
        self.routes.push(Route {
            immediate_below: 0,
            short_link: Link::NONE,
            connection: None,
            peer,
            sent: Default::default(),
            replies: VecDeque::new(),
            ordered: VecDeque::new(),
            streams: VecDeque::new(),
            actives: VecDeque::new(),
            burst: Vec::new(),
            device: None,
            keyed: None,
            aliases: None,
            in_backlog: false,
            in_unattended: false,
            in_throttled: false,
            offers_only: false,
            assembly: Assembly::Nowhere,
            active_pieces: Vec::new(),
            offers_seen: 0,
            offers_attended: 0,
        });
        number
    }
}

impl std::ops::Index<u32> for Routes {
    type Output = Route;

    fn index(&self, number: u32) -> &Route {
        &self.routes[number as usize]
    }
}

impl std::ops::IndexMut<u32> for Routes {
    fn index_mut(&mut self, number: u32) -> &mut Route {
        &mut self.routes[number as usize]
    }
}

impl Core {
    /// The route, for queueing something on. The next flush will see it.
    pub(super) fn schedule(&mut self, number: u32) -> &mut Route {
        if !std::mem::replace(&mut self.routes[number].in_backlog, true) {
            self.backlog.push(number);
        }
        self.wake_sleepers();
        &mut self.routes[number]
    }

    pub(super) fn reply(&mut self, number: u32, packet: Packet) {
        self.schedule(number).replies.push_back(packet);
    }

    pub(super) fn enqueue(&mut self, number: u32, item: Ordered) {
        let route = self.schedule(number);
        route.ordered.push_back(item);
        (route.immediate_below, route.short_link) = (0, Link::NONE);
    }
}

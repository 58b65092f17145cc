//! One lane's end of the `shm` transport: its mailboxes, made on first use, and which of them it polls.
//!
//! # Safety argument
//!
//! A rank's seat is taken once, the engine makes one endpoint for each lane, and that makes one [`End`] for each peer.
//! So each mailbox has one sender and one receiver, and each parcel one first holder. `host` keeps them mapped.
#![expect(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::geometry::Geometry;
use super::mailbox::{Cargo, End};
use super::parcel::Parcels;
use super::{Host, ring, single_copy};
use crate::{Capabilities, Description, DeviceKind, Flow, Header, Link, Peer, Sent, Sink, Stores, Transport};

/// The most mailboxes that a poll reads directly.
const MOST_WATCHED: usize = 16;
/// After this many signals from unwatched senders, idle ones lose their places. That interrupts the host's cores.
const SIGNALS_PER_REVIEW: u32 = 1 << 14;

const NO_LINK: u16 = u16::MAX;
const SPINS_TO_INTERCEPT: u32 = 64;
/// More messages than this, with none sent in between, are taken for a stream.
const LONG_BURST: u8 = 8;
const PAUSES_TO_FALL_BEHIND: u32 = 12;

/// The messages that have come since this end last sent one.
#[derive(Default)]
struct Burst {
    length: u8,
    /// Whether they are a stream, and the last poll emptied its mailbox.
    caught_up: bool,
}

#[derive(Clone, Copy)]
enum Access {
    Untried,
    Through { pid: u32 },
    Refused,
}

/// The `shm` transport.
pub struct Shm {
    /// By link.
    ends: Vec<End>,
    parcels: Parcels,
    /// The links that are polled directly.
    watched: Vec<u16>,
    /// Where the next poll starts, so that a busy sender cannot starve the others.
    first: usize,
    burst: Burst,
    signals: NonNull<[AtomicU64]>,
    signals_since_review: u32,
    /// By peer, counted from `first_peer`: its link, or `NO_LINK`.
    link_of: Vec<u16>,
    /// By link: the peer's rank on the host, and whether we may read its memory.
    readers: Vec<(u32, Access)>,
    single_copy: bool,
    first_peer: Peer,
    peers: Arc<[Peer]>,
    lane: usize,
    host: Host,
}

// SAFETY: `signals` points at atomics that `host` keeps mapped.
unsafe impl Send for Shm {}

impl Shm {
    /// The endpoint of one lane. `peers` is what the engine calls the host's ranks, in ascending order.
    pub fn new(host: Host, lane: usize, peers: Arc<[Peer]>, single_copy: bool) -> Self {
        Self {
            ends: Vec::new(),
            // SAFETY: see the module's argument.
            parcels: unsafe { Parcels::new(host.parcels(lane), host.rank(), host.ranks()) },
            watched: Vec::new(),
            first: 0,
            burst: Burst::default(),
            signals: NonNull::from(host.signals(lane, host.rank())),
            signals_since_review: 0,
            link_of: Vec::new(),
            readers: Vec::new(),
            single_copy,
            first_peer: peers[0],
            peers,
            lane,
            host,
        }
    }

    /// What `rankwire info` shows, for a host with two ranks.
    pub fn describe() -> Description {
        let capabilities = capabilities(&Geometry::new(2, 1), single_copy::is_available());
        Description { name: "shm", device: "anonymous shared memory".into(), capabilities }
    }

    /// Sends a payload that shares a line with the header that `fill` gives, if that is simple. It may answer that it is
    /// busy although it has room, and does if there is no such link.
    #[inline(always)]
    pub fn send_simply(&mut self, link: Link, len: usize, fill: impl FnOnce(&mut [u8]) -> Header) -> Sent {
        self.burst = Burst::default();
        match self.ends.get_mut(link.0 as usize) {
            Some(end) if len <= ring::INLINE => end.send_simply(len, fill),
            _ => Sent::Busy,
        }
    }

    /// Whether `len` bytes would be accepted now, in pieces of a size that is a multiple of 64.
    #[inline]
    pub fn has_room(&mut self, link: Link, len: usize, piece: usize) -> bool {
        self.ends[link.0 as usize].has_room(len.div_ceil(piece), len)
    }

    #[inline(always)]
    fn send_cargo(
        &mut self,
        link: Link,
        header: Header,
        load: (usize, Cargo),
        fill: impl FnOnce(&mut [u8], Stores),
    ) -> Sent {
        self.burst = Burst::default();
        let end = &mut self.ends[link.0 as usize];
        if load.0 <= ring::INLINE {
            end.send_short(header, load, |bytes| fill(bytes, Stores::Local))
        } else {
            end.send_long(&mut self.parcels, header, load, fill)
        }
    }

    #[inline(always)]
    fn signals(&self) -> &[AtomicU64] {
        // SAFETY: `host` keeps them mapped.
        unsafe { self.signals.as_ref() }
    }

    /// A receiver that is right behind its sender takes each line away just before it is written, and both then run
    /// at the speed of one cache miss a message.
    #[cold]
    fn let_sender_get_ahead(&mut self) {
        self.burst.caught_up = false;
        (0..PAUSES_TO_FALL_BEHIND).for_each(|_| std::hint::spin_loop());
    }

    #[cold]
    fn answer_signals(&mut self, sink: &mut impl Sink) {
        for word in 0..self.signals().len() {
            let mut senders = self.signals()[word].swap(0, Acquire);
            while senders != 0 {
                let sender = word * 64 + senders.trailing_zeros() as usize;
                senders &= senders - 1;
                let link = self.link(sender as u32);
                self.drain_whole(link, sink);
                self.consider_watching(link);
            }
        }
        if self.signals_since_review >= SIGNALS_PER_REVIEW {
            self.drop_idle_watches(sink);
        }
    }

    /// The link to the host's rank of that number, which is made on first contact in either direction.
    fn link(&mut self, rank: u32) -> u16 {
        let peer = self.peers[rank as usize];
        let place = (peer - self.first_peer) as usize;
        self.link_of.resize(self.link_of.len().max(place + 1), NO_LINK);
        if self.link_of[place] == NO_LINK {
            assert!(self.ends.len() < NO_LINK.into(), "a host has fewer than 65,536 ranks");
            self.link_of[place] = self.ends.len() as u16;
            // SAFETY: see the module's argument.
            self.ends.push(unsafe { End::new(self.host.pair(self.lane, rank), peer) });
            self.readers.push((rank, if self.single_copy { Access::Untried } else { Access::Refused }));
        }
        self.link_of[place]
    }

    fn consider_watching(&mut self, link: u16) {
        if self.watched.contains(&link) {
            return;
        }
        if self.watched.len() == MOST_WATCHED {
            self.signals_since_review += 1;
            return;
        }
        self.ends[usize::from(link)].set_watched(true);
        self.watched.push(link);
    }

    fn drop_idle_watches(&mut self, sink: &mut impl Sink) {
        let is_idle = |link: &mut u16| !std::mem::take(&mut self.ends[usize::from(*link)].lively);
        let idle: Vec<_> = self.watched.extract_if(.., is_idle).collect();
        idle.iter().for_each(|&link| self.ends[usize::from(link)].set_watched(false));
        (self.first, self.signals_since_review) = (0, 0);
        if !idle.is_empty() && !self.host.heavy_fence() {
            // Their senders may not have seen the change, so we cannot stop looking.
            idle.iter().for_each(|&link| self.consider_watching(link));
        }
        idle.iter().for_each(|&link| self.drain_whole(link, sink));
    }

    /// Nothing will tell us again about what this mailbox holds now, so the sink cannot have enough.
    fn drain_whole(&mut self, link: u16, sink: &mut impl Sink) {
        struct Insatiable<'a, S>(&'a mut S);
        impl<S: Sink> Sink for Insatiable<'_, S> {
            fn deliver(&mut self, from: Peer, header: &Header, payload: &[u8]) -> Flow {
                self.0.deliver(from, header, payload);
                Flow::More
            }
        }
        self.ends[usize::from(link)].drain(&mut self.parcels, &mut Insatiable(sink));
    }
}

fn capabilities(geometry: &Geometry, get: bool) -> Capabilities {
    Capabilities {
        kind: DeviceKind::SharedMemory,
        latency_ns: 100,
        megabytes_per_second: 10_000,
        max_inline: ring::INLINE,
        max_payload: geometry.max_payload(),
        get,
    }
}

impl Transport for Shm {
    fn capabilities(&self) -> Capabilities {
        capabilities(self.host.geometry(), self.single_copy)
    }

    fn reaches(&self, peer: Peer) -> bool {
        self.peers.binary_search(&peer).is_ok()
    }

    fn connect(&mut self, peer: Peer) -> Link {
        let rank = self.peers.binary_search(&peer).expect("only a peer that is reached is connected") as u32;
        Link(self.link(rank).into())
    }

    #[inline(always)]
    fn send(&mut self, link: Link, header: Header, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        self.send_cargo(link, header, (len, Cargo::Control), |bytes, _| fill(bytes))
    }

    #[inline]
    fn send_bulk(&mut self, link: Link, header: Header, len: usize, fill: impl FnOnce(&mut [u8], Stores)) -> Sent {
        self.send_cargo(link, header, (len, Cargo::Data), fill)
    }

    #[inline(always)]
    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        if self.burst.caught_up {
            self.let_sender_get_ahead();
        }
        let mut any = false;
        for word in self.signals() {
            any |= word.load(Relaxed) != 0;
        }
        if any {
            self.answer_signals(sink);
        }
        let mut index = self.first;
        for _ in 0..self.watched.len() {
            let end = &mut self.ends[usize::from(self.watched[index])];
            index = if index + 1 == self.watched.len() { 0 } else { index + 1 };
            if end.is_ready() {
                any = true;
                let (flow, count) = end.drain(&mut self.parcels, sink);
                self.burst.length = self.burst.length.saturating_add(count.try_into().unwrap_or(u8::MAX));
                self.burst.caught_up = flow == Flow::More && self.burst.length > LONG_BURST;
                if flow == Flow::Enough {
                    self.first = index;
                    break;
                }
            }
        }
        any
    }

    #[inline(always)]
    fn intercept<T>(&mut self, from: Peer, take: impl FnOnce(&Header, &[u8]) -> Option<T>) -> Option<T> {
        let link = *self.link_of.get(from.wrapping_sub(self.first_peer) as usize)?;
        self.ends.get_mut(usize::from(link))?.intercept(&mut self.parcels, SPINS_TO_INTERCEPT, take)
    }

    fn get(&mut self, link: Link, address: u64, into: &mut [u8]) -> bool {
        let (rank, access) = &mut self.readers[link.0 as usize];
        if matches!(access, Access::Untried) {
            *access = single_copy::probe(&self.host, *rank).map_or(Access::Refused, |pid| Access::Through { pid });
        }
        matches!(*access, Access::Through { pid } if single_copy::read(pid, address, into))
    }
}

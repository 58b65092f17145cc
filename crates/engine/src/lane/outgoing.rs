//! Sends that have a request, and go through their route's queues in order.

use rankwire_datatype::Buffer;
use rankwire_datatype::copy::copy;
use rankwire_transport::Sent;

use super::network::Purpose;
use super::routes::{Ordered, Stream};
use super::slab::{Extra, Phase, flag};
use super::transports::Connection;
use super::wire::{Offer, Packet};
use super::{Core, Lane};
use crate::counters::{Protocol, Tally};
use crate::matching::Key;
use crate::memory::Snapshot;
use crate::{PeerId, Request, Result};

/// A program that only sends must still hear a `Throttle`, so it polls after this many bytes.
pub(super) const POLL_EVERY: usize = 1 << 20;
/// What a message counts for in that, besides its data: about what it costs its receiver to hold.
pub(super) const ENVELOPE_BYTES: usize = 256;
/// Payloads up to this are sent by code that is inlined into the caller.
pub const SHORT: usize = 32;
/// The most pieces of streams that one flush sends on a route, so that arrivals get their turn.
const PIECES_PER_FLUSH: usize = 16;

/// Whom a message is for, and how it is labelled.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub to: PeerId,
    pub key: Key,
    pub signature: u32,
}

/// How a send is to be done.
#[derive(Clone, Copy)]
pub struct Manner {
    /// It completes only once it is matched.
    pub synchronous: bool,
    /// The caller will wait for it straight away.
    pub awaited: bool,
}

/// Short messages are counted anyway, so the count also says when their sender should poll.
#[inline(always)]
pub(super) fn is_time_to_poll(short: &Tally) -> bool {
    (short.messages + 1).is_multiple_of((POLL_EVERY / ENVELOPE_BYTES) as u64)
}

pub(super) fn eager_protocol(len: usize) -> Protocol {
    if len <= SHORT { Protocol::Inline } else { Protocol::Eager }
}

/// Why a route's flush stopped early.
pub(super) struct Busy;

pub(super) fn accepted(sent: Sent) -> Result<(), Busy> {
    if sent == Sent::Busy { Err(Busy) } else { Ok(()) }
}

impl Core {
    /// The most bytes in a send's next packet.
    #[inline]
    pub(super) fn next_piece(&self, connection: Connection, buffer: &Buffer) -> usize {
        // In an exchange the receiver has a message of its own to write, so it gains nothing from an early start.
        let is_exchange = self.posted.len() != 0 && buffer.contiguous_address().is_some();
        if is_exchange { connection.max_payload } else { connection.piece(buffer) }
    }

    /// Counts one use of a send's buffer as over, and completes the send after the last.
    #[inline(always)]
    pub(super) fn let_go(&mut self, index: u32) {
        let uses = &mut self.requests[index].size;
        *uses -= 1;
        if *uses == 0 {
            self.complete(index);
        }
    }
}

impl Lane {
    /// Starts a send of any kind. `extra` is kept until the request is released.
    #[inline(never)]
    pub fn send(
        &mut self,
        buffer: Buffer,
        envelope: Envelope,
        manner: Manner,
        extra: Option<Extra>,
    ) -> Result<Request> {
        if buffer.is_foreign() && buffer.len() <= self.core.policy.eager_limit && extra.is_none() {
            // One copy from the device costs less than one for each piece.
            let mut copy = Snapshot::of(&buffer);
            return self.send(copy.buffer(), envelope, manner, Some(Extra::Copy { _data: copy, _charge: None }));
        }
        let route = self.core.routes.number(envelope.to);
        self.core.unpolled += buffer.len().min(self.core.policy.eager_limit);
        if self.core.unpolled >= POLL_EVERY || is_time_to_poll(&self.core.routes[route].sent[Protocol::Inline as usize])
        {
            self.core.unpolled = 0;
            self.progress();
        }
        let flags = (u8::from(manner.synchronous) * flag::SYNCHRONOUS) | (u8::from(manner.awaited) * flag::AWAITED);
        let slot = self.core.requests.insert(Phase::Queued, flags, envelope.key, buffer)?;
        (slot.signature, slot.link, slot.size, slot.extra) = (envelope.signature, route, 1, extra.map(Box::new));
        let request = slot.request;
        self.core.enqueue(route, Ordered::Send(request.index()));
        self.flush();
        self.core.sends_delayed += u64::from(!self.core.routes[route].ordered.is_empty());
        Ok(request)
    }

    /// After a long nonblocking send has been offered: sends the data of those that have been granted meanwhile. A network
    /// then has it on its way while the program makes the next, and it leaves while it is still in the cache.
    #[inline]
    pub fn serve_offers(&mut self, len: usize) {
        const POLLS: usize = 2;
        if self.transports.has_networks() && len > self.core.policy.eager_limit {
            (0..POLLS).take_while(|_| self.progress()).for_each(drop);
        }
    }

    /// Tells the receivers of our open offers that a thread is now waiting for one of them. A wait for anything else
    /// says nothing, since the program may well compute after it, and then the receiver had better pull.
    #[inline(always)]
    pub fn attend(&mut self) {
        if !self.core.unattended.is_empty() {
            self.announce_attention();
        }
    }

    #[cold]
    fn announce_attention(&mut self) {
        while let Some(route) = self.core.unattended.pop() {
            self.core.routes[route].in_unattended = false;
            self.core.enqueue(route, Ordered::Packet(Packet::Attend));
        }
    }

    /// Sends what is queued, as far as the transports take it. Says whether anything left.
    pub(super) fn flush(&mut self) -> bool {
        let (mut any, mut place) = (false, 0);
        while let Some(&number) = self.core.backlog.get(place) {
            let connection = self.core.routes[number].connect(&mut self.transports);
            let emptied = connection.is_some_and(|connection| {
                let tended =
                    self.core.routes[number].device.is_none() || self.tend_devices(number, connection, &mut any);
                self.flush_route(number, connection, &mut any).is_ok() && tended
            });
            let route = &mut self.core.routes[number];
            route.review(&self.core.policy);
            if emptied {
                route.in_backlog = false;
                self.core.backlog.swap_remove(place);
            } else {
                place += 1;
            }
        }
        any
    }

    fn flush_route(&mut self, number: u32, connection: Connection, any: &mut bool) -> Result<(), Busy> {
        // A device that is too busy to fetch may still take messages.
        let tended = if connection.via.is_network() { self.tend(number, connection, any) } else { Ok(()) };
        while let Some(&packet) = self.core.routes[number].replies.front() {
            self.send_packet(connection, packet)?;
            self.core.routes[number].replies.pop_front();
            *any = true;
        }
        while let Some(sent) = self.send_queued_active(number, connection) {
            accepted(sent)?;
            *any = true;
        }
        while let Some(&item) = self.core.routes[number].ordered.front() {
            let finished = match item {
                Ordered::Marker { bits, word } => self.send_marker(connection, bits, word).map(|()| true),
                Ordered::Send(index) if self.core.routes[number].aliases.is_some() => {
                    self.advance_tagged(number, connection, index)
                }
                Ordered::Packet(packet) => self.send_packet(connection, packet).map(|()| true),
                Ordered::Send(index) => self.advance_send(number, connection, index),
            }?;
            if finished {
                self.core.routes[number].ordered.pop_front();
            }
            *any = true;
        }
        for _ in 0..PIECES_PER_FLUSH {
            let Some(&Stream { send, receive, end }) = self.core.routes[number].streams.front() else { return tended };
            if self.send_piece(connection, Packet::Data { receive }, send, end)? {
                self.core.routes[number].streams.pop_front();
            }
            *any = true;
        }
        Err(Busy)
    }

    fn send_packet(&mut self, connection: Connection, packet: Packet) -> Result<(), Busy> {
        if let Packet::Throttle(_) = packet {
            return accepted(self.advise(connection, packet));
        }
        accepted(self.transports.send(connection.via, packet.encode(), 0, |_| ()))
    }

    /// Sends the next packet of a request in the ordered queue, and says whether that was its last there.
    pub(super) fn advance_send(&mut self, number: u32, connection: Connection, index: u32) -> Result<bool, Busy> {
        let slot = &self.core.requests[index];
        let (key, signature, size) = (slot.key, slot.signature, slot.buffer.len());
        let packet = if slot.phase == Phase::Moving {
            Packet::Next
        } else if size > self.core.policy.eager_limit
            || slot.flags & flag::SYNCHRONOUS != 0
            || self.core.routes[number].offers_only
        {
            return self.offer(number, connection, index, false).map(|()| true);
        } else if size <= self.core.next_piece(connection, &slot.buffer) {
            Packet::Whole { key, signature }
        } else if connection.via.is_network() && self.expose(number, connection, index) {
            return self.offer(number, connection, index, true).map(|()| true);
        } else {
            Packet::First { key, signature, size: size as u32 }
        };
        let finished = self.send_piece(connection, packet, index, size)?;
        if finished {
            self.core.routes[number].sent[eager_protocol(size) as usize].add(size);
        }
        Ok(finished)
    }

    fn offer(&mut self, number: u32, connection: Connection, index: u32, early: bool) -> Result<(), Busy> {
        let is_exposed = connection.via.is_network() && self.expose(number, connection, index);
        let (slot, key) = (&self.core.requests[index], if is_exposed { self.core.key_of(number, index) } else { &[] });
        let attended = slot.flags & flag::AWAITED != 0;
        let address = slot.buffer.contiguous_address().filter(|_| connection.get).map_or(0, |address| address as u64);
        let offer = Offer { size: slot.buffer.len() as u64, address, send: index, early: early.into() };
        let header = Packet::Offer { key: slot.key, signature: slot.signature, attended }.encode();
        let fill = |bytes: &mut [u8]| {
            let (fixed, rest) = bytes.split_at_mut(size_of::<Offer>());
            fixed.copy_from_slice(bytemuck::bytes_of(&offer));
            copy(rest, key);
        };
        accepted(self.transports.send(connection.via, header, size_of::<Offer>() + key.len(), fill))?;
        let slot = &mut self.core.requests[index];
        slot.phase = Phase::Offered;
        self.core.routes[number].sent[if early { Protocol::Eager } else { Protocol::Rendezvous } as usize]
            .add(slot.buffer.len());
        let worth_telling = !attended && address != 0 && !self.core.policy.crowded;
        if worth_telling && !std::mem::replace(&mut self.core.routes[number].in_unattended, true) {
            self.core.unattended.push(number);
        }
        Ok(())
    }

    /// Sends the next piece of a request's data, and says whether that reaches `end`.
    fn send_piece(&mut self, connection: Connection, packet: Packet, index: u32, end: usize) -> Result<bool, Busy> {
        let most = self.core.next_piece(connection, &self.core.requests[index].buffer);
        let slot = &mut self.core.requests[index];
        let len = (end - slot.moved).min(most);
        let (part, token) = (slot.moved..slot.moved + len, Purpose::Send(index).token());
        let sent = self.transports.send_part(connection.via, packet.encode(), &slot.buffer, part, Some(token));
        accepted(sent)?;
        (slot.phase, slot.moved) = (Phase::Moving, slot.moved + len);
        slot.size += usize::from(sent == Sent::Posted);
        let finished = slot.moved == end;
        if finished {
            self.core.let_go(index);
        }
        Ok(finished)
    }
}

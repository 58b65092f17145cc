//! What each arriving packet does.

use rankwire_transport::{Flow, Header, Peer, Sink};
use smallvec::SmallVec;

use super::Core;
use super::routes::{Assembly, Stream};
use super::slab::{Phase, flag};
use super::wire::{Offer, Packet};
use crate::PeerId;
use crate::matching::{Key, Unexpected};

/// A message that came before its receive.
pub struct Held {
    pub from: PeerId,
    pub signature: u32,
    pub size: usize,
    pub body: Body,
}

pub enum Body {
    /// As much as has come.
    Data(SmallVec<[u8; 32]>),
    Offer(Offered),
}

/// Data that is still with its sender.
#[derive(Clone, Copy)]
pub struct Offered {
    pub send: u32,
    pub address: u64,
    /// How many offers came from that sender before it.
    pub serial: u64,
}

impl Held {
    /// What it counts for against the budget.
    pub fn cost(&self) -> usize {
        Unexpected::<Self>::OVERHEAD + if matches!(self.body, Body::Data(_)) { self.size } else { 0 }
    }
}

impl Sink for Core {
    #[inline(always)]
    fn deliver(&mut self, from: Peer, header: &Header, payload: &[u8]) -> Flow {
        match Packet::decode_whole(header) {
            Some((key, signature)) => self.on_whole(PeerId(from), key, signature, payload),
            None => self.on_packet(PeerId(from), Packet::decode(header), payload),
        }
    }
}

impl Core {
    #[inline(always)]
    fn on_whole(&mut self, from: PeerId, key: Key, signature: u32, payload: &[u8]) -> Flow {
        let Some(index) = self.posted.take(key) else {
            self.hold_data(from, key, signature, payload.len(), payload);
            return Flow::More;
        };
        let slot = &mut self.requests[index];
        (slot.key, slot.signature, slot.size) = (key, signature, payload.len());
        slot.buffer.unpack(0, &payload[..payload.len().min(slot.buffer.len())]);
        self.finish_receive(index)
    }

    #[inline(always)]
    fn finish_receive(&mut self, index: u32) -> Flow {
        let awaited = self.requests[index].flags & flag::AWAITED != 0;
        self.complete(index);
        if awaited { Flow::Enough } else { Flow::More }
    }

    #[inline(never)]
    fn on_packet(&mut self, from: PeerId, packet: Packet, payload: &[u8]) -> Flow {
        let number = self.routes.number(from);
        let route = &mut self.routes[number];
        match packet {
            Packet::Whole { key, signature } => return self.on_whole(from, key, signature, payload),
            Packet::First { key, signature, size } => {
                self.routes[number].assembly = match self.match_posted(key, signature, size as usize) {
                    Some(index) => {
                        self.requests[index].absorb(payload);
                        Assembly::Receive(index)
                    }
                    None => Assembly::Held(self.hold_data(from, key, signature, size as usize, payload)),
                }
            }
            Packet::Next => return self.on_next(number, payload),
            Packet::Offer { key, signature, attended } => {
                let Offer { size, address, send } = bytemuck::pod_read_unaligned(payload);
                let (offered, size) =
                    (Offered { send: send as u32, address, serial: route.offers_seen }, size as usize);
                route.offers_seen += 1;
                if attended {
                    route.offers_attended = route.offers_seen;
                }
                match self.match_posted(key, signature, size) {
                    Some(index) => self.accept(index, number, offered),
                    None => drop(self.hold(key, Held { from, signature, size, body: Body::Offer(offered) })),
                }
            }
            Packet::Grant { send, start, end, .. } if start == end => self.complete(send),
            Packet::Grant { send, receive, start, end } => {
                let slot = &mut self.requests[send];
                (slot.phase, slot.moved) = (Phase::Moving, start as usize);
                self.schedule(number).streams.push_back(Stream { send, receive, end: end as usize });
            }
            Packet::Data { receive } => {
                let slot = &mut self.requests[receive];
                slot.absorb(payload);
                if slot.moved == slot.size.min(slot.buffer.len()) {
                    return self.finish_receive(receive);
                }
            }
            Packet::Attend => route.offers_attended = route.offers_seen,
            Packet::Throttle(on) => {
                route.offers_only = on;
                route.review(&self.policy);
            }
            Packet::Revoke { send } => self.on_revoke(number, send),
            Packet::Revoked { send } => self.complete_cancelled(send),
            Packet::Active { context, word, last } => self.on_active(number, context, word, last, payload),
        }
        Flow::More
    }

    /// Pairs a message whose data is yet to come with a receive, if one is waiting.
    fn match_posted(&mut self, key: Key, signature: u32, size: usize) -> Option<u32> {
        let index = self.posted.take(key)?;
        let slot = &mut self.requests[index];
        (slot.phase, slot.key, slot.signature, slot.size) = (Phase::Moving, key, signature, size);
        Some(index)
    }

    fn on_next(&mut self, number: u32, payload: &[u8]) -> Flow {
        let assembly = &mut self.routes[number].assembly;
        match *assembly {
            Assembly::Receive(index) => {
                let slot = &mut self.requests[index];
                slot.absorb(payload);
                if slot.moved == slot.size {
                    *assembly = Assembly::Nowhere;
                    return self.finish_receive(index);
                }
            }
            Assembly::Held(id) => {
                let Held { size, body: Body::Data(data), .. } = self.unexpected.message_mut(id) else {
                    unreachable!("an offer has no pieces")
                };
                data.extend_from_slice(payload);
                if data.len() == *size {
                    *assembly = Assembly::Nowhere;
                }
            }
            Assembly::Nowhere => unreachable!("a piece follows its message's start"),
        }
        Flow::More
    }

    #[inline(never)]
    fn hold_data(&mut self, from: PeerId, key: Key, signature: u32, size: usize, payload: &[u8]) -> u32 {
        let mut data = SmallVec::with_capacity(size);
        data.extend_from_slice(payload);
        let id = self.hold(key, Held { from, signature, size, body: Body::Data(data) });
        if self.held_bytes > self.policy.unexpected_budget {
            self.throttle(from);
        }
        id
    }

    #[inline(always)]
    fn hold(&mut self, key: Key, held: Held) -> u32 {
        self.held_bytes += held.cost();
        // A thread may be asleep in a probe.
        self.wake_sleepers();
        self.unexpected.push(key, held)
    }

    /// Takes a claimed message out of the budget.
    #[inline]
    pub(super) fn release_held(&mut self, id: u32) -> (Key, Held) {
        let (key, held) = self.unexpected.release(id);
        self.held_bytes -= held.cost();
        if !self.throttled.is_empty() && self.held_bytes <= self.policy.unexpected_budget / 2 {
            self.lift_throttles();
        }
        (key, held)
    }

    #[cold]
    fn throttle(&mut self, sender: PeerId) {
        let number = self.routes.number(sender);
        if !std::mem::replace(&mut self.routes[number].in_throttled, true) {
            self.throttled.push(number);
            self.reply(number, Packet::Throttle(true));
        }
    }

    #[cold]
    fn lift_throttles(&mut self) {
        while let Some(number) = self.throttled.pop() {
            self.routes[number].in_throttled = false;
            self.reply(number, Packet::Throttle(false));
        }
    }
}

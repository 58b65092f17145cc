//! Posting receives, and probing.

use rankwire_datatype::Buffer;

use super::Lane;
use super::incoming::{Body, Held};
use super::routes::Assembly;
use super::slab::{Phase, flag};
use crate::matching::Key;
use crate::{Request, Result};

/// A waiting message, as a probe sees it.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub id: u32,
    pub envelope: Key,
    pub size: usize,
}

impl Lane {
    /// Starts a receive. With `awaited`, a poll returns as soon as it has completed it.
    #[inline(always)]
    pub fn receive(&mut self, buffer: Buffer, pattern: Key, awaited: bool) -> Result<Request> {
        let flags = flag::RECEIVE | (u8::from(awaited) * flag::AWAITED);
        let request = self.core.requests.insert(Phase::Posted, flags, pattern, buffer)?.request;
        match self.core.unexpected.find(pattern) {
            None => self.core.posted.push(pattern, request.index()),
            Some(id) => self.claim_and_take(id, request.index()),
        }
        Ok(request)
    }

    /// As [`receive`](Self::receive), if no message is waiting and no table must grow.
    #[inline(always)]
    pub fn post_simply(&mut self, buffer: Buffer, pattern: Key) -> Option<Request> {
        if !self.core.unexpected.is_empty() || !self.core.posted.has_room() {
            return None;
        }
        let request = self.core.requests.reuse(Phase::Posted, flag::RECEIVE, pattern, buffer)?.request;
        self.core.posted.push(pattern, request.index());
        Some(request)
    }

    /// The oldest waiting message that the pattern accepts. With `claim`, no other receive or probe will find it.
    pub fn probe(&mut self, pattern: Key, claim: bool) -> Option<Sighting> {
        let unexpected = &mut self.core.unexpected;
        let id = unexpected.find(pattern)?;
        if claim {
            unexpected.claim(id);
        }
        Some(Sighting { id, envelope: unexpected.envelope(id), size: unexpected.message(id).size })
    }

    /// Starts to receive a message that a probe has claimed.
    pub fn receive_claimed(&mut self, buffer: Buffer, id: u32) -> Result<Request> {
        let request = self.core.requests.insert(Phase::Moving, flag::RECEIVE, Key::default(), buffer)?.request;
        self.take(id, request.index());
        Ok(request)
    }

    #[inline(never)]
    fn claim_and_take(&mut self, id: u32, index: u32) {
        self.core.unexpected.claim(id);
        self.take(id, index);
    }

    #[inline(always)]
    fn take(&mut self, id: u32, index: u32) {
        let core = &mut self.core;
        let (key, Held { from, signature, size, body }) = core.release_held(id);
        let slot = &mut core.requests[index];
        (slot.phase, slot.key, slot.signature, slot.size) = (Phase::Moving, key, signature, size);
        match body {
            Body::Data(data) => {
                slot.absorb(&data);
                if data.len() == size {
                    slot.phase = Phase::Complete;
                } else {
                    let number = core.routes.number(from);
                    core.routes[number].assembly = Assembly::Receive(index);
                }
            }
            Body::Offer(offered) => {
                let number = core.routes.number(from);
                core.accept(index, number, offered);
            }
        }
        if !core.backlog.is_empty() {
            self.flush();
        }
    }
}

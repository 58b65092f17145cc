//! Sending: injected, from a frame, or from where the payload is, and again if the provider was busy.

use std::ffi::c_int;

use super::abi;
use super::endpoint::Ofi;
use super::post::{Refusal, Started, Tag};
use super::slots::Task;
use crate::network::order::{PREFIX, Prefix, prefix};
use crate::network::{Loan, Token};
use crate::{Header, Link, Peer, Sent};

/// A peer that is slow to take its messages must leave frames for the others.
const MOST_IN_FLIGHT: u32 = 32;

pub(super) struct Way {
    pub peer: Peer,
    /// The provider's number for it.
    pub endpoint: u64,
    /// Whether the provider has taken a message. Until then it may be waiting for the peer to accept a connection.
    is_open: bool,
    pub is_lost: bool,
    /// How [advice](super::advice) has failed, until something that matters is sent.
    pub untold_failure: Option<c_int>,
    pub in_flight: u32,
    pub next_number: u32,
    /// A message that we have taken and the provider has not. Nothing overtakes it.
    stalled: Option<(Option<Tag>, Vec<u8>)>,
}

impl Way {
    pub fn new(peer: Peer, endpoint: u64) -> Self {
        Self {
            peer,
            endpoint,
            is_open: false,
            is_lost: false,
            untold_failure: None,
            in_flight: 0,
            next_number: 0,
            stalled: None,
        }
    }
}

impl Ofi {
    /// What the link's next untagged message begins with.
    pub(super) fn prefix(&self, link: Link, header: Header) -> Prefix {
        prefix(self.me, self.ways[link.0 as usize].next_number, header)
    }

    /// A send that waited for a connection would count as done while nothing had left, so an empty one goes first.
    fn is_ready(&mut self, link: Link) -> bool {
        if !self.ways[link.0 as usize].is_open {
            self.ways[link.0 as usize].is_open = self.send_bytes(link, None, &[]) != Sent::Busy;
        }
        let way = &self.ways[link.0 as usize];
        way.is_open && way.stalled.is_none() && way.in_flight < MOST_IN_FLIGHT
    }

    /// Sends the `len` bytes that `fill` writes.
    pub(super) fn send_copy(&mut self, link: Link, tag: Option<Tag>, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        if !self.is_ready(link) {
            return Sent::Busy;
        }
        let mut fill = Some(fill);
        let sent = self.start(link, Task::Send(link, None), len, |this, index| {
            fill.take().expect("it is called once")(this.slots.bytes(index, len));
            let started = this.post_send(link, tag, index, len);
            if let Err(Refusal::Busy) = started {
                this.ways[link.0 as usize].stalled = Some((tag, this.slots.bytes(index, len).to_vec()));
                this.stalled.push(link);
            }
            started
        });
        match (fill, sent) {
            (Some(_), Sent::Busy) => return Sent::Busy,
            (Some(fill_for_nobody), _) => fill_for_nobody(&mut vec![0; len]),
            (None, _) => {}
        }
        let way = &mut self.ways[link.0 as usize];
        way.next_number = way.next_number.wrapping_add(tag.is_none().into());
        Sent::Done
    }

    fn send_bytes(&mut self, link: Link, tag: Option<Tag>, bytes: &[u8]) -> Sent {
        self.start(link, Task::Send(link, None), bytes.len(), |this, index| {
            this.slots.bytes(index, bytes.len()).copy_from_slice(bytes);
            this.post_send(link, tag, index, bytes.len())
        })
    }

    pub(super) fn post_send(&mut self, link: Link, tag: Option<Tag>, index: u32, len: usize) -> Started {
        let (context, message) = (self.slots.context(index), self.space(index, len));
        let flags = if len <= self.device.limits.inject_size { abi::INJECT } else { 0 };
        let way = &mut self.ways[link.0 as usize];
        match tag {
            Some(tag) => self.device.send_tagged(context, way.endpoint, tag, message, flags),
            None => self.device.send(context, way.endpoint, message, None, flags),
        }?;
        way.in_flight += 1;
        Ok(())
    }

    /// Sends a prefix from the slot, and the payload from where it is.
    pub(super) fn send_gathered(&mut self, link: Link, header: Header, payload: Loan, token: Token) -> Sent {
        if !self.is_ready(link) {
            return Sent::Busy;
        }
        self.start(link, Task::Send(link, Some(token)), PREFIX, |this, index| {
            let prefix = this.prefix(link, header);
            this.slots.bytes(index, PREFIX).copy_from_slice(&prefix);
            let (first, second) = (this.space(index, PREFIX), this.borrow(index, payload, abi::SEND)?);
            let way = &mut this.ways[link.0 as usize];
            this.device.send(this.slots.context(index), way.endpoint, first, Some(second), 0)?;
            (way.in_flight, way.next_number) = (way.in_flight + 1, way.next_number.wrapping_add(1));
            Ok(())
        })
    }

    pub(super) fn resend_stalled(&mut self) {
        for link in std::mem::take(&mut self.stalled) {
            let (tag, bytes) = self.ways[link.0 as usize].stalled.take().expect("the link is stalled");
            if self.send_bytes(link, tag, &bytes) == Sent::Busy {
                self.ways[link.0 as usize].stalled = Some((tag, bytes));
                self.stalled.push(link);
            }
        }
    }
}

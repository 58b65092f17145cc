//! The transports of one lane, and static dispatch over them.

mod choice;
mod connection;
mod networks;

use std::ops::Range;
use std::sync::Arc;

use rankwire_datatype::Buffer;
use rankwire_datatype::copy::copy;
use rankwire_transport::network::{NetworkTransport, Token};
use rankwire_transport::shm::{Host, Shm};
use rankwire_transport::{Header, Link, Loopback, Sent, Sink, Transport};

pub use self::choice::{describe, is_allowed};
pub use self::connection::Connection;
use self::connection::{Kind, Via};
use self::networks::Attached;
use crate::PeerId;
use crate::memory::{lend, pack_with};
use crate::network::Directory;

pub struct Transports {
    own: Loopback,
    shm: Option<Shm>,
    pub(super) networks: Vec<Attached>,
    /// The place among them of the library's endpoint.
    library: Option<u8>,
    /// There is one exactly if the process uses a library.
    directory: Option<Arc<Directory>>,
    me: PeerId,
    lane: usize,
    verbose: bool,
}

/// Runs `$body` with `$transport` bound to the one of that kind. A send names `count`, which a network's answer goes to.
macro_rules! dispatch {
    ($self:ident, $kind:expr, |$transport:ident| $body:expr $(, $count:ident)?) => {
        match ($kind, &mut *$self) {
            (Kind::Shm, Self { shm: Some($transport), .. }) => $body,
            (Kind::Own, Self { own: $transport, .. }) => $body,
            (Kind::Network(place), Self { networks, .. }) => {
                let attached = &mut networks[usize::from(place)];
                let $transport = &mut attached.network;
                let answer = $body;
                $(attached.$count(answer);)?
                answer
            }
            _ => unreachable!("only a transport that is open is chosen"),
        }
    };
}

impl Transports {
    /// Only the transport to this process itself.
    pub fn alone(me: PeerId, host: &Host, lane: usize) -> Self {
        let own = Loopback::new(me.0, host.clone());
        Self { own, shm: None, networks: Vec::new(), library: None, directory: None, me, lane, verbose: false }
    }

    /// The name of the transport on that way.
    pub fn name(&self, via: Via) -> &'static str {
        match via.kind {
            Kind::Own => "self",
            Kind::Shm => "shm",
            Kind::Network(place) => self.networks[usize::from(place)].name,
        }
    }

    fn link(&mut self, kind: Kind, peer: PeerId) -> Link {
        dispatch!(self, kind, |transport| transport.connect(peer.0))
    }

    #[inline(always)]
    pub fn send(&mut self, via: Via, header: Header, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        dispatch!(self, via.kind, |transport| transport.send(via.link, header, len, fill), count)
    }

    /// Sends a few bytes on a link of shared memory, the one transport where nanoseconds count.
    #[inline(always)]
    pub fn send_short(&mut self, link: Link, header: impl FnOnce() -> Header, bytes: &[u8]) -> Sent {
        let Some(shm) = &mut self.shm else { return Sent::Busy };
        shm.send_simply(
            link,
            bytes.len(),
            #[inline(always)]
            |payload| {
                copy(payload, bytes);
                header()
            },
        )
    }

    /// Whether all of `len` bytes would be accepted now, in such pieces. Only shared memory can tell.
    #[inline]
    pub fn has_room(&mut self, via: Via, len: usize, piece: usize) -> bool {
        self.shm.as_mut().zip(via.shm_link()).is_some_and(|(shm, link)| shm.has_room(link, len, piece))
    }

    /// Sends part of a buffer. Without a token, it is done with the buffer when it returns.
    #[inline(always)]
    pub fn send_part(
        &mut self,
        via: Via,
        header: Header,
        buffer: &Buffer,
        part: Range<usize>,
        token: Option<Token>,
    ) -> Sent {
        let (offset, len) = (part.start, part.end - part.start);
        if via.is_network()
            && let Some(sent) = self.send_in_place(via, header, buffer, part, token)
        {
            return sent;
        }
        let fill = |bytes: &mut [u8], stores| pack_with(stores, buffer, offset, bytes);
        dispatch!(self, via.kind, |transport| transport.send_bulk(via.link, header, len, fill), count)
    }

    #[inline(never)]
    fn send_in_place(
        &mut self,
        via: Via,
        header: Header,
        buffer: &Buffer,
        part: Range<usize>,
        token: Option<Token>,
    ) -> Option<Sent> {
        let (attached, link) = self.attached(via)?;
        let abilities = &attached.abilities;
        let may_post = abilities.posts && part.len() > abilities.longest_unposted;
        let pays = part.len() >= abilities.shortest_in_place && (token.is_some() || !may_post);
        let payload = lend(buffer, part).filter(|_| pays)?;
        let answer = attached.network.send_in_place(link, header, payload, token.unwrap_or_default());
        attached.count(answer);
        Some(answer)
    }

    /// Only shared memory is quick enough for this to pay.
    #[inline(always)]
    pub fn intercept<T>(&mut self, from: PeerId, take: impl FnOnce(&Header, &[u8]) -> Option<T>) -> Option<T> {
        self.shm.as_mut()?.intercept(from.0, take)
    }

    pub fn get(&mut self, via: Via, address: u64, into: &mut [u8]) -> bool {
        dispatch!(self, via.kind, |transport| transport.get(via.link, address, into))
    }

    /// Polls all but the networks.
    #[inline(always)]
    pub fn poll_locally(&mut self, sink: &mut impl Sink) -> bool {
        let mut any = self.own.poll(sink);
        if let Some(shm) = &mut self.shm {
            any |= shm.poll(sink);
        }
        any
    }
}

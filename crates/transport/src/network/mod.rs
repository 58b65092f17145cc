//! What a network adds to a [`Transport`]: addresses, transfers that finish later, and failures.
//!
//! A lane holds each of its networks as a [`Network`], so that the path through shared memory has none of their code.
//! Those that a [`Library`] drives never talk to the launcher: the engine carries their addresses.

mod any;
mod library;
mod loading;
mod loan;
pub(crate) mod order;
#[cfg(any(test, feature = "sim"))]
mod simulated;
mod socket;

use std::os::fd::OwnedFd;
use std::sync::Arc;

pub use any::Network;
pub use library::{Library, Options};
pub(crate) use loading::load_quietly;
pub use loan::Loan;
#[cfg(any(test, feature = "sim"))]
pub use simulated::Simulated;

use crate::{Header, Link, Peer, Sent, Transport};

/// The caller's name for an operation that was answered [`Sent::Posted`].
pub type Token = u64;

/// A transport's name for memory that its peers may read.
#[derive(Debug, PartialEq, Eq)]
pub struct Exposure(pub(crate) u64);

/// Which of the optional calls of a [`NetworkTransport`] may be made, and when they pay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    /// Whether each send costs a system call, so that [`hold`](NetworkTransport::hold) is worth trying.
    pub bursts: bool,
    /// The shortest payload for [`send_in_place`](NetworkTransport::send_in_place).
    pub shortest_in_place: usize,
    /// Whether that may answer [`Sent::Posted`].
    pub posts: bool,
    /// The longest payload for which it never does.
    pub longest_unposted: usize,
    /// The shortest message to [`expose`](NetworkTransport::expose).
    pub shortest_pull: usize,
    /// The most that one [`pull`](NetworkTransport::pull) takes.
    pub longest_pull: usize,
    /// Whether those two take a [loan of a GPU's memory](Loan::cuda_device), whose context is then current.
    pub takes_cuda: bool,
    /// How many bits the device matches messages by, or zero if that is left to the engine.
    pub match_bits: u32,
}

impl Abilities {
    /// Those of a transport that only copies.
    pub const NONE: Self = Self {
        bursts: false,
        shortest_in_place: usize::MAX,
        posts: false,
        longest_unposted: 0,
        shortest_pull: usize::MAX,
        longest_pull: 0,
        takes_cuda: false,
        match_bits: 0,
    };
}

/// A message that a device matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tagged {
    /// What it is matched by.
    pub bits: u64,
    /// What travels with it.
    pub word: u32,
    /// Its whole length, even if the receive had room for less.
    pub len: usize,
}

/// How the search for a tagged message that no receive has matched is going.
#[derive(Debug, PartialEq, Eq)]
pub enum Seek {
    /// Ask again after a poll. The device may have set a message aside already.
    Pending,
    /// There was none.
    Nothing,
    /// The oldest, with its payload. The device no longer has it.
    Found(Tagged, Vec<u8>),
}

/// What a poll has found, besides messages.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// A posted operation is done with its memory. One that fails ends like this too, after its `Failed`.
    Finished(Token),
    /// A tagged receive has its message.
    Matched(Token, Tagged),
    /// A tagged receive has ended without one.
    Withdrawn(Token),
    /// Something was lost.
    Failed {
        /// The process that could not be reached. `None` if the fault is the device's.
        peer: Option<Peer>,
        /// What happened, for the user.
        problem: String,
    },
}

/// How long a thread may sleep, as far as one transport is concerned.
#[derive(Debug)]
pub enum Rest {
    /// The transport sees to it that the doorbell rings.
    UntilRung,
    /// Until this descriptor can be read.
    UntilReadable(Arc<OwnedFd>),
    /// Nothing would tell of the next thing to do, so it must be polled for.
    Briefly,
    /// There is something to do already.
    NotNow,
}

/// One lane's endpoint on a network. A message may come from a peer that was never introduced.
pub trait NetworkTransport: Transport {
    /// Which of the other calls it has.
    fn abilities(&self) -> Abilities;

    /// What a peer needs to reach this endpoint. Empty if the transport finds its peers by itself.
    fn address(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Makes the transport [reach](Transport::reaches) a peer, whose endpoint of this lane has that address.
    fn introduce(&mut self, _peer: Peer, _address: &[u8]) -> Result<(), String> {
        Ok(())
    }

    /// As [`send`](Transport::send), and in order with it, straight from where the payload is.
    fn send_in_place(&mut self, link: Link, header: Header, payload: Loan, _token: Token) -> Sent {
        self.send(link, header, payload.len(), |room| room.copy_from_slice(payload.bytes()))
    }

    /// As [`send`](Transport::send), for a message that may share a system call with later ones: until the link's
    /// next send or [`release`](Self::release), and for under a millisecond. The first of a burst is refused.
    fn hold(&mut self, _link: Link, _header: Header, _len: usize, _fill: impl FnOnce(&mut [u8])) -> Sent {
        Sent::Busy
    }

    /// Sends what is held.
    fn release(&mut self, _link: Link) {}

    /// Sends a header that nobody waits for, in order with the other advice only. The peer may have exited in good
    /// order, so losing it need be no failure, and [`may_close`](Self::may_close) need not wait for it.
    fn advise(&mut self, link: Link, header: Header) -> Sent {
        self.send(link, header, 0, |_| ())
    }

    /// Lets peers read the memory until it is [concealed](Self::conceal), and appends all that they need to `key`.
    /// `None` if the device cannot take it now.
    fn expose(&mut self, _memory: Loan, _key: &mut Vec<u8>) -> Option<Exposure> {
        None
    }

    /// Ends an exposure that no peer is reading.
    fn conceal(&mut self, _exposure: Exposure) {}

    /// Reads the bytes from `offset` on of what the peer has exposed.
    fn pull(&mut self, _link: Link, _key: &[u8], _offset: u64, _into: Loan, _token: Token) -> Sent {
        unreachable!("no peer has a key to give, since this transport exposes nothing")
    }

    /// Sends a message for the peer's device to match, in order with the other tagged ones only. This and the next
    /// three calls need [`Abilities::match_bits`].
    fn send_tagged(&mut self, _link: Link, _bits: u64, _word: u32, _len: usize, _fill: impl FnOnce(&mut [u8])) -> Sent {
        unreachable!("this transport has no match bits")
    }

    /// Posts a receive for a message from anybody whose bits are these, but for the `ignored`. False if there is no room.
    fn receive_tagged(&mut self, _bits: u64, _ignored: u64, _into: Loan, _token: Token) -> bool {
        false
    }

    /// Asks for a tagged receive to end without a message.
    fn withdraw(&mut self, _token: Token) {}

    /// Starts or goes on with the search for a tagged message that no receive has matched.
    fn seek_unmatched(&mut self) -> Seek {
        Seek::Nothing
    }

    /// The oldest event that has not been taken. While there is one, a poll says that something has arrived.
    fn next_event(&mut self) -> Option<Event> {
        None
    }

    /// Gets ready for a thread to sleep.
    fn rest(&mut self) -> Rest {
        Rest::UntilRung
    }

    /// Whether all that was sent would still arrive if the process ended now. Only polling finds out when.
    fn may_close(&self) -> bool {
        true
    }
}

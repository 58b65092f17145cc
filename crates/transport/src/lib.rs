//! Moving bytes between processes.
//!
//! A [`Transport`] carries active messages, in order for each pair of processes, and describes itself
//! through [`Capabilities`]. It knows nothing of MPI: a [`Header`] is three words that the engine defines.

mod capabilities;
#[cfg(all(test, not(loom)))]
mod conformance;
mod doorbell;
mod fence;
#[cfg(not(loom))]
mod loopback;
#[cfg(not(loom))]
pub mod network;
#[cfg(not(loom))]
mod ofi;
mod remote;
pub mod shm;
#[cfg(all(any(test, feature = "sim"), not(loom)))]
pub mod sim;
#[cfg(not(loom))]
pub mod socket;
mod stores;
mod sync;
mod thread;
#[cfg(not(loom))]
mod ucx;

pub use capabilities::{Capabilities, Description, DeviceKind};
pub use doorbell::{Doorbell, Ticket};
pub use fence::Fence;
#[cfg(not(loom))]
pub use loopback::Loopback;
pub use remote::{Atomic, Completion, Operation, Registration, Remote, RemoteLimits, RemoteMemory, Width};
pub use stores::Stores;
pub use thread::spawn_unsignalled;

/// A process, as the engine numbers it.
pub type Peer = u32;

/// What travels with every message, whatever its payload.
pub type Header = [u64; 3];

/// One transport's way to one peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link(u32);

impl Link {
    /// One that leads nowhere.
    pub const NONE: Self = Self(u32::MAX);
}

/// A transport's answer to a send.
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sent {
    /// The transport holds the message. A network library may need more polls to deliver it.
    Done,
    /// It has begun, and an event will say when it is done with its memory. Only a call with a token is answered so.
    Posted,
    /// There is no room now. Nothing was sent, and the payload was not asked for.
    Busy,
}

/// Whether a poll should go on after a delivery.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Deliver whatever else has arrived.
    More,
    /// A caller is waiting for this very message: return now.
    Enough,
}

/// Where a transport delivers what has arrived.
pub trait Sink {
    /// Takes one message. The payload is the transport's own memory, lent for this call.
    fn deliver(&mut self, from: Peer, header: &Header, payload: &[u8]) -> Flow;

    /// Takes a short message if that is simple, and otherwise does nothing. It is compiled into a tight loop.
    #[inline(always)]
    fn deliver_simply(&mut self, _header: &Header, _payload: &[u8]) -> Option<Flow> {
        None
    }

    /// Offers to put the `len` bytes of a message's payload where they belong. `None` declines, and `fill` is not called.
    /// Otherwise `fill` says how many of the first it wrote, which is the answer, and the rest follow as a shorter
    /// message with the same header.
    fn receive_in_place(
        &mut self,
        _header: &Header,
        _len: usize,
        _fill: impl FnOnce(&mut [u8]) -> usize,
    ) -> Option<usize> {
        None
    }
}

/// One lane's endpoint on one kind of device.
pub trait Transport {
    /// What this transport can do, and at what cost.
    fn capabilities(&self) -> Capabilities;

    /// Whether [`connect`](Self::connect) may be called for this peer.
    fn reaches(&self, peer: Peer) -> bool;

    /// Opens the way to a peer, once. It needs nothing from the peer.
    fn connect(&mut self, peer: Peer) -> Link;

    /// Sends a message whose `len` bytes of payload `fill` writes straight into the transport's memory.
    /// `len` is at most [`Capabilities::max_payload`].
    fn send(&mut self, link: Link, header: Header, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent;

    /// As [`send`](Self::send), for a payload that may be long: `fill` is told which kind of store suits the memory.
    fn send_bulk(&mut self, link: Link, header: Header, len: usize, fill: impl FnOnce(&mut [u8], Stores)) -> Sent {
        self.send(link, header, len, |bytes| fill(bytes, Stores::Cached))
    }

    /// Delivers a bounded number of the messages that have arrived, and says whether there were any.
    fn poll(&mut self, sink: &mut impl Sink) -> bool;

    /// Watches one peer alone, for a few microseconds at most, and shows its next message to `take`. If that gives a
    /// value, the message is gone; otherwise it stays for [`poll`](Self::poll). A transport need not look at all.
    #[inline(always)]
    fn intercept<T>(&mut self, _from: Peer, _take: impl FnOnce(&Header, &[u8]) -> Option<T>) -> Option<T> {
        None
    }

    /// Reads the peer's memory at `address`, with no help from the peer.
    ///
    /// False means that the system does not allow it: `into` then holds anything, and the data must come by messages.
    #[must_use]
    fn get(&mut self, _link: Link, _address: u64, _into: &mut [u8]) -> bool {
        false
    }
}

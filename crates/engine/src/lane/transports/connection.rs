//! The way to one peer.

use rankwire_datatype::Buffer;
use rankwire_transport::{DeviceKind, Link};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Shm,
    Own,
    /// By its place among the lane's networks.
    Network(u8),
}

/// Which transport leads to a peer, and its link there.
#[derive(Clone, Copy)]
pub struct Via {
    pub(super) kind: Kind,
    pub(super) link: Link,
}

impl Via {
    #[inline(always)]
    pub fn is_network(self) -> bool {
        matches!(self.kind, Kind::Network(_))
    }

    /// The link, if it is one of shared memory.
    #[inline(always)]
    pub fn shm_link(self) -> Option<Link> {
        matches!(self.kind, Kind::Shm).then_some(self.link)
    }
}

/// The way to a peer, with the capabilities that the protocols consult.
#[derive(Clone, Copy)]
pub struct Connection {
    pub via: Via,
    pub device: DeviceKind,
    pub max_payload: usize,
    pub get: bool,
    pub takes_cuda: bool,
}

impl Connection {
    /// The length of the pieces in which a buffer travels. In shared memory the receiver starts on the first while we
    /// write the second, so there should be several, above all when packing is slow; but each has a cost of its own.
    #[inline]
    pub fn piece(&self, buffer: &Buffer) -> usize {
        const KIB: usize = 1 << 10;
        self.max_payload.min(match buffer.len() {
            _ if self.device != DeviceKind::SharedMemory => usize::MAX,
            len if len <= 16 * KIB || buffer.contiguous_address().is_none() => 8 * KIB,
            len if len <= 128 * KIB => 16 * KIB,
            _ => 32 * KIB,
        })
    }
}

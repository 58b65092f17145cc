//! The `self` transport: a process's messages to itself.

use crate::shm::Host;
use crate::{Capabilities, Description, DeviceKind, Flow, Header, Link, Peer, Sent, Sink, Transport};

/// Small enough to stay in the first-level cache.
const CAPACITY: usize = 16 << 10;
const MAX_MESSAGES: usize = 256;

const CAPABILITIES: Capabilities = Capabilities {
    kind: DeviceKind::Own,
    latency_ns: 20,
    megabytes_per_second: 20_000,
    max_inline: CAPACITY,
    max_payload: CAPACITY,
    get: false,
};

/// A queue that is emptied whole by each poll.
pub struct Loopback {
    me: Peer,
    host: Host,
    messages: Vec<(Header, usize)>,
    payloads: Vec<u8>,
    used: usize,
}

impl Loopback {
    /// The transport of the process that the engine calls `me`. Its other threads are woken through `host`.
    pub fn new(me: Peer, host: Host) -> Self {
        Self { me, host, messages: Vec::new(), payloads: Vec::new(), used: 0 }
    }

    /// What `rankwire info` shows.
    pub fn describe() -> Description {
        Description { name: "self", device: "this process".into(), capabilities: CAPABILITIES }
    }

    #[inline(never)]
    fn drain(&mut self, sink: &mut impl Sink) {
        let mut payloads = &self.payloads[..];
        for (header, len) in self.messages.drain(..) {
            let payload;
            (payload, payloads) = payloads.split_at(len);
            let _: Flow = sink.deliver(self.me, &header, payload);
        }
        self.used = 0;
    }
}

impl Transport for Loopback {
    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn reaches(&self, peer: Peer) -> bool {
        peer == self.me
    }

    fn connect(&mut self, _peer: Peer) -> Link {
        self.messages.reserve(MAX_MESSAGES);
        self.payloads.resize(CAPACITY, 0);
        Link(0)
    }

    #[inline(always)]
    fn send(&mut self, _link: Link, header: Header, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        if self.messages.len() == MAX_MESSAGES || self.used + len > CAPACITY {
            return Sent::Busy;
        }
        fill(&mut self.payloads[self.used..][..len]);
        self.used += len;
        self.messages.push((header, len));
        // The lane's lock orders this against a sleeper's last look.
        self.host.own_doorbell().ring();
        Sent::Done
    }

    #[inline(always)]
    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let any = !self.messages.is_empty();
        if any {
            self.drain(sink);
        }
        any
    }
}

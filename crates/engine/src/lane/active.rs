//! Active messages: those that need no receive, and go to the [`Listener`](super::Listener) of their context.
//!
//! They may have any length, and keep their order for each pair of processes. A poll only gathers them. Listeners run
//! after it, with the whole lane at hand, so they can answer at once and start transfers. An idle one costs nothing.

use rankwire_datatype::copy::copy;
use rankwire_transport::Sent;

use super::transports::Connection;
use super::wire::Packet;
use super::{Core, Lane};
use crate::{ContextId, PeerId};

/// Whole messages that no listener has heard yet.
#[derive(Default)]
pub struct Gathered {
    /// The context, the word and the length of each.
    messages: Vec<(u64, u64, usize)>,
    bytes: Vec<u8>,
}

impl Gathered {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// Removes them all, and lends each to `hear`, oldest first.
    #[inline(always)]
    pub fn drain(&mut self, mut hear: impl FnMut(u64, u64, &[u8])) {
        let mut rest = &self.bytes[..];
        for (context, word, len) in self.messages.drain(..) {
            hear(context, word, rest.split_off(..len).expect("each message has its bytes"));
        }
        self.bytes.clear();
    }
}

/// A message that waits for room, or is too long for one packet.
pub struct Queued {
    context: u64,
    word: u64,
    bytes: Vec<u8>,
    sent: usize,
}

impl Core {
    #[inline]
    pub(super) fn on_active(&mut self, route: u32, context: u64, word: u64, last: bool, payload: &[u8]) {
        let earlier = &mut self.routes[route].active_pieces;
        if !last {
            return earlier.extend_from_slice(payload);
        }
        self.gathered.messages.push((context, word, earlier.len() + payload.len()));
        if !earlier.is_empty() {
            self.gathered.bytes.append(&mut std::mem::take(earlier));
        }
        self.gathered.bytes.extend_from_slice(payload);
    }
}

impl Lane {
    /// Sends a message, or queues a copy of it.
    pub fn send_active(&mut self, to: PeerId, context: ContextId, word: u64, bytes: &[u8]) {
        let number = self.core.routes.number(to);
        let route = &self.core.routes[number];
        let connection = route.connection.filter(|open| route.actives.is_empty() && bytes.len() <= open.max_payload);
        let header = Packet::Active { context: context.bits(), word, last: true }.encode();
        let sent = connection.map(|open| self.transports.send(open.via, header, bytes.len(), |room| copy(room, bytes)));
        if sent != Some(Sent::Done) {
            self.queue_active(number, Queued { context: context.bits(), word, bytes: bytes.to_vec(), sent: 0 });
        }
    }

    #[inline(never)]
    fn queue_active(&mut self, number: u32, message: Queued) {
        self.core.schedule(number).actives.push_back(message);
        self.flush();
    }

    /// Whether a message to the peer has yet to reach its transport.
    pub fn has_queued_actives(&mut self, to: PeerId) -> bool {
        let number = self.core.routes.number(to);
        !self.core.routes[number].actives.is_empty()
    }

    /// Sends the next packet of a route's queued messages. `None` if there are none.
    pub(super) fn send_queued_active(&mut self, number: u32, connection: Connection) -> Option<Sent> {
        let queue = &mut self.core.routes[number].actives;
        let Queued { context, word, bytes, sent } = queue.front_mut()?;
        let piece = &bytes[*sent..bytes.len().min(*sent + connection.max_payload)];
        let last = *sent + piece.len() == bytes.len();
        let header = Packet::Active { context: *context, word: *word, last }.encode();
        let outcome = self.transports.send(connection.via, header, piece.len(), |room| copy(room, piece));
        match outcome {
            Sent::Busy => {}
            _ if last => {
                queue.pop_front();
                if queue.is_empty() {
                    self.core.wake_sleepers();
                }
            }
            _ => *sent += piece.len(),
        }
        Some(outcome)
    }
}

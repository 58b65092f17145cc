//! Active messages: those that need no receive, and go to the [`Listener`] of their context.
//!
//! They may have any length, and keep their order for each pair of processes. A poll only gathers them. Listeners run
//! after it, with the whole lane at hand, so they can answer at once and start transfers. An idle one costs nothing.

use std::any::Any;

use rankwire_datatype::copy::copy;
use rankwire_transport::Sent;
use rustc_hash::FxHashMap;

use super::transports::Connection;
use super::wire::Packet;
use super::{Core, Lane};
use crate::{ContextId, PeerId};

/// What takes a context's active messages. It runs under the lane's lock, so it must not wait for another call.
pub trait Listener: Any + Send {
    fn hear(&mut self, lane: &mut Lane, word: u64, bytes: &[u8]);
}

/// A lane's listeners. The lane gives them up while one of them runs.
#[derive(Default)]
pub struct Listeners {
    by_context: FxHashMap<u64, Box<dyn Listener>>,
    /// Changes places with the lane's, which may fill again meanwhile.
    hearing: Gathered,
}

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
}

/// A message that waits for room, or is too long for one packet.
pub struct Queued {
    context: u64,
    word: u64,
    bytes: Vec<u8>,
    sent: usize,
}

impl Core {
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
    /// Sets or removes a context's listener. Messages that find none are dropped.
    pub fn set_listener(&mut self, context: ContextId, listener: Option<Box<dyn Listener>>) {
        let all = &mut self.listeners.as_mut().expect("no listener is running").by_context;
        match listener {
            Some(listener) => all.insert(context.bits(), listener),
            None => all.remove(&context.bits()),
        };
    }

    /// Lends a context's listener, if it has one of that type, together with the lane.
    #[inline(always)]
    pub fn with_listener<L: Listener, R>(
        &mut self,
        context: ContextId,
        action: impl FnOnce(&mut L, &mut Self) -> R,
    ) -> Option<R> {
        let mut listeners = self.listeners.take()?;
        let listener = listeners.by_context.get_mut(&context.bits());
        let listener = listener.and_then(|listener| (listener.as_mut() as &mut dyn Any).downcast_mut());
        let result = listener.map(|listener| action(listener, self));
        self.listeners = Some(listeners);
        result
    }

    /// Sends a message, or queues a copy of it.
    pub fn send_active(&mut self, to: PeerId, context: ContextId, word: u64, bytes: &[u8]) {
        let (number, context) = (self.core.routes.number(to), context.bits());
        let route = &mut self.core.routes[number];
        let connection = route.connect(&mut self.transports);
        let header = Packet::Active { context, word, last: true }.encode();
        let gone = route.actives.is_empty()
            && bytes.len() <= connection.max_payload
            && self.transports.send(connection.via, header, bytes.len(), |room| copy(room, bytes)) == Sent::Done;
        if !gone {
            self.core.schedule(number).actives.push_back(Queued { context, word, bytes: bytes.to_vec(), sent: 0 });
            self.flush();
        }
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
            Sent::Done if last => drop(queue.pop_front()),
            Sent::Done => *sent += piece.len(),
            Sent::Busy => {}
        }
        Some(outcome)
    }

    /// Hands what has been gathered to the listeners, and says whether there was anything.
    pub(super) fn tell_listeners(&mut self) -> bool {
        let Some(mut listeners) = self.listeners.take_if(|_| !self.core.gathered.is_empty()) else { return false };
        let Listeners { by_context, hearing } = &mut *listeners;
        std::mem::swap(hearing, &mut self.core.gathered);
        let mut rest = &hearing.bytes[..];
        for (context, word, len) in hearing.messages.drain(..) {
            let bytes;
            (bytes, rest) = rest.split_at(len);
            if let Some(listener) = by_context.get_mut(&context) {
                listener.hear(self, word, bytes);
            }
        }
        hearing.bytes.clear();
        self.listeners = Some(listeners);
        self.core.wake_sleepers();
        true
    }
}

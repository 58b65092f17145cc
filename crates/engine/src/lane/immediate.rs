//! Sends that need no request, because the transport takes the whole message at once.

use rankwire_datatype::Buffer;
use rankwire_transport::Sent;

use super::outgoing::{ENVELOPE_BYTES, POLL_EVERY, eager_protocol, is_time_to_poll};
use super::wire::Packet;
use super::{Envelope, Lane, SHORT};
use crate::PeerId;
use crate::counters::Protocol;
use crate::matching::Key;

impl Lane {
    /// Sends a message with no request, if it is an eager one and nothing stands in its way.
    #[inline(never)]
    pub fn send_at_once(&mut self, buffer: &Buffer, to: PeerId, key: Key, signature: u32) -> bool {
        let len = buffer.len();
        let Some((route, connection)) = self.core.routes.open_for(to, len) else {
            return self.send_in_pieces(buffer, Envelope { to, key, signature });
        };
        self.core.unpolled += len + ENVELOPE_BYTES;
        let header = Packet::Whole { key, signature }.encode();
        let sent = self.core.unpolled < POLL_EVERY
            && (len > SHORT || !is_time_to_poll(&route.sent[Protocol::Inline as usize]))
            && self.transports.send_part(connection.via, header, buffer, 0..len, None) == Sent::Done;
        if sent {
            route.sent[eager_protocol(len) as usize].add(len);
        }
        sent
    }

    /// The case of several packets, where the transport has room for them all.
    #[inline(never)]
    fn send_in_pieces(&mut self, buffer: &Buffer, Envelope { to, key, signature }: Envelope) -> bool {
        let len = buffer.len();
        let Some((_, connection)) = self.core.routes.open_for(to, 0) else { return false };
        let piece = self.core.next_piece(connection, buffer);
        if len > self.core.policy.eager_limit
            || self.core.unpolled + len >= POLL_EVERY
            || buffer.is_foreign()
            || !self.transports.has_room(connection.via, len, piece)
        {
            return false;
        }
        let first = Packet::First { key, signature, size: len as u32 };
        let mut packet = if len <= piece { Packet::Whole { key, signature } } else { first };
        for start in (0..len).step_by(piece) {
            let part = start..len.min(start + piece);
            let sent = self.transports.send_part(connection.via, packet.encode(), buffer, part, None);
            assert!(sent == Sent::Done, "the transport had room");
            packet = Packet::Next;
        }
        self.core.unpolled += len;
        let number = self.core.routes.number(to);
        self.core.routes[number].sent[Protocol::Eager as usize].add(len);
        true
    }

    /// The commonest case: up to [`SHORT`] bytes through shared memory. The key is made once it is needed.
    #[inline(always)]
    pub fn send_short(&mut self, to: PeerId, key: impl FnOnce() -> Key, bytes: &[u8]) -> Option<()> {
        let (route, link) = self.core.routes.find_short(to)?;
        let tally = &mut route.sent[Protocol::Inline as usize];
        let header = || Packet::Whole { key: key(), signature: 0 }.encode();
        if is_time_to_poll(tally) || self.transports.send_short(link, header, bytes) == Sent::Busy {
            return None;
        }
        tally.add(bytes.len());
        Some(())
    }
}

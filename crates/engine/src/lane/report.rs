//! A lane's share of the [counters](crate::Counter).

use rankwire_transport::DeviceKind;

use super::Core;
use super::routes::Ordered;
use crate::counters::{LaneFact, Protocol, Tally};

impl Core {
    pub fn report(&self, fact: LaneFact) -> u64 {
        match fact {
            LaneFact::Messages(device, protocol) => self.tallies(device, protocol).map(|sent| sent.messages).sum(),
            LaneFact::Bytes(device, protocol) => self.tallies(device, protocol).map(|sent| sent.bytes).sum(),
            LaneFact::BytesPulled => self.bytes_pulled,
            LaneFact::SendsDelayed => self.sends_delayed,
            LaneFact::PostedReceives => self.posted.len() as u64,
            LaneFact::UnexpectedMessages => self.unexpected.ids().count() as u64,
            LaneFact::UnexpectedBytes => self.held_bytes as u64,
            LaneFact::QueuedSends => {
                let queued = self.routes.iter().flat_map(|route| &route.ordered);
                queued.filter(|item| matches!(item, Ordered::Send(_))).count() as u64
            }
        }
    }

    fn tallies(&self, device: DeviceKind, protocol: Protocol) -> impl Iterator<Item = Tally> {
        let routes = self.routes.iter().filter(move |route| route.connection.is_some_and(|way| way.device == device));
        routes.map(move |route| route.sent[protocol as usize])
    }
}

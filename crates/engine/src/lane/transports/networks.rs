//! A lane's networks, each added when the process first needs it.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use rankwire_transport::network::{Abilities, Network, NetworkTransport};
use rankwire_transport::socket::Appointment;
use rankwire_transport::{Flow, Header, Link, Peer, Sent, Sink, Transport};

use super::Transports;
use super::connection::{Kind, Via};
use crate::PeerId;
use crate::network::{Directory, Letter, Whereabouts};

/// One of a lane's networks.
pub struct Attached {
    pub network: Network,
    pub abilities: Abilities,
    pub name: &'static str,
    /// How many messages it has accepted and delivered. The proof of a deadlock depends on both being exact.
    pub sent: u64,
    pub received: u64,
    /// The watcher's latest appointment with its descriptor.
    appointment: Option<Appointment>,
}

impl Attached {
    /// Takes note of the network's answer to a send.
    #[inline(always)]
    pub fn count(&mut self, answer: Sent) {
        self.sent += u64::from(answer != Sent::Busy);
    }

    /// Polls the network, and counts what it delivers.
    #[inline(always)]
    pub fn poll(&mut self, sink: &mut impl Sink) -> bool {
        self.network.poll(&mut Counting { sink, count: &mut self.received })
    }
}

impl Transports {
    /// Adds a network that finds its peers by itself.
    pub fn attach(&mut self, name: &'static str, network: Network) {
        self.networks.push(Attached {
            abilities: network.abilities(),
            network,
            name,
            sent: 0,
            received: 0,
            appointment: None,
        });
    }

    pub fn use_directory(&mut self, directory: Arc<Directory>) {
        self.directory = Some(directory);
    }

    /// Adds an endpoint of the directory's library.
    pub(in crate::lane) fn attach_library(&mut self, network: Network) {
        self.library = Some(self.networks.len() as u8);
        self.attach(self.directory().library().description().name, network);
    }

    /// The lane's endpoint of the network library, if it has one.
    pub fn library(&mut self) -> Option<&mut Network> {
        Some(&mut self.networks[usize::from(self.library?)].network)
    }

    pub(in crate::lane) fn directory(&self) -> &Directory {
        self.directory.as_ref().expect("the process uses a library")
    }

    /// Where a peer's endpoint of the library is, on this lane.
    pub(in crate::lane) fn locate(&self, peer: PeerId) -> Whereabouts {
        self.directory().locate(peer, self.lane)
    }

    /// The addresses that this lane has to send for the others.
    pub(in crate::lane) fn take_letters(&self) -> Vec<Letter> {
        self.directory.as_deref().filter(|_| self.lane == 0).map_or_else(Vec::new, Directory::take_letters)
    }

    /// Has the doorbell rung once a network's descriptor can be read. False if that cannot be arranged.
    pub(in crate::lane) fn ring_when_readable(&mut self, place: usize, source: Arc<OwnedFd>) -> bool {
        let Some(watcher) = self.directory().watcher() else { return false };
        let appointment = &mut self.networks[place].appointment;
        if let Some(earlier) = appointment.take() {
            watcher.cancel(earlier);
        }
        *appointment = watcher.when_readable(source, || ()).ok();
        appointment.is_some()
    }

    #[inline(always)]
    pub fn has_networks(&self) -> bool {
        !self.networks.is_empty()
    }

    /// The network on that way, for what only networks can do.
    pub fn network(&mut self, via: Via) -> Option<(&mut Network, Link)> {
        self.attached(via).map(|(attached, link)| (&mut attached.network, link))
    }

    /// The same, with what is known about it.
    pub fn attached(&mut self, via: Via) -> Option<(&mut Attached, Link)> {
        let Kind::Network(place) = via.kind else { return None };
        Some((&mut self.networks[usize::from(place)], via.link))
    }
}

/// Counts the messages that a network delivers.
struct Counting<'a, S> {
    sink: &'a mut S,
    count: &'a mut u64,
}

impl<S: Sink> Sink for Counting<'_, S> {
    #[inline(always)]
    fn deliver(&mut self, from: Peer, header: &Header, payload: &[u8]) -> Flow {
        *self.count += 1;
        self.sink.deliver(from, header, payload)
    }

    /// A message that comes in parts counts with its last.
    fn receive_in_place(
        &mut self,
        header: &Header,
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> usize,
    ) -> Option<usize> {
        self.sink.receive_in_place(header, len, fill).inspect(|&filled| *self.count += u64::from(filled == len))
    }
}

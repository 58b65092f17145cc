//! Which transports a lane opens, and which of them leads to each peer.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::sync::Arc;

use rankwire_bootstrap::Settings;
use rankwire_transport::network::{Library, NetworkTransport};
use rankwire_transport::shm::{Host, Shm};
use rankwire_transport::socket::{Tcp, Unix};
use rankwire_transport::{Capabilities, Description, Loopback, Transport};

use super::Transports;
use super::connection::{Connection, Kind, Via};
use super::networks::Attached;
use crate::network::Whereabouts;
use crate::{PeerId, Result, fail};

/// The transports that are built in.
pub fn describe() -> Vec<Description> {
    vec![Loopback::describe(), Shm::describe(), Unix::describe(), Tcp::describe()]
}

/// Whether the settings let the transport of that name be used.
pub fn is_allowed(settings: &Settings, name: &str) -> bool {
    settings.transports.is_empty() || settings.transports.iter().any(|own| own == name)
}

impl Transports {
    /// Opens those that the settings allow. `self` is always among them. `neighbours` are the host's ranks.
    pub fn open(settings: &Settings, host: &Host, neighbours: &Arc<[u32]>, lane: usize) -> Result<Self> {
        let names = [&["self", "shm", "unix", "tcp"], Library::NAMES].concat();
        if let Some(name) = settings.transports.iter().find(|name| !names.contains(&name.as_str())) {
            fail!(Other, "RANKWIRE_TRANSPORTS names \"{name}\", but the transports are {}", names.join(", "));
        }
        let shm = (is_allowed(settings, "shm") && host.ranks() > 1)
            .then(|| Shm::new(host.clone(), lane, neighbours.clone(), settings.single_copy));
        Ok(Self { shm, verbose: settings.verbose, ..Self::alone(PeerId(neighbours[host.rank() as usize]), host, lane) })
    }

    /// Whether any of them leads to the peer.
    pub fn reaches(&self, peer: PeerId) -> bool {
        self.best(peer).is_some()
    }

    /// Opens the best way to a peer. `None` while the choice needs an address that has yet to come.
    #[cold]
    pub fn connect(&mut self, peer: PeerId) -> Option<Connection> {
        let (kind, capabilities) = self.choose(peer)?;
        let via = Via { kind, link: self.link(kind, peer) };
        if self.verbose && peer != self.me {
            self.explain(peer, via);
        }
        Some(Connection {
            via,
            device: capabilities.kind,
            max_payload: capabilities.max_payload,
            get: capabilities.get,
            takes_cuda: self.attached(via).is_some_and(|(attached, _)| attached.abilities.takes_cuda),
        })
    }

    /// Both ends choose alike: shared memory, then a library that both have, then the cheapest of the rest.
    fn choose(&mut self, peer: PeerId) -> Option<(Kind, Capabilities)> {
        let best = self.best(peer);
        let is_local = matches!(best, Some((Kind::Own | Kind::Shm, _)));
        let Some(directory) = self.directory.as_deref().filter(|_| !is_local) else {
            return Some(best.expect("every known peer is reached"));
        };
        let (place, rank) = (self.library?, peer.0);
        let Attached { network, name, .. } = &mut self.networks[usize::from(place)];
        match directory.locate(peer, self.lane) {
            Whereabouts::Unknown => None,
            Whereabouts::At(address) => match network.introduce(rank, &address) {
                Ok(()) => Some((Kind::Network(place), network.capabilities())),
                Err(cause) => directory.fail(&format!("{name} cannot reach rank {rank}: {cause}")),
            },
            Whereabouts::Elsewhere(theirs) => best.or_else(|| {
                let ours = directory.library().fabric();
                directory.fail(&format!(
                    "no transport reaches rank {rank}, which has {theirs} while this rank has {name} on {ours}: \
                     add tcp to RANKWIRE_TRANSPORTS"
                ))
            }),
        }
    }

    fn explain(&self, peer: PeerId, via: Via) {
        let mut line = format!("rankwire: rank {} reaches rank {} by {}", self.me.0, peer.0, self.name(via));
        if matches!(via.kind, Kind::Network(place) if Some(place) == self.library) {
            line += &format!(" ({})", self.directory().library().description().device);
        }
        if self.lane != 0 {
            line += &format!(" on lane {}", self.lane);
        }
        // One write, so that ranks' lines do not mix. There is nobody to tell if it fails.
        let _ = io::stderr().write_all((line + "\n").as_bytes());
    }

    fn best(&self, PeerId(peer): PeerId) -> Option<(Kind, Capabilities)> {
        fn offer(kind: Kind, transport: Option<&impl Transport>, peer: u32) -> Option<(Kind, Capabilities)> {
            transport.filter(|transport| transport.reaches(peer)).map(|transport| (kind, transport.capabilities()))
        }
        let local = [offer(Kind::Own, Some(&self.own), peer), offer(Kind::Shm, self.shm.as_ref(), peer)];
        let networks = (0..).zip(&self.networks).map(|(at, one)| offer(Kind::Network(at), Some(&one.network), peer));
        let cost = |(kind, can): &(Kind, Capabilities)| {
            (matches!(kind, Kind::Network(_)), can.latency_ns, Reverse(can.megabytes_per_second))
        };
        local.into_iter().chain(networks).flatten().min_by_key(cost)
    }
}

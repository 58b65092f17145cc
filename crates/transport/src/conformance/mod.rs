//! Runs the cases of the modules below on each transport, and holds what they share.

mod libraries;
mod messages;
mod network;
mod remote;
mod shm;

use std::time::{Duration, Instant};

pub(crate) use self::libraries::library_ends;
use crate::network::{Abilities, NetworkTransport, Simulated};
use crate::ofi::tests::ofi_ends;
use crate::shm::{Host, Segment, Shm};
use crate::sim::{Network, Sim};
use crate::socket::tests::{Kind, socket_ends};
use crate::ucx::tests::ucx_ends;
use crate::{Fence, Flow, Header, Link, Loopback, Peer, Sent, Sink, Transport};

/// After this long, a message that was sent counts as lost.
const PATIENCE: Duration = Duration::from_secs(20);

/// Whether `attempt` succeeds in the end. A transport may need a thread of its own to run first.
pub(crate) fn eventually(mut attempt: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    std::iter::repeat_with(std::thread::yield_now).take_while(|()| start.elapsed() < PATIENCE).any(|()| attempt())
}

/// What a test needs of an optional component, or else a skip that says what is lacking.
pub(crate) fn available<T>(found: Result<T, String>) -> Option<T> {
    found.inspect_err(|lack| rankwire_test_support::skip(lack)).ok()
}

/// The endpoints, or else the test returns.
macro_rules! or_skip {
    ($ends:expr) => {
        match $ends {
            Some(ends) => ends,
            None => return,
        }
    };
}

#[derive(Default)]
pub(crate) struct Recorder {
    pub messages: Vec<(Peer, Header, Vec<u8>)>,
    /// Answers `Enough` to every so many messages.
    stop_every: Option<usize>,
}

impl Sink for Recorder {
    fn deliver(&mut self, from: Peer, header: &Header, payload: &[u8]) -> Flow {
        self.messages.push((from, *header, payload.to_vec()));
        if self.stop_every.is_some_and(|n| self.messages.len().is_multiple_of(n)) { Flow::Enough } else { Flow::More }
    }
}

pub(crate) fn pattern(number: u64, len: usize) -> Vec<u8> {
    (0..len as u64).map(|at| (number * 31 + at * 7 + at / 256) as u8).collect()
}

pub(crate) fn try_send(transport: &mut impl Transport, link: Link, number: u64, len: usize) -> bool {
    let mut filled = false;
    let sent = transport.send(link, [number, !number, u64::MAX], len, |bytes| {
        bytes.copy_from_slice(&pattern(number, len));
        filled = true;
    });
    assert_eq!(filled, sent == Sent::Done, "the payload is asked for exactly when the message is taken");
    filled
}

macro_rules! conforms {
    ($name:ident, $ends:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn keeps_each_senders_order_and_bytes() {
                messages::keeps_order_and_bytes($ends, None);
            }

            #[test]
            fn loses_nothing_when_the_sink_has_had_enough() {
                messages::keeps_order_and_bytes($ends, Some(3));
            }

            #[test]
            fn refuses_when_full_and_then_recovers() {
                messages::refuses_when_full_and_recovers($ends);
            }

            #[test]
            fn gets_only_the_right_bytes() {
                messages::gets_what_it_claims_to($ends);
            }
        }
    };
}

macro_rules! network_conforms {
    ($name:ident, $ends:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn sends_in_place_in_order_with_copies() {
                network::sends_in_place_in_order_with_copies($ends);
            }

            #[test]
            fn pulls_any_part_of_what_is_exposed() {
                network::pulls_any_part_of_what_is_exposed($ends);
            }
        }
    };
}

macro_rules! reaches_memory {
    ($name:ident, $ends:expr) => {
        mod $name {
            use super::*;

            #[test]
            fn writes_and_reads_any_length_at_any_offset() {
                remote::writes_and_reads($ends);
            }

            #[test]
            fn completes_a_flood_of_writes_with_one_flush() {
                remote::completes_a_flood($ends);
            }

            #[test]
            fn writes_constant_data_or_refuses_it_harmlessly() {
                remote::writes_or_refuses_constant_data($ends);
            }

            #[test]
            fn has_every_atomic_operation_in_each_width() {
                remote::has_every_atomic($ends);
            }

            #[test]
            fn gives_each_ticket_once_to_the_owner_and_its_peers() {
                remote::counts_atomically($ends);
            }
        }
    };
}

fn shm_ends(ranks: u32, single_copy: bool) -> Vec<Shm> {
    let segment = Segment::private(ranks, 2).unwrap();
    let host = |rank| Host::join(segment.clone(), rank, Fence::default());
    (0..ranks).map(|rank| Shm::new(host(rank), 1, (0..ranks).collect(), single_copy)).collect()
}

fn sim_ends(seed: u64) -> Vec<Sim> {
    let network = Network::hostile(vec![0; 5], seed);
    (0..5).map(|rank| network.endpoint(rank, 0)).collect()
}

fn simulated_cards() -> Vec<Simulated> {
    let card = |seed| sim_ends(3).into_iter().map(|sim| Simulated::new(sim, Some(seed))).collect::<Vec<_>>();
    let does_all = |ends: &Vec<Simulated>| {
        matches!(ends[0].abilities(), Abilities { posts: true, longest_pull: 1.., match_bits: 48, .. })
    };
    (0..).map(card).find(does_all).unwrap()
}

conforms!(own, vec![Loopback::new(0, Host::join(Segment::private(1, 0).unwrap(), 0, Fence::default()))]);
conforms!(shm_of_two, shm_ends(2, true));
conforms!(shm_of_many, shm_ends(300, false));
conforms!(unix, socket_ends(4, Kind::Unix));
conforms!(tcp, socket_ends(4, Kind::Tcp4));
conforms!(simulated, sim_ends(3));
network_conforms!(simulated_network, simulated_cards());
reaches_memory!(simulated_memory, sim_ends(4));
conforms!(ofi, or_skip!(ofi_ends(3, false)));
network_conforms!(ofi_network, or_skip!(ofi_ends(2, false)));
reaches_memory!(ofi_memory, or_skip!(ofi_ends(3, false)));
conforms!(ucx, or_skip!(ucx_ends(3)));
network_conforms!(ucx_network, or_skip!(ucx_ends(2)));
reaches_memory!(ucx_memory, or_skip!(ucx_ends(3)));

#[test]
fn simulated_cards_match_tags() {
    network::matches_tags(simulated_cards());
}

#[test]
fn ofi_matches_tags() {
    network::matches_tags(or_skip!(ofi_ends(2, true)));
}

#[test]
fn sockets_send_in_place_in_order_with_copies() {
    for kind in [Kind::Unix, Kind::Tcp4] {
        network::sends_in_place_in_order_with_copies(socket_ends(2, kind));
    }
}

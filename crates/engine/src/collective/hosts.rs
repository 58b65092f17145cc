//! Which ranks of a communicator share a host.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::team::{Scope, Team};
use super::tuning::{Algorithm, Family};
use crate::Comm;

pub(super) enum Placement {
    /// All ranks are on one host.
    Together,
    /// No two are.
    Apart,
    Grouped(Box<Hosts>),
}

/// The hosts of a communicator, in the order of their lowest ranks.
pub(super) struct Hosts {
    /// All ranks, host by host, each host's rising.
    ranks: Box<[u32]>,
    /// Where each host starts in `ranks`, and where the last one ends.
    starts: Box<[u32]>,
    /// Each host's lowest rank.
    leaders: Box<[u32]>,
    /// Each rank's host.
    host_of: Box<[u32]>,
    /// Whether the hosts are the nodes of one level of the reduction tree.
    are_subtrees: bool,
}

impl Placement {
    #[cold]
    fn of(comm: &Comm) -> Self {
        let mut numbers = FxHashMap::default();
        let number = |peer| {
            let next = numbers.len() as u32;
            *numbers.entry(comm.engine().host_of(peer)).or_insert(next)
        };
        let host_of: Box<[u32]> = comm.group().peers().map(number).collect();
        match numbers.len() {
            1 => Self::Together,
            hosts if hosts == host_of.len() => Self::Apart,
            _ => Self::Grouped(Box::new(Hosts::new(host_of))),
        }
    }
}

impl Hosts {
    fn new(host_of: Box<[u32]>) -> Self {
        let mut ranks: Box<[u32]> = (0..host_of.len() as u32).collect();
        ranks.sort_by_key(|&rank| host_of[rank as usize]);
        let hosts = ranks.chunk_by(|&left, &right| host_of[left as usize] == host_of[right as usize]);
        let (mut starts, mut leaders) = (vec![0], Vec::new());
        for host in hosts {
            starts.push(starts[leaders.len()] + host.len() as u32);
            leaders.push(host[0]);
        }
        let width = starts[1];
        let are_subtrees = width.is_power_of_two() && (0..).zip(&host_of).all(|(rank, &host)| host == rank / width);
        Self { ranks, starts: starts.into(), leaders: leaders.into(), host_of, are_subtrees }
    }

    /// All ranks, host by host.
    pub fn ranks(&self) -> &[u32] {
        &self.ranks
    }

    /// Where each host starts in [`ranks`](Self::ranks), and where the last one ends.
    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    /// Where the host of `rank` lies in [`ranks`](Self::ranks).
    pub fn span(&self, rank: u32) -> Range<usize> {
        let host = self.host_of(rank) as usize;
        self.starts[host] as usize..self.starts[host + 1] as usize
    }

    pub fn host_of(&self, rank: u32) -> u32 {
        self.host_of[rank as usize]
    }

    /// Whether reducing on each host and then across hosts evaluates the one tree.
    pub fn are_subtrees(&self) -> bool {
        self.are_subtrees
    }

    /// Divides the whole team into its two levels. `root` leads its host, and the lowest rank leads each other host.
    pub fn levels<'a>(&'a self, whole: &Team<'a>, root: u32) -> Levels<'a> {
        let neighbors = &self.ranks[self.span(whole.rank())];
        let mut host = whole.call.part(neighbors).expect("a rank is on its own host");
        host.scope = Scope::Host;
        let (mut leaders, root_host) = (Cow::from(&self.leaders[..]), self.host_of(root));
        if leaders[root_host as usize] != root {
            leaders.to_mut()[root_host as usize] = root;
        }
        let leader = neighbors.binary_search(&root).unwrap_or(0) as u32;
        Levels { host, leader, root_host, leaders }
    }
}

/// The teams of an algorithm that crosses the network once for each host.
pub(super) struct Levels<'a> {
    /// The ranks of this host.
    pub host: Team<'a>,
    /// Which of them talks to the other hosts.
    pub leader: u32,
    /// The root's rank among the leaders.
    pub root_host: u32,
    leaders: Cow<'a, [u32]>,
}

impl Levels<'_> {
    /// The team of leaders, if this rank is one.
    pub fn leaders(&self) -> Option<Team<'_>> {
        (self.host.rank() == self.leader).then(|| self.host.call.part(&self.leaders))?
    }
}

impl<'a> Team<'a> {
    /// The hosts, if this is a whole communicator that an algorithm should treat in two levels.
    #[inline]
    pub(super) fn hosts(&self, family: Family) -> Option<&'a Hosts> {
        match (self.scope, self.placement()) {
            (Scope::Whole, Placement::Grouped(hosts)) if !self.must_use_messages(family) => Some(hosts),
            _ => None,
        }
    }

    /// Whether these are all of the communicator's ranks on this host, in order, and no others.
    #[inline]
    pub(super) fn is_host(&self) -> bool {
        self.scope == Scope::Host || (self.scope == Scope::Whole && matches!(self.placement(), Placement::Together))
    }

    #[inline]
    pub(super) fn must_use_messages(&self, family: Family) -> bool {
        self.forced(family).is_some_and(Algorithm::uses_messages)
    }

    #[inline]
    fn placement(&self) -> &'a Placement {
        let comm = self.call.comm;
        comm.collectives.placement.get_or_init(|| Placement::of(comm))
    }
}

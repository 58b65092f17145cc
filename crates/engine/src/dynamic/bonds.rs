//! Which jobs are connected, and so must not end without each other.
//!
//! In a communicator that spans jobs, the first member of each job on each side is its *leader*, and has a *bond* with
//! the leaders of the other jobs. That is enough, because a job fails as one and finalizes as one:
//! - if a process ends while bound, its partner ends its own job;
//! - finalizing waits for every partner to finalize too;
//! - disconnecting cuts a bond if neither partner has another communicator that needs it. They tell each other, so
//!   both decide alike. Freeing a communicator cuts nothing.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::Poll;

use rankwire_datatype::Buffer;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::collective::Barrier;
use crate::fingerprint::fingerprint;
use crate::mutex::locked;
use crate::{Channel, Comm, ContextId, Engine, Group, Label, PeerId, Result};

/// The occasion for parting that no communicator has.
const FINALIZING: u32 = 1 << 30;

pub(super) type Bonds = FxHashMap<PeerId, Bond>;

#[derive(Default)]
pub(super) struct Bond {
    holds: bool,
    /// The communicators that have not been disconnected. Some may have been freed.
    comms: Vec<Weak<Comm>>,
    /// How many there have ever been, which shows a parting that another thread has made a new one meanwhile.
    renewals: u64,
    /// How many partings are under way. The partner may end as soon as it has finished its side of one.
    partings: u32,
    partner_has_ended: bool,
}

impl Engine {
    /// Takes note of a new communicator.
    pub(crate) fn bind(self: &Arc<Self>, comm: &Arc<Comm>) {
        let Some(board) = self.switchboard() else { return };
        for partner in comm.partners() {
            let renewals = self.with_bond(partner, |bond| {
                bond.comms.retain(|comm| comm.strong_count() > 0);
                bond.comms.push(Arc::downgrade(comm));
                (bond.holds, bond.renewals) = (true, bond.renewals + 1);
                bond.renewals
            });
            if renewals == 1 {
                let engine = Arc::downgrade(self);
                board.when_gone(partner.0, move || {
                    if let Some(engine) = engine.upgrade() {
                        engine.with_bond(partner, |bond| bond.partner_has_ended = true);
                    }
                });
            }
        }
    }

    /// Waits until every partner does the same.
    pub(crate) fn part_from_all(self: &Arc<Self>) -> Result<()> {
        let mut partners = Vec::new();
        for (&partner, bond) in locked(&self.dynamic.bonds).iter_mut().filter(|(_, bond)| bond.holds) {
            bond.comms.clear();
            partners.push(partner);
        }
        self.part(&partners, FINALIZING)
    }

    /// The ids of the jobs to which this process has a bond.
    pub(crate) fn connected_jobs(&self) -> Vec<u64> {
        let bonds = locked(&self.dynamic.bonds);
        bonds.iter().filter(|(_, bond)| bond.holds).map(|(&partner, _)| self.process(partner).job).collect()
    }

    /// Every change to a bond goes through here, so that a broken one ends the job at once.
    fn with_bond<T>(&self, partner: PeerId, act: impl FnOnce(&mut Bond) -> T) -> T {
        let mut bonds = locked(&self.dynamic.bonds);
        let bond = bonds.entry(partner).or_default();
        let value = act(bond);
        if let Some(job) = self.job().filter(|_| bond.holds && bond.partner_has_ended && bond.partings == 0) {
            job.abandon(self.process(partner).to_string());
        }
        value
    }

    /// Tells each partner whether this process still needs it, and hears the same.
    fn part(self: &Arc<Self>, partners: &[PeerId], occasion: u32) -> Result<()> {
        let lines: Vec<_> = partners.iter().map(|&partner| self.line_to(partner)).collect();
        let mut told = Vec::new();
        for (&partner, line) in partners.iter().zip(&lines) {
            let (is_needed, renewals) = self.with_bond(partner, |bond| {
                bond.partings += 1;
                (bond.comms.iter().any(|comm| comm.strong_count() > 0), bond.renewals)
            });
            let send = line.internal_send(Buffer::empty(), partner, label(occasion, is_needed));
            told.push((partner, line, send, is_needed, renewals));
        }
        for (partner, line, send, is_needed, renewals) in told {
            let mut answer = line.internal_recv(Buffer::empty(), label(occasion, false));
            let needs_us = line.block_on(poll_fn(|context| match Pin::new(&mut answer).poll(context) {
                Poll::Pending if self.with_bond(partner, |bond| bond.partner_has_ended) => Poll::Ready(Ok(false)),
                answer => answer.map_ok(|arrival| arrival.signature != 0),
            }))?;
            line.block_on(send)?;
            self.with_bond(partner, |bond| {
                bond.holds &= is_needed || needs_us || bond.renewals != renewals;
                bond.partings -= 1;
            });
        }
        Ok(())
    }

    /// A context that only this process and `other` use, in a communicator that binds nobody.
    fn line_to(self: &Arc<Self>, other: PeerId) -> Arc<Comm> {
        let mut ends = [self.me(), other].map(|end| self.process(end));
        ends.sort_unstable();
        Comm::new(self, ContextId::named(fingerprint(ends)), Group::range(self.me(), 1), None, None)
    }
}

impl Comm {
    /// `MPI_Comm_disconnect`: finishes all that is under way here, and lets the members' jobs end without each other.
    pub fn disconnect(&self) -> Result<()> {
        let (engine, context) = (self.engine(), self.context());
        engine.wait_until(|| !engine.lane(context.lane()).core.requests.any_transfer_in(context));
        self.run(Barrier)?;
        if !self.spans_jobs() {
            return Ok(());
        }
        let (partners, occasion) = (self.partners(), (context.bits() % u64::from(FINALIZING - 1)) as u32);
        for &partner in &partners {
            engine.with_bond(partner, |bond| bond.comms.retain(|comm| !std::ptr::eq(comm.as_ptr(), self)));
        }
        engine.part(&partners, occasion)?;
        self.release_own_job(label(occasion, false))
    }

    /// Holds the other members back until their leader has parted, so that whatever they do next harms no other job.
    fn release_own_job(&self, label: Label) -> Result<()> {
        let engine = self.engine();
        let mut own = self.group().peers().filter(|&peer| !engine.peers.is_foreign(peer));
        if let Some(leader) = own.next().filter(|&leader| leader != engine.me()) {
            let line = engine.line_to(leader);
            return line.block_on(line.internal_recv(Buffer::empty(), label)).map(drop);
        }
        own.try_for_each(|member| {
            let line = engine.line_to(member);
            line.block_on(line.internal_send(Buffer::empty(), member, label)).map(drop)
        })
    }

    fn spans_jobs(&self) -> bool {
        self.sides().flat_map(Group::peers).any(|peer| self.engine().peers.is_foreign(peer))
    }

    /// The leaders of the other jobs, if this process is one itself.
    fn partners(&self) -> Vec<PeerId> {
        let (engine, peers) = (self.engine(), &self.engine().peers);
        if self.group().peers().find(|&peer| !peers.is_foreign(peer)) != Some(engine.me()) {
            return Vec::new();
        }
        let leaders = |side: &Group| {
            let mut jobs = FxHashSet::default();
            let is_leader = |&peer: &PeerId| peers.is_foreign(peer) && jobs.insert(peers.process(peer).job);
            side.peers().filter(is_leader).collect::<Vec<_>>()
        };
        self.sides().flat_map(leaders).collect()
    }
}

fn label(occasion: u32, is_needed: bool) -> Label {
    Label { channel: Channel::Tagged, source: 0, tag: occasion, signature: is_needed.into() }
}

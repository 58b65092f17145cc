//! The ranks that an algorithm runs on, and messages among them.

use rankwire_datatype::Buffer;

use super::memory::{Lent, Writable};
use super::message::{Expected, Message};
use super::tuning::{Algorithm, Family};
use super::{Call, Kind, Signature};
use crate::{Channel, Label, PeerId, Result};

/// Marks the source of a message of `MPI_Intercomm_create`. No rank has this bit.
const BETWEEN_LEADERS: u32 = 1 << 30;

/// Some of a communicator's ranks, numbered from 0, at work on one call.
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    pub(super) call: &'a Call<'a>,
    /// The communicator's rank for each member. Empty when the team has all ranks, in order.
    members: &'a [u32],
    size: u32,
    rank: u32,
    /// Which of `members` is the team's rank 0.
    first: u32,
    pub(super) scope: Scope,
    /// A tag of the program's, which replaces the call's.
    tag: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// The whole of the communicator's (local) group.
    Whole,
    /// Its ranks on this host.
    Host,
    /// Any other part or order of it.
    Part,
    /// The other side of an intercommunicator. The caller is no member.
    Remote,
}

impl Call<'_> {
    /// The communicator's ranks; on an intercommunicator, those of this side.
    #[inline]
    pub fn team(&self) -> Team<'_> {
        let (size, rank) = (self.comm.size(), self.comm.rank());
        Team { call: self, members: &[], size, rank, first: 0, scope: Scope::Whole, tag: None }
    }

    /// The other side, if this is an intercommunicator.
    #[inline]
    pub fn remote(&self) -> Option<Team<'_>> {
        let size = self.comm.remote_group()?.size();
        Some(Team { size, scope: Scope::Remote, ..self.team() })
    }

    /// The ranks that the program's arguments count and name: the other side if there is one.
    pub fn partners(&self) -> Team<'_> {
        self.remote().unwrap_or_else(|| self.team())
    }

    /// The given ranks of the communicator, if the caller is among them.
    pub fn part<'a>(&'a self, members: &'a [u32]) -> Option<Team<'a>> {
        let rank = members.iter().position(|&member| member == self.comm.rank())? as u32;
        Some(Team { members, size: members.len() as u32, rank, scope: Scope::Part, ..self.team() })
    }
}

impl<'a> Team<'a> {
    #[inline]
    pub fn size(&self) -> u32 {
        self.size
    }

    #[inline]
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The same ranks, with messages under the program's `tag`.
    pub fn tagged(self, tag: u32) -> Self {
        Self { tag: Some(tag), ..self }
    }

    /// The same ranks, at work on the call that [`Call::taking`] has made of theirs.
    pub(super) fn on(&self, call: &'a Call<'a>) -> Self {
        Self { call, ..*self }
    }

    /// The same ranks, renumbered so that `root` is rank 0.
    pub(super) fn starting_at(&self, root: u32) -> Self {
        let (rank, first) = ((self.rank + self.size - root) % self.size, (self.first + root) % self.size);
        Self { rank, first, scope: Scope::Part, ..*self }
    }

    /// All members but the caller.
    pub(super) fn others(&self) -> impl Iterator<Item = u32> + use<> {
        let caller = (self.scope != Scope::Remote).then_some(self.rank);
        (0..self.size).filter(move |&rank| Some(rank) != caller)
    }

    /// The rank `distance` places up, wrapping around.
    pub(super) fn after(&self, distance: u32) -> u32 {
        (self.rank + distance) % self.size
    }

    /// The rank `distance` places down, wrapping around. The distance is at most the team's size.
    pub(super) fn before(&self, distance: u32) -> u32 {
        (self.rank + self.size - distance) % self.size
    }

    #[inline]
    pub(super) fn forced(&self, family: Family) -> Option<Algorithm> {
        self.call.comm.engine().tuning.forced(family)
    }

    /// The communicator's rank for the team's `rank`.
    pub(super) fn member(&self, rank: u32) -> u32 {
        let index = if rank < self.size - self.first { rank + self.first } else { rank + self.first - self.size };
        self.members.get(index as usize).copied().unwrap_or(index)
    }

    pub(super) fn peer(&self, rank: u32) -> PeerId {
        let remote = self.call.comm.remote_group().filter(|_| self.scope == Scope::Remote);
        remote.unwrap_or(self.call.comm.group()).peer(self.member(rank))
    }

    /// Starts to send. Messages from one rank to another arrive in order.
    pub fn send<'b>(&self, to: u32, data: impl Into<Lent<'b, Buffer>>) -> Message<'b>
    where
        'a: 'b,
    {
        let label = self.label(self.call.comm.rank());
        let transfer = self.call.comm.internal_send(data.into().into_inner(), self.peer(to), label);
        Message { transfer, expected: None }
    }

    /// Starts to receive a message that must fill `space` exactly.
    pub fn recv<'b>(&self, from: u32, space: impl Writable<'b>) -> Message<'b>
    where
        'a: 'b,
    {
        let (space, rank) = (space.into().into_inner(), self.member(from));
        let (signature, previous) = (self.call.entry.signature, self.previous());
        let expected = Some(Expected { rank, bytes: space.len(), signature, previous });
        Message { transfer: self.call.comm.internal_recv(space, self.label(rank)), expected }
    }

    /// Starts a send and a receive, and waits for both.
    pub fn exchange<'b, D: Into<Lent<'b, Buffer>>, S: Writable<'b>>(
        &self,
        (to, data): (u32, D),
        (from, space): (u32, S),
    ) -> impl Future<Output = Result<()>> + use<'a, 'b, D, S>
    where
        'a: 'b,
    {
        let (receiving, sending) = (self.recv(from, space), self.send(to, data));
        async {
            receiving.await?;
            sending.await
        }
    }

    /// Messages name their sender by its rank in the communicator, so that the teams of one call cannot mix them up.
    fn label(&self, source: u32) -> Label {
        let entry = self.call.entry;
        let is_one_side = self.scope != Scope::Remote && self.call.comm.remote_group().is_some();
        let (channel, source, tag) = match self.tag {
            // The two calls that take a tag may use the same one at the same time.
            Some(tag) if entry.signature.as_called() == Signature::of(Kind::IntercommCreate) => {
                (Channel::Tagged, source | BETWEEN_LEADERS, tag)
            }
            Some(tag) => (Channel::Tagged, source, tag),
            None if is_one_side => (Channel::Local, source, entry.tag),
            None => (Channel::Collective, source, entry.tag),
        };
        Label { channel, source, tag, signature: entry.signature.after(self.previous()) }
    }

    /// The call before, as all of the team saw it. Those who meet by a tag have no past in common.
    fn previous(&self) -> Signature {
        if self.tag.is_some() { self.call.entry.signature } else { self.call.entry.previous }
    }
}

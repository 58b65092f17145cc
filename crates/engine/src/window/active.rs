//! Active-target synchronisation: fences, and post, start, complete and wait.

use std::sync::MutexGuard;

use rankwire_transport::Completion;

use super::Window;
use super::epoch::{Access, Epoch};
use super::messages::Signal;
use crate::mutex::locked;
use crate::{Group, Result, fail};

/// The other sides of this process's open epochs.
#[derive(Default)]
pub struct Groups {
    /// The ranks that it has started on.
    targets: Vec<u32>,
    /// How many origins it has posted for.
    origins: Option<u32>,
}

impl Groups {
    pub fn check_not_posted(&self) -> Result<()> {
        if self.origins.is_some() {
            fail!(RmaSync, "MPI_Win_post has opened an epoch: call MPI_Win_wait first");
        }
        Ok(())
    }
}

impl Window {
    /// Completes the operations of all members, and opens the next epoch unless this fence is the `last`.
    pub fn fence(&self, last: bool) -> Result<()> {
        self.check_idle()?;
        self.epoch.set(if last { Epoch::Closed } else { Epoch::Fenced });
        self.comm.block_on(self.settle())
    }

    /// Opens this process's memory to a group.
    pub fn post(&self, origins: &Group) -> Result<()> {
        let (origins, mut groups) = (self.ranks_of(origins)?, self.groups());
        groups.check_not_posted()?;
        groups.origins = Some(origins.len() as u32);
        drop(groups);
        origins.iter().for_each(|&rank| self.signal(rank, Signal::Posted));
        self.wait_until_sent(&origins);
        Ok(())
    }

    /// Opens an epoch on a group, and returns once all of it has posted.
    pub fn start(&self, targets: &Group) -> Result<()> {
        let targets = self.ranks_of(targets)?;
        self.check_no_access()?;
        self.epoch.set(Epoch::Started);
        for &rank in &targets {
            self.wait_for(|| self.with_port(|port, _| port.take_post(rank)).then_some(()));
            self.targets[rank as usize].access.set(Access::Started);
        }
        self.groups().targets = targets;
        Ok(())
    }

    /// Ends the epoch of [`start`](Self::start). The targets are told after the last operation, and need not answer.
    pub fn complete(&self) -> Result<()> {
        if !self.epoch.change(Epoch::Started, Epoch::Closed) {
            fail!(RmaSync, "there is no epoch to complete: MPI_Win_start has not been called");
        }
        let targets = std::mem::take(&mut self.groups().targets);
        // What a card carries could be overtaken by a message.
        self.card.iter().for_each(|card| _ = card.complete(targets.iter().copied(), Completion::Remote));
        for &rank in &targets {
            self.targets[rank as usize].access.set(Access::Closed);
            self.dispatch(rank, Some(Signal::Completed));
        }
        let outcome = self.complete_locally(&targets);
        self.wait_until_sent(&targets);
        outcome
    }

    /// Waits until every origin of [`post`](Self::post) has completed, and ends that epoch.
    pub fn wait(&self) -> Result<()> {
        let origins = self.origins()?;
        self.wait_for(|| self.try_end_exposure(origins));
        Ok(())
    }

    /// As [`wait`](Self::wait), but says whether they have instead of waiting.
    pub fn test(&self) -> Result<bool> {
        let origins = self.origins()?;
        Ok(self.comm.engine().test_on(self.comm.context().lane(), || self.try_end_exposure(origins)).is_some())
    }

    pub(super) fn groups(&self) -> MutexGuard<'_, Groups> {
        locked(&self.groups)
    }

    fn origins(&self) -> Result<u32> {
        let Some(origins) = self.groups().origins else {
            fail!(RmaSync, "there is no epoch to wait for: MPI_Win_post has not been called");
        };
        Ok(origins)
    }

    fn try_end_exposure(&self, origins: u32) -> Option<()> {
        self.with_port(|port, _| port.take_completions(origins)).then(|| self.groups().origins = None)
    }

    fn ranks_of(&self, group: &Group) -> Result<Vec<u32>> {
        let rank = |(index, peer)| match self.comm.group().rank_of(peer) {
            Some(rank) => Ok(rank),
            None => fail!(Group, "rank {index} of the group is not a member of the window"),
        };
        group.peers().enumerate().map(rank).collect()
    }
}

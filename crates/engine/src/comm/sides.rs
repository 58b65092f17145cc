//! A communicator's one group, or the two sides of an intercommunicator.

use crate::{Comm, Group, Result, Similarity, fail};

impl Comm {
    /// Whom the program's ranks name and its blocks are for: the remote group, if there is one.
    #[inline]
    pub fn targets(&self) -> &Group {
        &self.targets
    }

    /// `MPI_Comm_compare`.
    pub fn compare(&self, other: &Self) -> Similarity {
        if std::ptr::eq(self, other) {
            return Similarity::Identical;
        }
        let remote = match (self.remote_group(), other.remote_group()) {
            (None, None) => Similarity::Congruent,
            (Some(ours), Some(theirs)) => ours.compare(theirs).max(Similarity::Congruent),
            _ => Similarity::Unequal,
        };
        self.group().compare(other.group()).max(remote)
    }

    /// The local group, and then the remote one if there is one.
    pub(crate) fn sides(&self) -> impl Iterator<Item = &Group> {
        std::iter::once(self.group()).chain(self.remote_group())
    }

    /// Refuses an intercommunicator.
    pub(crate) fn check_intra(&self) -> Result<()> {
        if self.remote_group().is_some() {
            fail!(Comm, "this call needs an intracommunicator, but was given an intercommunicator");
        }
        Ok(())
    }
}

//! The root of a collective.

use super::Signature;
use crate::{Comm, Result, fail};

/// The rank where a collective's data starts or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// This rank of the communicator; on an intercommunicator, of the other side.
    Rank(u32),
    /// `MPI_ROOT`: the caller, on an intercommunicator.
    Here,
    /// `MPI_PROC_NULL`: another rank of the caller's side of an intercommunicator.
    Elsewhere,
}

impl Root {
    /// Whether this names the caller.
    #[inline]
    pub fn is_caller(self, comm: &Comm) -> bool {
        self == if comm.remote_group().is_some() { Self::Here } else { Self::Rank(comm.rank()) }
    }

    /// Checks the root, and adds it to `signature` unless the two sides of an intercommunicator name it differently.
    #[inline]
    pub(super) fn sign(self, comm: &Comm, signature: Signature) -> Result<Signature> {
        let last = comm.targets().size() - 1;
        match self {
            Self::Rank(root) if root > last => fail!(Root, "the root is {root}, but must be a rank from 0 to {last}"),
            _ if comm.remote_group().is_some() => Ok(signature),
            Self::Rank(root) => Ok(signature.with_root(root)),
            _ => fail!(Root, "only an intercommunicator takes MPI_ROOT or MPI_PROC_NULL: give a rank from 0 to {last}"),
        }
    }

    /// Checks that the caller may pass `MPI_IN_PLACE`, if it did.
    #[inline]
    pub(super) fn check_in_place(self, comm: &Comm, in_place: bool) -> Result<()> {
        if let Self::Rank(root) = self {
            check_in_place(comm, in_place)?;
            if in_place && root != comm.rank() {
                fail!(Buffer, "only the root, rank {root}, may pass MPI_IN_PLACE");
            }
        }
        Ok(())
    }
}

/// Checks that the communicator allows `MPI_IN_PLACE`, if the caller passed it.
#[inline]
pub(super) fn check_in_place(comm: &Comm, in_place: bool) -> Result<()> {
    if in_place && comm.remote_group().is_some() {
        fail!(Buffer, "MPI_IN_PLACE has no meaning on an intercommunicator: pass separate buffers");
    }
    Ok(())
}

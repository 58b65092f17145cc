//! The root hands a block to each rank.

pub(super) mod linear;
pub(super) mod tree;

use rankwire_datatype::Buffer;

use super::gather::{check, prefers_tree};
use super::memory::copy_block;
use super::tuning::Family;
use super::{Blocks, Call, Kind, Operation, Root, Signature, Way};
use crate::{Comm, Result};

/// `MPI_Scatter`: all blocks have one size.
pub struct Scatter {
    /// The root's blocks. Ignored elsewhere.
    pub send: Blocks,
    /// This rank's block. `None` at a root whose block stays in place, and on the root's side of an intercommunicator.
    pub recv: Option<Buffer>,
    /// Who hands out.
    pub root: Root,
}

/// `MPI_Scatterv`: only the root knows the size of each block.
pub struct Scatterv(pub Scatter);

impl Operation for Scatter {
    type Plan = ();
    type Output = ();

    fn check(&self, comm: &Comm) -> Result<(Signature, ())> {
        Ok((check(comm, Kind::Scatter, self.recv.as_ref(), &self.send, self.root)?, ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<()> {
        let (team, own) = (call.team(), self.recv.as_ref());
        let at_root = self.send.common_len().filter(|_| self.root.is_caller(call.comm));
        let len = at_root.or(own.map(Buffer::len)).unwrap_or(0);
        match self.root {
            Root::Rank(root) if call.remote().is_none() && prefers_tree(&team, Family::Scatter, len) => {
                tree::scatter(&team, &self.send, own, root, |_| len).await?;
                self.copy_own_block(call)
            }
            _ => self.linear(&call.taking(Way::Long)).await,
        }
    }
}

impl Operation for Scatterv {
    type Plan = ();
    type Output = ();

    fn check(&self, comm: &Comm) -> Result<(Signature, ())> {
        Ok((check(comm, Kind::Scatterv, self.0.recv.as_ref(), &self.0.send, self.0.root)?, ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<()> {
        self.0.linear(call).await
    }
}

impl Scatter {
    async fn linear(&self, call: &Call<'_>) -> Result<()> {
        if self.root.is_caller(call.comm) {
            linear::hand_out(&call.partners(), &self.send).await?;
        } else if let (Root::Rank(root), Some(recv)) = (self.root, &self.recv) {
            call.partners().recv(root, recv).await?;
        }
        self.copy_own_block(call)
    }

    /// Comes last, so that a root whose sizes disagree leaves nobody waiting.
    fn copy_own_block(&self, call: &Call<'_>) -> Result<()> {
        match (self.root, &self.recv) {
            (Root::Rank(root), Some(recv)) if self.root.is_caller(call.comm) => copy_block(recv, &self.send.get(root)),
            _ => Ok(()),
        }
    }
}

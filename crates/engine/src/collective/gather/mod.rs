//! The root collects a block from each rank.

pub(super) mod linear;
mod tree;

use rankwire_datatype::Buffer;

use super::memory::copy_block;
use super::tuning::{Algorithm, Family};
use super::{Blocks, Call, Kind, Operation, Root, Signature, Team, Way};
use crate::{Comm, Result, fail};

/// Up to this many ranks, the root has too few messages for a tree to save any time.
const FEW_RANKS: u32 = 8;
/// Above this block size, a tree's extra copies cost more than the messages that it spares the root.
const SMALL_BLOCK: usize = 1024;

/// `MPI_Gather`: all blocks have one size.
pub struct Gather {
    /// This rank's block. `None` at a root whose block is in place, and on the root's side of an intercommunicator.
    pub send: Option<Buffer>,
    /// Where the root puts the blocks. Ignored elsewhere.
    pub recv: Blocks,
    /// Who collects.
    pub root: Root,
}

/// `MPI_Gatherv`: only the root knows the size of each block.
pub struct Gatherv(pub Gather);

impl Operation for Gather {
    type Plan = ();
    type Output = ();

    fn check(&self, comm: &Comm) -> Result<(Signature, ())> {
        Ok((check(comm, Kind::Gather, self.send.as_ref(), &self.recv, self.root)?, ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<()> {
        let team = call.team();
        let len = self.send.as_ref().map(Buffer::len).or(self.recv.common_len()).unwrap_or(0);
        match self.root {
            Root::Rank(root) if call.remote().is_none() && prefers_tree(&team, Family::Gather, len) => {
                tree::gather(&team, self.send.as_ref(), &self.recv, root).await?;
                self.copy_own_block(call)
            }
            _ => self.linear(&call.taking(Way::Long)).await,
        }
    }
}

impl Operation for Gatherv {
    type Plan = ();
    type Output = ();

    fn check(&self, comm: &Comm) -> Result<(Signature, ())> {
        Ok((check(comm, Kind::Gatherv, self.0.send.as_ref(), &self.0.recv, self.0.root)?, ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<()> {
        self.0.linear(call).await
    }
}

impl Gather {
    async fn linear(&self, call: &Call<'_>) -> Result<()> {
        if self.root.is_caller(call.comm) {
            linear::collect(&call.partners(), &self.recv).await?;
        } else if let (Root::Rank(root), Some(send)) = (self.root, &self.send) {
            call.partners().send(root, send).await?;
        }
        self.copy_own_block(call)
    }

    /// Comes last, so that a root whose sizes disagree still takes the others' blocks off their hands.
    fn copy_own_block(&self, call: &Call<'_>) -> Result<()> {
        match (self.root, &self.send) {
            (Root::Rank(root), Some(send)) if self.root.is_caller(call.comm) => copy_block(&self.recv.get(root), send),
            _ => Ok(()),
        }
    }
}

/// Checks the arguments of a gather or a scatter: a rank's `own` block, and the root's `blocks`.
pub(super) fn check(comm: &Comm, kind: Kind, own: Option<&Buffer>, blocks: &Blocks, root: Root) -> Result<Signature> {
    let signature = root.sign(comm, Signature::of(kind))?;
    root.check_in_place(comm, own.is_none())?;
    if root.is_caller(comm) {
        blocks.check_count(comm.targets().size() as usize)?;
        if matches!(kind, Kind::Gather | Kind::Scatter) && blocks.common_len().is_none() {
            fail!(Arg, "{signature} takes repeating blocks: listed ones need the v form");
        }
    }
    Ok(signature)
}

/// A tree spares the root most of its messages, but moves the data several times: it suits many small blocks.
pub(super) fn prefers_tree(team: &Team<'_>, family: Family, block: usize) -> bool {
    team.forced(family).map_or(team.size() > FEW_RANKS && block <= SMALL_BLOCK, |forced| forced == Algorithm::Tree)
}

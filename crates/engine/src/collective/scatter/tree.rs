//! Blocks go down the binomial tree, where each rank keeps its own and passes on those of its subtrees.
//!
//! Any team whose ranks all know the size of every block. `⌈log n⌉` rounds; the root sends as many messages, and
//! holds `nm` extra bytes.

use rankwire_datatype::Buffer;

use crate::Result;
use crate::collective::memory::Scratch;
use crate::collective::pieces::bounds;
use crate::collective::{Blocks, Team, binomial};

/// Leaves the root's own block to the caller.
pub(in crate::collective) async fn scatter(
    team: &Team<'_>,
    send: &Blocks,
    recv: Option<&Buffer>,
    root: u32,
    len_of: impl Fn(u32) -> usize,
) -> Result<()> {
    let tree = team.starting_at(root);
    let (rank, size) = (tree.rank(), tree.size());
    let owners = binomial::subtree(rank, size).map(|other| team.after(other - rank));
    let bounds = bounds(owners.clone().map(len_of));
    let offset = |other: u32| bounds[(other - rank) as usize];

    let mut blocks = Scratch::new(bounds[bounds.len() - 1])?;
    match recv.zip(binomial::parent(rank)) {
        Some((own, parent)) => {
            tree.recv(parent, &mut blocks[..]).await?;
            own.unpack(0, &blocks[..own.len()]);
        }
        None => send.pack(owners, &mut blocks),
    }
    for child in binomial::children(rank, size).rev() {
        tree.send(child.start, &blocks[offset(child.start)..offset(child.end)]).await?;
    }
    Ok(())
}

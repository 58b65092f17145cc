//! Blocks go up the binomial tree, where each rank adds its own to those of its subtrees.
//!
//! Any team, with blocks of one size. `⌈log n⌉` rounds; the root receives as many messages, and holds `nm` extra bytes.

use rankwire_datatype::Buffer;

use crate::Result;
use crate::collective::memory::Scratch;
use crate::collective::{Blocks, Team, binomial};

/// Leaves the root's own block to the caller.
pub(super) async fn gather(team: &Team<'_>, send: Option<&Buffer>, recv: &Blocks, root: u32) -> Result<()> {
    let tree = team.starting_at(root);
    let (rank, size) = (tree.rank(), tree.size());
    let own = send.filter(|_| rank != 0);
    let len = own.map_or_else(|| recv.len_of(root), Buffer::len);
    let offset = |other: u32| (other - rank) as usize * len;

    let mut blocks = Scratch::new(offset(binomial::subtree(rank, size).end))?;
    for child in binomial::children(rank, size) {
        tree.recv(child.start, &mut blocks[offset(child.start)..offset(child.end)]).await?;
    }
    match own.zip(binomial::parent(rank)) {
        Some((own, parent)) => {
            own.pack(0, &mut blocks[..len]);
            tree.send(parent, &blocks[..]).await?;
        }
        None => recv.unpack((1..size).map(|distance| team.after(distance)), &blocks[len..]),
    }
    Ok(())
}

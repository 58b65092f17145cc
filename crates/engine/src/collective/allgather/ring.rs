//! In each round, a rank passes the block that it got last to the rank above it.
//!
//! Any team and any blocks. `n - 1` rounds; a rank sends `(n - 1) m` bytes, with no extra copy.

use crate::Result;
use crate::collective::{Blocks, Team};

pub(super) async fn allgather(team: &Team<'_>, blocks: &Blocks) -> Result<()> {
    for step in 0..team.size() - 1 {
        let (outgoing, incoming) = (blocks.get(team.before(step)), blocks.get(team.before(step + 1)));
        team.exchange((team.after(1), outgoing), (team.before(1), incoming)).await?;
    }
    Ok(())
}

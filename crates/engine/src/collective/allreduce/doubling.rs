//! Recursive doubling from distance 1: after round `k`, each rank holds the value of its subtree of `2^(k+1)` ranks.
//! Where the right half of a subtree is short, its ranks share the job of telling the left half.
//!
//! Any team. `⌈log n⌉` rounds; in each, a rank sends `m` bytes to [`fan_out`] ranks at most, one if `n` is a power of two.

use crate::Result;
use crate::collective::Team;
use crate::collective::binomial::distances;
use crate::collective::memory::Scratch;
use crate::collective::message::InFlight;
use crate::collective::reduction::{Operands, Side};

/// The most messages that a rank sends in one round.
pub(super) fn fan_out(size: u32) -> u32 {
    let short = distances(size).filter(|&width| size & width != 0 && !size.is_multiple_of(width));
    short.map(|width| width.div_ceil(size % width)).max().unwrap_or(1)
}

pub(super) async fn allreduce(team: &Team<'_>, operands: &mut Operands<'_>) -> Result<()> {
    let me = team.rank();
    let mut incoming = Scratch::new(operands.len())?;
    for width in distances(team.size()) {
        let left = me - me % (2 * width);
        let right = left + width..team.size().min(left + 2 * width);
        if right.is_empty() {
            continue;
        }
        let (from, to) = if me < right.start {
            let opposite = me + width;
            (right.start + (me - left) % right.len() as u32, opposite..right.end.min(opposite + 1))
        } else {
            (me - width, me - width..right.start)
        };
        let receiving = team.recv(from, &mut incoming[..]);
        let sends: InFlight = to.step_by(right.len()).map(|rank| team.send(rank, operands.value())).collect();
        receiving.await?;
        sends.finish().await?;
        operands.merge(0..incoming.len(), &incoming, Side::of(from, me));
    }
    Ok(())
}

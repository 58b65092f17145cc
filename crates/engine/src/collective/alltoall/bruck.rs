//! A block travels the distance to its rank one binary digit at a time: in round `k`, all blocks whose distance has
//! bit `k` move `2^k` ranks up, in one message.
//!
//! Any team, with blocks of one size. `⌈log n⌉` rounds; a rank sends about `nm/2` bytes in each, and holds `2nm` extra.

use crate::Result;
use crate::collective::binomial::distances;
use crate::collective::memory::Scratch;
use crate::collective::{Blocks, Team};

pub(super) async fn alltoall(team: &Team<'_>, send: &Blocks, recv: &Blocks, len: usize) -> Result<()> {
    let size = team.size();
    let total = size as usize * len;
    let (mut by_distance, mut outgoing, mut incoming) =
        (Scratch::new(total)?, Scratch::new(total / 2)?, Scratch::new(total / 2)?);
    send.pack((0..size).map(|distance| team.after(distance)), &mut by_distance);

    for distance in distances(size) {
        // The blocks with this bit lie in every second run of `distance` blocks.
        let run = (distance as usize * len).max(1);
        let mut moving = 0;
        for blocks in by_distance.chunks(run).skip(1).step_by(2) {
            outgoing[moving..][..blocks.len()].copy_from_slice(blocks);
            moving += blocks.len();
        }
        team.exchange((team.after(distance), &outgoing[..moving]), (team.before(distance), &mut incoming[..moving]))
            .await?;
        for (blocks, arrived) in by_distance.chunks_mut(run).skip(1).step_by(2).zip(incoming[..moving].chunks(run)) {
            blocks.copy_from_slice(arrived);
        }
    }
    recv.unpack((0..size).map(|distance| team.before(distance)), &by_distance);
    Ok(())
}

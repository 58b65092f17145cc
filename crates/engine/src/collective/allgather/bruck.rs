//! In round `k`, a rank gets all that the rank `2^k` above it has so far, which doubles its run of blocks.
//!
//! Any team and any blocks. `⌈log n⌉` rounds; a rank sends `(n - 1) m` bytes, and holds `nm` extra.

use crate::Result;
use crate::collective::binomial::distances;
use crate::collective::memory::Scratch;
use crate::collective::{Blocks, Team};

pub(in crate::collective) async fn allgather(team: &Team<'_>, blocks: &Blocks) -> Result<()> {
    let size = team.size();
    let len_of_first = |count: u32| match blocks.common_len() {
        Some(len) => count as usize * len,
        None => (0..count).map(|distance| blocks.len_of(team.after(distance))).sum(),
    };
    let mut run = Scratch::new(len_of_first(size))?;
    blocks.get(team.rank()).pack(0, &mut run[..len_of_first(1)]);
    for distance in distances(size) {
        let count = distance.min(size - distance);
        let (known, new) = run[..len_of_first(distance + count)].split_at_mut(len_of_first(distance));
        team.exchange((team.before(distance), &known[..len_of_first(count)]), (team.after(distance), new)).await?;
    }
    blocks.unpack((1..size).map(|distance| team.after(distance)), &run[len_of_first(1)..]);
    Ok(())
}

//! Each rank gets a share of the data down the binomial tree, and the shares then go round a ring.
//!
//! Any team, with the root as rank 0. `⌈log n⌉ + n - 1` rounds; no rank sends more than `2m` bytes.

use std::ops::Range;

use rankwire_datatype::Buffer;

use crate::Result;
use crate::collective::memory::Packed;
use crate::collective::pieces::share;
use crate::collective::{Team, binomial};

pub(super) async fn bcast(team: &Team<'_>, buffer: &Buffer) -> Result<()> {
    let (rank, size) = (team.rank(), team.size());
    let mut data = if rank == 0 { Packed::load(buffer.clone()) } else { Packed::blank(buffer.clone()) }?;
    let share = |rank| share(buffer.len(), 1, size, rank);
    let shares = |ranks: Range<u32>| share(ranks.start).start..share(ranks.end - 1).end;

    if let Some(parent) = binomial::parent(rank) {
        team.recv(parent, &mut data[shares(binomial::subtree(rank, size))]).await?;
    }
    for child in binomial::children(rank, size).rev() {
        team.send(child.start, &data[shares(child)]).await?;
    }

    // The root has everything and its buffer may be read-only, so the ring is open between the last rank and it.
    for step in 0..size - 1 {
        let (outgoing, incoming) = (share(team.before(step)), share(team.before(step + 1)));
        if rank == 0 {
            team.send(1, &data[outgoing]).await?;
        } else if rank + 1 == size {
            team.recv(rank - 1, &mut data[incoming]).await?;
        } else {
            let [outgoing, incoming] = data.get_disjoint_mut([outgoing, incoming]).expect("shares are disjoint");
            team.exchange((rank + 1, outgoing), (rank - 1, incoming)).await?;
        }
    }
    if rank != 0 {
        data.store();
    }
    Ok(())
}

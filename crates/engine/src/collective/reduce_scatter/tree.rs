//! Rank 0 gets the whole result, and scatters it down the binomial tree. On an intercommunicator, the two ranks 0 swap
//! their results first.
//!
//! Any team. A reduce, and `⌈log n⌉` more rounds.

use rankwire_datatype::Buffer;

use crate::Result;
use crate::collective::memory::Scratch;
use crate::collective::reduction::Operands;
use crate::collective::{Lent, Team, reduce, scatter};

pub(super) async fn reduce_scatter(
    team: &Team<'_>,
    mut operands: Operands<'_>,
    bounds: &[usize],
    recv: &Buffer,
) -> Result<()> {
    reduce::run(team, &mut operands, 0).await?;
    // From here on the input is not read, so `recv` may overlap it.
    let result = operands.for_bcast(team.rank() == 0);
    if team.rank() == 0 {
        if let Some(remote) = team.call.remote() {
            let mut theirs = Scratch::new(result.len())?;
            remote.exchange((0, &*result), (0, &mut theirs[..])).await?;
            result.copy_from_slice(&theirs);
        }
        recv.unpack(0, &result[..recv.len()]);
    }
    let len_of = |rank: u32| bounds[rank as usize + 1] - bounds[rank as usize];
    scatter::tree::scatter(team, &Lent::cut(result, if team.rank() == 0 { bounds } else { &[] }), Some(recv), 0, len_of)
        .await
}

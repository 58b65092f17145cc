//! [Recursive halving](crate::collective::reduce::halving), and then the same steps backwards to put the result together.
//!
//! Any team. At most `4 ⌈log n⌉` rounds; a rank sends at most `2m` bytes.

use crate::Result;
use crate::collective::Team;
use crate::collective::binomial::distances;
use crate::collective::reduce::halving::{Block, Halves, collect, spread};
use crate::collective::reduction::Operands;

pub(super) async fn allreduce(team: &Team<'_>, operands: &mut Operands<'_>) -> Result<()> {
    spread(team, operands).await?;
    let (me, size, halves) = (team.rank(), team.size(), Halves::of(operands));
    let (block, result) = (Block::of(me, size), operands.for_bcast(size == 1));
    if let Some(larger) = block.larger(size) {
        collect(team, result, halves, larger.covered_by(me, block), larger.size).await?;
    }
    if let Some(smaller) = block.smaller(size) {
        team.send(smaller.covering(me), &result[halves.part(me, block.size)]).await?;
    }
    for distance in distances(block.size).rev() {
        let other = me ^ distance;
        let parts = [halves.part(me, 2 * distance), halves.part(other, 2 * distance)];
        let [own, theirs] = result.get_disjoint_mut(parts).expect("halves are disjoint");
        team.exchange((other, own), (other, theirs)).await?;
    }
    Ok(())
}

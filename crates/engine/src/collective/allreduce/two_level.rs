//! The ranks form aligned groups of about `√n`. The first of each group combines its group's posts and posts the
//! value, and every rank combines those. With nothing to combine, this is a barrier.
//!
//! Needs a board, and a short vector. Two rounds; a rank reads at most about `2.2 √n` posts.

use rankwire_datatype::copy::copy;

use crate::Result;
use crate::collective::Team;
use crate::collective::board::{Board, Rounds};
use crate::collective::reduction::Operands;
use crate::collective::tuning::{Algorithm, Family};

/// The longest vector.
pub(super) const MAX_LEN: usize = 1024;

/// Whether reading every rank's post takes longer than a second wait, which is dear only on a crowded host.
#[inline]
pub(in crate::collective) fn is_chosen(team: &Team<'_>, board: &Board, family: Family) -> bool {
    team.forced(family).map_or(is_better(board), |forced| forced == Algorithm::TwoLevel)
}

/// Whether the second wait costs less than every rank reading every post.
#[inline]
pub(in crate::collective) fn is_better(board: &Board) -> bool {
    board.size() > 16 && !board.is_crowded
}

pub(super) async fn allreduce(team: &Team<'_>, board: &Board, operands: &mut Operands<'_>) -> Result<()> {
    let (rounds, reducer) = (board.rounds(team, 2), operands.reducer);
    let combine_group =
        |post: &mut [u8], count| reducer.evaluate(post, count, &|index| rounds.seen(0, team.rank() + index));
    meet(team, &rounds, operands.value(), combine_group).await?;
    let width = group_size(team);
    reducer.evaluate(operands.replace(), team.size().div_ceil(width), &|group| rounds.seen(1, group * width));
    Ok(())
}

pub(in crate::collective) async fn barrier(team: &Team<'_>, board: &Board) -> Result<()> {
    meet(team, &board.rounds(team, 2), &[], |_, _| {}).await
}

/// Returns when the first rank of every group has posted. `combine_group` is given the size of its group.
async fn meet(
    team: &Team<'_>,
    rounds: &Rounds<'_>,
    value: &[u8],
    combine_group: impl Fn(&mut [u8], u32),
) -> Result<()> {
    let (me, width) = (team.rank(), group_size(team));
    rounds.post(0, value.len(), |post| copy(post, value)).await;
    if me.is_multiple_of(width) {
        let count = width.min(team.size() - me);
        rounds.wait_for(0, me..me + count, value.len()).await?;
        rounds.post(1, value.len(), |post| combine_group(post, count)).await;
    }
    rounds.wait_for(1, (0..team.size()).step_by(width as usize), value.len()).await
}

/// A power of two, so that the groups are subtrees.
fn group_size(team: &Team<'_>) -> u32 {
    1 << team.size().ilog2().div_ceil(2)
}

//! Each rank posts, and reads all other posts.
//!
//! Needs a board. One round, in which a rank reads `n - 1` cache lines.

use crate::Result;
use crate::collective::Team;
use crate::collective::board::Board;

#[inline]
pub(super) async fn barrier(team: &Team<'_>, board: &Board) -> Result<()> {
    let rounds = board.rounds(team, 1);
    rounds.post(0, 0, |_| {}).await;
    rounds.wait_for(0, 0..team.size(), 0).await
}

//! In each round, a rank posts a piece of its block for every other rank, and takes its piece out of each other post.
//!
//! Needs a board, and blocks of one size. A rank writes and reads `(n - 1) m` bytes, and needs no memory for a pair
//! of ranks. It posts a piece before it overwrites it, so it can work in place.

use crate::Result;
use crate::collective::board::{Board, MAX_POST};
use crate::collective::memory::copy_block;
use crate::collective::pieces::Pieces;
use crate::collective::{Blocks, Team};

/// Pieces are whole cache lines, so that each line has one reader.
const LINE: usize = 64;

/// Whether a post has room for a line to each rank.
pub(super) fn fits(team: &Team<'_>) -> bool {
    team.size() as usize * LINE <= MAX_POST
}

pub(super) async fn alltoall(
    team: &Team<'_>,
    board: &Board,
    send: Option<&Blocks>,
    recv: &Blocks,
    len: usize,
) -> Result<()> {
    let (me, others) = (team.rank(), team.size() as usize - 1);
    let pieces = Pieces::new(len, board.exchange_piece_size().min(MAX_POST / others), LINE);
    let mut rounds = board.rounds(team, pieces.count);
    rounds.trade_if_pair();
    let mut posted = 0;
    for round in 0..pieces.count {
        while posted < pieces.count.min(round + 2) {
            let piece = pieces.get(posted);
            let fill = |post: &mut [u8]| {
                for (rank, part) in team.others().zip(post.chunks_mut(piece.len().max(1))) {
                    rounds.pack(&send.unwrap_or(recv).get(rank), piece.start, part);
                }
            };
            rounds.post(posted, others * piece.len(), fill).await;
            posted += 1;
        }
        // This fills the time until the others' first posts arrive.
        if let (0, Some(send)) = (round, send) {
            copy_block(&recv.get(me), &send.get(me))?;
        }
        let piece = pieces.get(round);
        for rank in team.others() {
            let post = rounds.read(round, rank, others * piece.len()).await?;
            let start = (me - u32::from(me > rank)) as usize * piece.len();
            recv.get(rank).unpack(piece.start, &post[start..start + piece.len()]);
        }
        rounds.finish(round);
    }
    Ok(())
}

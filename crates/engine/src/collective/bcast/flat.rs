//! The root posts the data piece by piece, and all others copy each piece out while it writes the next.
//!
//! Needs a board. The root writes `m` bytes once, and waits only when its panel is full.

use rankwire_datatype::Buffer;

use crate::Result;
use crate::collective::Team;
use crate::collective::board::Board;
use crate::collective::pieces::Pieces;

#[inline]
pub(super) async fn bcast(team: &Team<'_>, board: &Board, buffer: &Buffer, root: u32) -> Result<()> {
    let pieces = Pieces::new(buffer.len(), board.piece_size(), 1);
    let mut rounds = board.rounds(team, pieces.count);
    rounds.trade_if_pair();
    for round in 0..pieces.count {
        let piece = pieces.get(round);
        if team.rank() == root {
            rounds.post_part(round, buffer, piece).await;
        } else {
            buffer.unpack(piece.start, rounds.read(round, root, piece.len()).await?);
        }
        rounds.finish(round);
    }
    Ok(())
}

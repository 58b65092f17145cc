//! Ranks post their vectors piece by piece. Each evaluates the tree for its own slice of a piece, and posts that.
//!
//! Needs a board. Two waits for each piece; a rank reads `m` bytes, and `m` more if it wants the result.

use rankwire_datatype::copy::copy;

use crate::Result;
use crate::collective::Team;
use crate::collective::board::{Board, MAX_POST};
use crate::collective::pieces::{Pieces, share};
use crate::collective::reduction::Operands;
use crate::collective::short;
use crate::collective::tuning::{Algorithm, Family};

/// Whether the bytes that slices save a rank from reading outweigh the second wait.
#[inline]
pub(in crate::collective) fn is_chosen(
    team: &Team<'_>,
    board: &Board,
    family: Family,
    operands: &Operands<'_>,
) -> bool {
    let saved = operands.len().saturating_mul(team.size() as usize - 2);
    let wait = if board.is_crowded { 32 << 10 } else { 8 << 10 };
    team.forced(family).map_or(saved > wait && operands.len() > short::LONGEST, |forced| forced == Algorithm::Sliced)
}

/// Without a `root`, all ranks get the result.
pub(in crate::collective) async fn reduce(
    team: &Team<'_>,
    board: &Board,
    operands: &mut Operands<'_>,
    root: Option<u32>,
) -> Result<()> {
    let (size, reducer) = (team.size(), operands.reducer);
    let pieces = Pieces::new(operands.len(), MAX_POST, reducer.element_size());
    let mut rounds = board.rounds(team, 2 * pieces.count);
    rounds.post_copy(0, &operands.value()[pieces.get(0)]).await;

    for (index, piece) in pieces.iter().enumerate() {
        let (inputs, results) = (2 * index, 2 * index + 1);
        let slice_of = |rank| share(piece.len(), reducer.element_size(), size, rank);
        let own = slice_of(team.rank());
        rounds.wait_for(inputs, 0..size, piece.len()).await?;
        let evaluate = |post: &mut [u8]| reducer.evaluate(post, size, &|rank| &rounds.seen(inputs, rank)[own.clone()]);
        rounds.post(results, own.len(), evaluate).await;
        rounds.finish(inputs);

        if index + 1 < pieces.count {
            rounds.post_copy(results + 1, &operands.value()[pieces.get(index + 1)]).await;
        }
        if root.is_none_or(|root| root == team.rank()) {
            let result = operands.next_piece(piece.clone());
            for rank in (0..size).map(|distance| team.after(distance)) {
                let slice = &mut result[slice_of(rank)];
                copy(slice, rounds.read(results, rank, slice.len()).await?);
            }
        }
        rounds.finish(results);
    }
    operands.replace();
    Ok(())
}

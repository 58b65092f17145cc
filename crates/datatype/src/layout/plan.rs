//! How to move many copies of a record as fast as a loop written for it.
//!
//! Each short block is covered by moves of fixed widths. A pass applies up to four of those to every record, with the
//! widths as constants and the offsets in registers. Most records need one pass; others take several over a tile of
//! records that stays in the first-level cache.

use std::cmp::Reverse;

use super::Piece;
use super::movers::{self, MOVES, Movers, Moves};
use crate::copy::INLINE_LIMIT;

const WIDEST_MOVE: usize = 16;
const TILE_BYTES: usize = 4096;
/// Records may be far apart, each in cache lines and a page of its own.
const TILE_RECORDS: usize = 32;

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) passes: Box<[Pass]>,
    /// How many records each pass moves before the next one runs.
    pub(super) tile: usize,
}

#[derive(Debug)]
pub(super) struct Pass {
    pub(super) movers: &'static Movers,
    pub(super) packing: Moves,
    pub(super) unpacking: Moves,
}

struct Move {
    width: usize,
    user: isize,
    packed: isize,
}

impl Plan {
    pub(super) fn new(blocks: &[Piece]) -> Self {
        let (mut passes, mut moves, mut size) = (Vec::new(), Vec::new(), 0);
        for block in blocks {
            let at = |offset: usize, width| Move {
                width,
                user: block.displacement + offset as isize,
                packed: (size + offset) as isize,
            };
            if block.len > INLINE_LIMIT {
                passes.push(Pass::new(&movers::LONG, &[at(0, block.len)]));
            } else {
                moves.extend(cover(block.len).map(|(offset, width)| at(offset, width)));
            }
            size += block.len;
        }
        moves.sort_by_key(|step| Reverse(step.width));
        let widths: Vec<_> = moves.iter().map(|step| step.width).collect();
        let mut planned = 0;
        while planned < moves.len() {
            let (movers, taken) = movers::for_longest_prefix(&widths[planned..]);
            passes.push(Pass::new(movers, &moves[planned..][..taken]));
            planned += taken;
        }
        let tile = if passes.len() > 1 { (TILE_BYTES / size).clamp(1, TILE_RECORDS) } else { usize::MAX };
        Self { passes: passes.into(), tile }
    }
}

impl Pass {
    fn new(movers: &'static Movers, moves: &[Move]) -> Self {
        let (mut user, mut packed, len) = ([0; MOVES], [0; MOVES], moves[0].width);
        for (i, step) in moves.iter().enumerate() {
            (user[i], packed[i]) = (step.user, step.packed);
        }
        Self {
            movers,
            packing: Moves { to: packed, from: user, len },
            unpacking: Moves { to: user, from: packed, len },
        }
    }
}

/// The offsets and widths of the fewest moves that cover `len` bytes and no others. The last may overlap the one before.
fn cover(len: usize) -> impl Iterator<Item = (usize, usize)> {
    let width = WIDEST_MOVE.min(1 << len.ilog2());
    let last = (len % width).next_power_of_two().max(4).min(width);
    let rest = (!len.is_multiple_of(width)).then_some((len - last, last));
    (0..len / width).map(move |i| (i * width, width)).chain(rest)
}

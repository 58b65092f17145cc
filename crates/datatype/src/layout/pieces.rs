//! The contiguous pieces of a packed range, for file views and one-sided targets.

use super::walk::{Run, Suspended, Walk};
use super::{Layout, Piece};

impl Layout {
    /// The pieces that hold `len` packed bytes from `offset` on, in packed order. Pieces that touch are merged.
    /// A layout of size 0 has none.
    pub fn pieces(&self, offset: usize, len: usize) -> Pieces<'_> {
        let whole = self.contiguous_start(offset.saturating_add(len)).filter(|_| len > 0);
        let pending = whole.map(|start| Piece { displacement: start.wrapping_add_unsigned(offset), len });
        let walk = Walk::new(self, offset, if pending.is_some() { 0 } else { len });
        Pieces { walk, suspended: Suspended::new(), current: None, pending }
    }
}

/// See [`Layout::pieces`].
pub struct Pieces<'a> {
    walk: Walk<'a>,
    suspended: Suspended<'a>,
    /// The rest of a run, whose `skip` counts from the start of the block with this index.
    current: Option<(Run<'a>, usize)>,
    /// A piece that the next block may extend.
    pending: Option<Piece>,
}

impl Pieces<'_> {
    fn next_block(&mut self) -> Option<Piece> {
        if self.current.is_none_or(|(run, _)| run.len == 0) {
            let run = self.walk.next(&mut self.suspended)?;
            let (index, skip) = run.node.locate(run.skip);
            self.current = Some((Run { skip, ..run }, index));
        }
        let (run, index) = self.current.as_mut()?;
        let block = run.blocks[*index];
        let start = run.base.wrapping_add(run.spacing.place(run.first)).wrapping_add(block.displacement);
        let piece =
            Piece { displacement: start.wrapping_add_unsigned(run.skip), len: run.len.min(block.len - run.skip) };
        (run.skip, run.len, *index) = (0, run.len - piece.len, *index + 1);
        if *index == run.blocks.len() {
            (run.first, *index) = (run.first + 1, 0);
        }
        Some(piece)
    }
}

impl Iterator for Pieces<'_> {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        let mut piece = self.pending.take().or_else(|| self.next_block())?;
        loop {
            self.pending = self.next_block();
            if !self.pending.is_some_and(|next| piece.absorb(next)) {
                return Some(piece);
            }
        }
    }
}

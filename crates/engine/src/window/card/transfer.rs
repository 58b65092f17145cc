//! Put and get: one operation of the card for each contiguous piece of the target.

use rankwire_datatype::Buffer;

use super::rail::{Action, Job};
use super::{Area, Card};
use crate::Result;
use crate::window::place::Span;

/// A card takes about as long to start an operation as a batch takes to pack, move and unpack this many bytes.
const PAYING_PIECE: usize = 1 << 10;
/// So few pieces cost less than waiting for the target, however short they are.
const FEW_PIECES: usize = 8;
/// The most bytes of an origin that are packed or copied before the card starts on them.
const STAGE: usize = 128 << 10;

impl Card {
    /// Whether a span's pieces are few enough, or long enough, to go one by one.
    pub fn suits(span: Span<'_>) -> bool {
        span.layout.is_none() || span.pieces().nth(FEW_PIECES.max(span.len / PAYING_PIECE)).is_none()
    }

    pub fn put(&self, rank: u32, span: Span<'_>, origin: &Buffer) -> Result<()> {
        self.transfer(rank, span, origin, Action::Write)
    }

    pub fn get(&self, rank: u32, span: Span<'_>, origin: &Buffer) -> Result<()> {
        self.transfer(rank, span, origin, Action::Read)
    }

    fn transfer(&self, rank: u32, span: Span<'_>, origin: &Buffer, mut action: Action) -> Result<()> {
        let (rail, is_contiguous, mut packed) = (self.own_rail(), origin.contiguous_address().is_some(), 0);
        for mut piece in span.pieces() {
            while !piece.is_empty() {
                let most = if is_contiguous && action != Action::WriteCopy { usize::MAX } else { STAGE };
                let len = piece.len().min(most).min(self.limits.max_len);
                let local = Some((origin, packed..packed + len));
                match self.issue(rail, &Job { area: Area::Memory(rank), offset: piece.start, action, local }) {
                    Ok(()) => (piece.start, packed) = (piece.start + len, packed + len),
                    // The device may have refused the origin's memory. Any other failure will come again.
                    Err(_) if action == Action::Write => action = Action::WriteCopy,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }
}

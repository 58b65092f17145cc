//! Accumulates on a target whose integer words are the cards', element by element.

use rankwire_datatype::{Buffer, Named, Op};
use rankwire_transport::{Completion, RemoteLimits, Width};

use super::card::{Card, Word};
use super::place::Span;
use super::update::ELEMENT;
use super::{Update, Window};
use crate::Result;

/// The most bytes of a part whose integer words are the cards' without being asked for. A longer one may take
/// accumulates of many elements, at which a processor is a hundred times faster.
const SMALL_PART: usize = 256;

/// Whether a part of `size` bytes wants its integer words to be the cards'. `granularity` is the standard's hint: the
/// bytes that the program would have one accumulate's synchronisation cover, or zero.
///
/// Imitated atomics need the target as much as a batch does, and take a round of messages for each element.
pub fn suit_cards(size: usize, granularity: usize, card: RemoteLimits) -> bool {
    match granularity {
        0 => size <= SMALL_PART && !card.imitates_atomics,
        _ => granularity <= Width::Bits64 as usize,
    }
}

impl Window {
    /// The word at `offset`, if it is the cards'. Either way, this process's earlier accumulates of the other kind are
    /// then complete, so that all keep their order.
    pub(super) fn claim(&self, rank: u32, offset: usize, element: Named) -> Result<Option<(&Card, Word)>> {
        let target = &self.targets[rank as usize];
        let (Some(card), Some(skew)) = (self.card.as_deref(), target.words_skew) else { return Ok(None) };
        let is_aligned = |&width: &Width| (usize::from(skew) + offset).is_multiple_of(width as usize);
        let Some(width) = card.width_of(element).filter(is_aligned) else {
            card.complete_atomics(rank);
            return Ok(None);
        };
        self.complete_messages_at(rank)?;
        Ok(Some((card, Word { rank, offset, width })))
    }

    /// An operation on mapped memory is over when its call returns, whoever carries it out.
    pub(super) fn finish_if_mapped(&self, rank: u32) {
        if let Some(card) = self.card.as_deref().filter(|_| self.targets[rank as usize].region.is_some()) {
            card.complete(std::iter::once(rank), Completion::Remote);
        }
    }

    /// [`accumulate`](Self::accumulate), for a span that is inside such a target. False if none of the elements can
    /// be the cards', and the processors are yet to carry it out.
    #[inline(never)]
    pub(super) fn accumulate_words(
        &self,
        (rank, span): (u32, Span<'_>),
        update: Update,
        operand: &Buffer,
        result: Option<&Buffer>,
    ) -> Result<bool> {
        if let Some(card) = self.card.as_deref().filter(|card| card.width_of(update.element).is_none()) {
            card.complete_atomics(rank);
            return Ok(false);
        }
        let (target, size) = (&self.targets[rank as usize], update.element.size());
        let offsets = span.pieces().flat_map(|piece| piece.step_by(size));
        for (offset, start) in offsets.zip((0..).step_by(size)) {
            let update = if start < operand.len() { update } else { update.only_reading() };
            if let Some((card, word)) = self.claim(rank, offset, update.element)? {
                let value = &mut [0; 8][..size];
                if update.op != Op::NoOp {
                    operand.pack(start, value);
                }
                card.accumulate(word, update, value, result.map(|result| (result, start)))?;
            } else if let (Some(region), Some(control)) = (&target.region, &target.control) {
                let view = region.view(span).expect("the span is inside the target");
                update.apply_mapped(control, (&view, operand, result), start..start + size, &mut [[0; ELEMENT]; 2]);
            } else {
                self.send_piece(rank, span, (update, start..start + size), operand, result);
            }
        }
        self.finish_if_mapped(rank);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imitated_atomics_are_used_only_on_request() {
        let choices = |imitates_atomics| {
            let card = RemoteLimits { max_len: 1 << 20, atomics_32: true, atomics_64: true, imitates_atomics };
            [(256, 0), (257, 0), (4096, 8), (8, 9)].map(|(size, granularity)| suit_cards(size, granularity, card))
        };
        assert_eq!(choices(false), [true, false, true, false]);
        assert_eq!(choices(true), [false, false, true, false]);
    }
}

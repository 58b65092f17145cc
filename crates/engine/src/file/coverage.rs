//! Which bytes of a stripe have been given a value.
//!
//! Counting them would not do: pieces of different ranks may overlap, and so hide a hole that must stay as it is.

use std::ops::Range;

use super::runs::Run;

const WORD: usize = u64::BITS as usize;

/// A bit for each byte.
#[derive(Default)]
pub struct Coverage(Vec<u64>);

impl Coverage {
    /// Starts again, with `len` bytes that are not covered.
    pub fn reset(&mut self, len: usize) {
        self.0.clear();
        self.0.resize(len.div_ceil(WORD), 0);
    }

    pub fn add(&mut self, runs: &[Run]) {
        for piece in runs.iter().flat_map(|run| run.pieces()) {
            let (first, last) = (piece.start / WORD, (piece.end - 1) / WORD);
            let (head, tail) = (u64::MAX << (piece.start % WORD), u64::MAX >> (WORD - 1 - (piece.end - 1) % WORD));
            if first == last {
                self.0[first] |= head & tail;
            } else {
                self.0[first] |= head;
                self.0[first + 1..last].fill(u64::MAX);
                self.0[last] |= tail;
            }
        }
    }

    /// The longest ranges that are covered, in order.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = self.find(end, true)?;
            end = self.find(start, false).unwrap_or(self.0.len() * WORD);
            Some(start..end)
        })
    }

    /// The first byte from `start` on that is covered, or that is not.
    fn find(&self, start: usize, covered: bool) -> Option<usize> {
        let (first, flip) = (start / WORD, if covered { 0 } else { u64::MAX });
        let (index, bits) = match (self.0.get(first)? ^ flip) & u64::MAX << (start % WORD) {
            0 => {
                let index = first + 1 + self.0[first + 1..].iter().position(|&word| word != flip)?;
                (index, self.0[index] ^ flip)
            }
            bits => (first, bits),
        };
        Some(index * WORD + bits.trailing_zeros() as usize)
    }
}

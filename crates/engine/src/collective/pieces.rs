//! Cutting a run of bytes into pieces, between elements.

use std::ops::Range;

/// Pieces of equal size, but for the last. There is always at least one, so that ranks meet even with no data.
#[derive(Clone, Copy)]
pub(super) struct Pieces {
    len: usize,
    size: usize,
    pub count: usize,
}

impl Pieces {
    /// Cuts `len` bytes into pieces of at most `limit`, or of one element if that is larger.
    #[inline]
    pub fn new(len: usize, limit: usize, element: usize) -> Self {
        if len <= limit {
            return Self { len, size: len, count: 1 };
        }
        let size = (limit - limit % element).max(element);
        Self { len, size, count: len.div_ceil(size) }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Range<usize> {
        self.within(index, self.len)
    }

    /// The same piece of a run that has only `len` bytes. It may be empty.
    #[inline]
    pub fn within(&self, index: usize, len: usize) -> Range<usize> {
        (index * self.size).min(len)..((index + 1) * self.size).min(len)
    }

    pub fn iter(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.count).map(move |index| self.get(index))
    }
}

/// Share number `index` when `len` bytes are divided into `shares` nearly equal ones.
pub(super) fn share(len: usize, element: usize, shares: u32, index: u32) -> Range<usize> {
    let (each, extra) = (len / element / shares as usize, len / element % shares as usize);
    let start = |index: usize| (index * each + index.min(extra)) * element;
    start(index as usize)..start(index as usize + 1)
}

/// Where runs of these lengths start when they are laid end to end, and where the last one ends.
pub(crate) fn bounds(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let ends = lengths.scan(0, |end, len| {
        *end += len;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

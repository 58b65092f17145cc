//! The binomial tree with rank 0 at its root. Each subtree is a run of ranks that starts with its own root.

use std::ops::Range;

/// The rank above `rank`, unless it is the root.
pub(super) fn parent(rank: u32) -> Option<u32> {
    rank.checked_sub(1).map(|below| rank & below)
}

/// `rank` and all below it.
pub(super) fn subtree(rank: u32, size: u32) -> Range<u32> {
    rank..if rank == 0 { size } else { size.min(rank + (1 << rank.trailing_zeros())) }
}

/// The subtrees directly below `rank`, smallest first.
pub(super) fn children(rank: u32, size: u32) -> impl DoubleEndedIterator<Item = Range<u32>> {
    let levels = subtree(rank, size).len().next_power_of_two().trailing_zeros();
    (0..levels).map(move |level| subtree(rank + (1 << level), size))
}

/// The powers of two below `size`, rising.
pub(super) fn distances(size: u32) -> impl DoubleEndedIterator<Item = u32> {
    (0..size.next_power_of_two().trailing_zeros()).map(|level| 1 << level)
}

//! The inner loops of packing: one for each combination of move widths and each way of placing records.
//!
//! # Safety
//!
//! A mover copies, for each of `count` records, exactly its widths at the offsets that the two sides give. Its caller
//! vouches for those bytes, and for `count` entries in the list of a side that is listed.
#![expect(unsafe_code)]

use crate::copy::{copy_fixed, copy_raw};

/// The most moves in one loop: their eight offsets still fit in registers.
pub(super) const MOVES: usize = 4;

/// The records that a mover reads or writes: record `i` lies at `base + i * stride`, or at `base + list[i]`.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub(super) base: *mut u8,
    pub(super) stride: isize,
    pub(super) list: &'a [isize],
    pub(super) offsets: &'a [isize; MOVES],
}

impl Side<'_> {
    #[inline(always)]
    unsafe fn record<const LISTED: bool>(&self, i: usize) -> *mut u8 {
        // SAFETY: a listed side has an entry for each record.
        let place = if LISTED { unsafe { *self.list.get_unchecked(i) } } else { self.stride.wrapping_mul(i as isize) };
        self.base.wrapping_offset(place)
    }
}

type Mover = unsafe fn(to: &Side<'_>, from: &Side<'_>, count: usize, len: usize);

#[derive(Debug)]
pub(super) struct Movers {
    pub(super) strided: Mover,
    /// The source is listed.
    pub(super) gather: Mover,
    /// The target is listed.
    pub(super) scatter: Mover,
}

/// A width of 0 is no move.
unsafe fn fixed<
    const TO_LIST: bool,
    const FROM_LIST: bool,
    const A: usize,
    const B: usize,
    const C: usize,
    const D: usize,
>(
    to: &Side<'_>,
    from: &Side<'_>,
    count: usize,
    _: usize,
) {
    // Local copies, since the compiler cannot tell that the stores below leave the originals alone.
    let (to, from, to_at, from_at) = (*to, *from, *to.offsets, *from.offsets);
    for i in 0..count {
        // SAFETY: the caller's promise.
        unsafe {
            let (to, from) = (to.record::<TO_LIST>(i), from.record::<FROM_LIST>(i));
            copy_fixed::<A>(to.wrapping_offset(to_at[0]), from.wrapping_offset(from_at[0]));
            copy_fixed::<B>(to.wrapping_offset(to_at[1]), from.wrapping_offset(from_at[1]));
            copy_fixed::<C>(to.wrapping_offset(to_at[2]), from.wrapping_offset(from_at[2]));
            copy_fixed::<D>(to.wrapping_offset(to_at[3]), from.wrapping_offset(from_at[3]));
        }
    }
}

unsafe fn long<const TO_LIST: bool, const FROM_LIST: bool>(to: &Side<'_>, from: &Side<'_>, count: usize, len: usize) {
    for i in 0..count {
        // SAFETY: the caller's promise.
        unsafe {
            let target = to.record::<TO_LIST>(i).wrapping_offset(to.offsets[0]);
            copy_raw(target, from.record::<FROM_LIST>(i).wrapping_offset(from.offsets[0]), len);
        }
    }
}

/// Moves one block of `len` bytes in each record.
pub(super) static LONG: Movers =
    Movers { strided: long::<false, false>, gather: long::<false, true>, scatter: long::<true, false> };

macro_rules! fixed_movers {
    ($($a:literal $b:literal $c:literal $d:literal,)+) => {
        &[$((
            [$a, $b, $c, $d],
            Movers {
                strided: fixed::<false, false, $a, $b, $c, $d>,
                gather: fixed::<false, true, $a, $b, $c, $d>,
                scatter: fixed::<true, false, $a, $b, $c, $d>,
            },
        )),+]
    };
}

/// Every falling sequence of the common widths, and a few of the rare ones. Longer sequences come first.
static FIXED: &[([usize; MOVES], Movers)] = fixed_movers! {
    16 16 16 16,  16 16 16 8,  16 16 16 4,  16 16 8 8,  16 16 8 4,  16 16 4 4,  16 8 8 8,  16 8 8 4,
    16 8 4 4,  16 4 4 4,  8 8 8 8,  8 8 8 4,  8 8 4 4,  8 4 4 4,  4 4 4 4,  1 1 1 1,
    16 16 16 0,  16 16 8 0,  16 16 4 0,  16 8 8 0,  16 8 4 0,  16 4 4 0,  8 8 8 0,  8 8 4 0,  8 4 4 0,  4 4 4 0,
    16 16 0 0,  16 8 0 0,  16 4 0 0,  8 8 0 0,  8 4 0 0,  4 4 0 0,  4 2 0 0,  2 2 0 0,
    16 0 0 0,  8 0 0 0,  4 0 0 0,  2 0 0 0,  1 0 0 0,
};

/// The movers that take the most of these falling widths, and how many they take.
pub(super) fn for_longest_prefix(widths: &[usize]) -> (&'static Movers, usize) {
    let matching = FIXED.iter().find_map(|(own, movers)| {
        let taken = own.partition_point(|&width| width > 0);
        widths.starts_with(&own[..taken]).then_some((movers, taken))
    });
    matching.expect("every width has movers of its own")
}

//! Packing and unpacking any range.
//!
//! # Safety
//!
//! The caller vouches for the blocks that the range lies in. Records that the range covers wholly go to their plan,
//! and the rest is copied block by block, so no byte outside the range is read or written on either side.
#![expect(unsafe_code)]

use super::Layout;
use super::movers::Side;
use super::plan::Plan;
use super::runs::{Run, Runs, Spacing};
use crate::copy::copy_raw;

impl Layout {
    /// # Safety
    /// The blocks of this range must be readable from `address`, and `out` writable for `len` bytes.
    pub(crate) unsafe fn pack(&self, address: *mut u8, offset: usize, out: *mut u8, len: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.transfer::<true>(address, offset, out, len) }
    }

    /// # Safety
    /// The blocks of this range must be writable from `address`, and `bytes` readable for `len` bytes.
    pub(crate) unsafe fn unpack(&self, address: *mut u8, offset: usize, bytes: *const u8, len: usize) {
        // SAFETY: the caller's promise; unpacking only reads the packed side.
        unsafe { self.transfer::<false>(address, offset, bytes.cast_mut(), len) }
    }

    unsafe fn transfer<const PACK: bool>(&self, address: *mut u8, offset: usize, mut packed: *mut u8, len: usize) {
        for run in Runs::new(self, offset, len) {
            // SAFETY: the runs divide the range, in order.
            unsafe {
                transfer_run::<PACK>(&run, address.wrapping_offset(run.base), packed);
                packed = packed.add(run.len);
            }
        }
    }
}

#[inline(always)]
unsafe fn transfer_run<const PACK: bool>(run: &Run<'_>, user: *mut u8, packed: *mut u8) {
    let size = run.node.size;
    let (mut index, mut skip, mut done) = (run.first, run.skip, 0);
    while done < run.len {
        let left = run.len - done;
        // SAFETY: each step takes the next bytes of the run, and no more than are left.
        unsafe {
            if let Some(plan) = &run.node.plan
                && skip == 0
                && left >= 2 * size
            {
                let count = left / size;
                transfer_records::<PACK>(plan, run, user, index, packed.add(done), count);
                (index, done) = (index + count, done + count * size);
            } else {
                let len = left.min(size - skip);
                let element = user.wrapping_offset(run.spacing.place(index));
                transfer_blocks::<PACK>(run, element, skip, packed.add(done), len);
                (index, skip, done) = (index + 1, 0, done + len);
            }
        }
    }
}

/// Moves `len` bytes of one list of blocks, from its packed byte `offset` on.
unsafe fn transfer_blocks<const PACK: bool>(
    run: &Run<'_>,
    element: *mut u8,
    offset: usize,
    mut packed: *mut u8,
    mut len: usize,
) {
    let (first, mut skip) = run.node.locate(offset);
    for block in &run.blocks[first..] {
        let user = element.wrapping_offset(block.displacement).wrapping_add(skip);
        let taken = len.min(block.len - skip);
        let (to, from) = if PACK { (packed, user) } else { (user, packed) };
        // SAFETY: `taken` bytes lie inside both the block and the range.
        unsafe { copy_raw(to, from, taken) };
        (packed, len, skip) = (packed.wrapping_add(taken), len - taken, 0);
        if len == 0 {
            break;
        }
    }
}

/// Moves `count` whole records, from copy number `first` on.
#[inline(always)]
unsafe fn transfer_records<const PACK: bool>(
    plan: &Plan,
    run: &Run<'_>,
    user: *mut u8,
    first: usize,
    packed: *mut u8,
    count: usize,
) {
    let size = run.node.size;
    let mut done = 0;
    while done < count {
        let tile = plan.tile.min(count - done);
        let (base, stride, list) = match run.spacing {
            Spacing::Strided(stride) => (user.wrapping_offset(run.spacing.place(first + done)), stride, &[][..]),
            Spacing::Listed(list) => (user, 0, &list[first + done..][..tile]),
        };
        for pass in &plan.passes {
            let user = Side { base, stride, list, offsets: &pass.user };
            let packed = Side {
                base: packed.wrapping_add(done * size),
                stride: size as isize,
                list: &[],
                offsets: &pass.packed,
            };
            let mover = match run.spacing {
                Spacing::Strided(_) => pass.movers.strided,
                Spacing::Listed(_) if PACK => pass.movers.gather,
                Spacing::Listed(_) => pass.movers.scatter,
            };
            let (to, from) = if PACK { (&packed, &user) } else { (&user, &packed) };
            // SAFETY: a pass moves bytes inside the record's blocks, and these records are inside the range.
            unsafe { mover(to, from, tile, pass.len) };
        }
        done += tile;
    }
}

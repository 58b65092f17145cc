//! Packing and unpacking any range.
//!
//! # Safety
//!
//! The caller vouches for the blocks that the range lies in. Records that the range covers wholly go to their plan,
//! and the rest is copied block by block, so no byte outside the range is read or written on either side.
#![expect(unsafe_code)]

use super::movers::Step;
use super::plan::{Pass, Plan};
use super::walk::{Grid, Run, Spacing, Suspended, Walk};
use super::{Foreign, Layout, Node, Piece};
use crate::Arrangement;
use crate::copy::copy_raw;

impl Layout {
    /// # Safety
    /// The blocks of this range must be readable from `address`, and `out` writable for `len` bytes.
    pub(crate) unsafe fn pack(&self, address: *mut u8, offset: usize, out: *mut u8, len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.foreign {
                None => self.transfer::<true>(address, offset, out, len),
                Some(Foreign { space, layout }) => {
                    space.read(Arrangement { address, layout: layout.as_ref() }, offset, out, len);
                }
            }
        }
    }

    /// # Safety
    /// The blocks of this range must be writable from `address`, and `bytes` readable for `len` bytes.
    pub(crate) unsafe fn unpack(&self, address: *mut u8, offset: usize, bytes: *const u8, len: usize) {
        // SAFETY: the caller's promise; unpacking only reads the packed side.
        unsafe {
            match &self.foreign {
                None => self.transfer::<false>(address, offset, bytes.cast_mut(), len),
                Some(Foreign { space, layout }) => {
                    space.write(Arrangement { address, layout: layout.as_ref() }, offset, bytes, len);
                }
            }
        }
    }

    unsafe fn transfer<const PACK: bool>(&self, address: *mut u8, offset: usize, mut packed: *mut u8, len: usize) {
        let (mut walk, mut suspended) = (Walk::new(self, offset, len), Suspended::new());
        loop {
            // SAFETY: the grids and runs divide the range, in order.
            unsafe {
                if let Some(grid) = walk.take_grid() {
                    transfer_grid::<PACK>(&grid, address.wrapping_offset(grid.base), packed);
                    packed = packed.add(grid.rows * grid.row_size);
                }
                let Some(run) = walk.next(&mut suspended) else { break };
                transfer_run::<PACK>(&run, address.wrapping_offset(run.base), packed);
                packed = packed.add(run.len);
            }
        }
    }
}

#[inline(never)]
unsafe fn transfer_grid<const PACK: bool>(grid: &Grid<'_>, mut user: *mut u8, mut packed: *mut u8) {
    let (user_step, packed_step) = (Step { stride: grid.record_stride }, Step { stride: grid.record_size as isize });
    for _ in 0..grid.rows {
        // SAFETY: the grid lies inside the range.
        unsafe { apply::<PACK>(grid.pass, false, (user, user_step), (packed, packed_step), grid.records) };
        (user, packed) = (user.wrapping_offset(grid.row_stride), packed.wrapping_add(grid.row_size));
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
                transfer_blocks::<PACK>(run.node, run.blocks, element, skip, packed.add(done), len);
                (index, skip, done) = (index + 1, 0, done + len);
            }
        }
    }
}

/// Moves `len` bytes of one list of blocks, from its packed byte `offset` on.
unsafe fn transfer_blocks<const PACK: bool>(
    node: &Node,
    blocks: &[Piece],
    element: *mut u8,
    offset: usize,
    mut packed: *mut u8,
    mut len: usize,
) {
    let (first, mut skip) = node.locate(offset);
    for block in &blocks[first..] {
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
        let packed = (packed.wrapping_add(done * size), Step { stride: size as isize });
        let user = match run.spacing {
            Spacing::Strided(stride) => (user.wrapping_offset(run.spacing.place(first + done)), Step { stride }),
            Spacing::Listed(list) => (user, Step { list: list[first + done..][..tile].as_ptr() }),
        };
        for pass in &plan.passes {
            // SAFETY: these records are inside the range.
            unsafe { apply::<PACK>(pass, matches!(run.spacing, Spacing::Listed(_)), user, packed, tile) };
        }
        done += tile;
    }
}

/// Runs one pass over `count` records. `listed` says which kind of step the user's side has.
#[inline(always)]
unsafe fn apply<const PACK: bool>(
    pass: &Pass,
    listed: bool,
    user: (*mut u8, Step),
    packed: (*mut u8, Step),
    count: usize,
) {
    let (moves, with_list, to, from) = if PACK {
        (&pass.packing, pass.movers.gather, packed, user)
    } else {
        (&pass.unpacking, pass.movers.scatter, user, packed)
    };
    let mover = if listed { with_list } else { pass.movers.strided };
    // SAFETY: a pass moves only bytes inside the blocks of the records.
    unsafe { mover(moves, to.0, to.1, from.0, from.1, count) }
}

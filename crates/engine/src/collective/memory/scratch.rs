//! Temporary memory. Large blocks are kept for the next call, which then pays no page faults.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use crate::mutex::locked;
use crate::{Result, fail};

/// The allocator itself recycles anything smaller.
const SMALLEST_KEPT: usize = 64 << 10;
const MOST_BLOCKS_KEPT: usize = 8;
const MOST_BYTES_KEPT: usize = 64 << 20;

/// Smallest first.
static KEPT: Mutex<Vec<Box<[u128]>>> = Mutex::new(Vec::new());

/// Bytes with arbitrary contents, aligned for any of C's scalar types.
#[derive(Default)]
pub(crate) struct Scratch {
    block: Box<[u128]>,
    len: usize,
}

impl Scratch {
    pub fn new(len: usize) -> Result<Self> {
        let fresh = || bytemuck::try_zeroed_slice_box(len.div_ceil(size_of::<u128>())).ok();
        match reuse(len).or_else(fresh) {
            Some(block) => Ok(Self { block, len }),
            None => fail!(NoMem, "cannot allocate {len} bytes of temporary memory"),
        }
    }
}

fn reuse(len: usize) -> Option<Box<[u128]>> {
    if len < SMALLEST_KEPT {
        return None;
    }
    let mut kept = locked(&KEPT);
    let index = kept.iter().position(|block| size_of_val(&**block) >= len)?;
    Some(kept.remove(index))
}

#[inline(never)]
fn keep(block: Box<[u128]>) {
    let mut kept = locked(&KEPT);
    let index = kept.partition_point(|other| other.len() < block.len());
    kept.insert(index, block);
    while kept.len() > MOST_BLOCKS_KEPT
        || kept.iter().map(|block| size_of_val(&**block)).sum::<usize>() > MOST_BYTES_KEPT
    {
        kept.remove(0);
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if (SMALLEST_KEPT..=MOST_BYTES_KEPT).contains(&size_of_val(&*self.block)) {
            keep(std::mem::take(&mut self.block));
        }
    }
}

impl Deref for Scratch {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.block)[..self.len]
    }
}

impl DerefMut for Scratch {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.block)[..self.len]
    }
}

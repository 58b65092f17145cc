//! One block of memory for each rank.
//!
//! # Safety argument
//!
//! The maker of repeating blocks promises one for each rank, and algorithms ask only for the blocks of their ranks.
#![expect(unsafe_code)]

use rankwire_datatype::{Buffer, Typed};

use crate::collective::signature::size_class;
use crate::{Error, Result, fail};

/// One block of memory for each rank, or for each neighbour. The default has none, for an argument that is ignored.
#[derive(Clone)]
pub struct Blocks(Shape);

#[derive(Clone)]
enum Shape {
    Repeating(Typed),
    Listed(Vec<Buffer>),
}

impl Default for Blocks {
    fn default() -> Self {
        Self::listed(Vec::new())
    }
}

impl Blocks {
    /// Blocks like `first`, one after the other, as `MPI_Allgather` takes them.
    ///
    /// # Safety
    /// The promise made for `first` must hold for as many blocks as the operation has ranks or neighbours.
    #[inline]
    pub unsafe fn repeating(first: Typed) -> Self {
        Self(Shape::Repeating(first))
    }

    /// Blocks of any place and size, as the `v` and `w` forms take them.
    pub fn listed(blocks: Vec<Buffer>) -> Self {
        Self(Shape::Listed(blocks))
    }

    #[inline]
    pub(in crate::collective) fn get(&self, index: u32) -> Buffer {
        match &self.0 {
            Shape::Repeating(first) => {
                // SAFETY: the maker's promise.
                unsafe { first.part(first.count().wrapping_mul(index as usize) as isize, first.count()) }.buffer()
            }
            Shape::Listed(blocks) => blocks[index as usize].clone(),
        }
    }

    /// The packed size of a block.
    #[inline]
    pub(in crate::collective) fn len_of(&self, index: u32) -> usize {
        match &self.0 {
            Shape::Repeating(first) => first.len(),
            Shape::Listed(blocks) => blocks[index as usize].len(),
        }
    }

    /// The packed size of every block, if the call is one that promises equal sizes.
    #[inline]
    pub(in crate::collective) fn common_len(&self) -> Option<usize> {
        match &self.0 {
            Shape::Repeating(first) => Some(first.len()),
            Shape::Listed(_) => None,
        }
    }

    /// Checks that there is a block for each of `count` ranks or neighbours.
    #[inline]
    pub(in crate::collective) fn check_count(&self, count: usize) -> Result<()> {
        match &self.0 {
            Shape::Listed(blocks) if blocks.len() != count => {
                fail!(Arg, "{} blocks were given, but the operation needs {count}", blocks.len())
            }
            Shape::Repeating(first) if first.len().checked_mul(count).is_none_or(|len| len > isize::MAX as usize) => {
                fail!(Count, "{count} blocks of {} bytes are more than memory can hold", first.len())
            }
            _ => Ok(()),
        }
    }

    /// Packs the blocks of `ranks` end to end.
    pub(in crate::collective) fn pack(&self, ranks: impl Iterator<Item = u32>, mut out: &mut [u8]) {
        for block in ranks.map(|rank| self.get(rank)) {
            block.pack(0, out.split_off_mut(..block.len()).expect("there is room for all blocks"));
        }
    }

    /// Fills the blocks of `ranks` from bytes that lie end to end.
    pub(in crate::collective) fn unpack(&self, ranks: impl Iterator<Item = u32>, mut bytes: &[u8]) {
        for block in ranks.map(|rank| self.get(rank)) {
            block.unpack(0, bytes.split_off(..block.len()).expect("there are bytes for all blocks"));
        }
    }
}

/// Checks that the block that a rank sends to itself fills the place where it receives it.
#[inline]
pub(in crate::collective) fn check_own_block(sent: usize, expected: usize) -> Result<()> {
    if sent == expected {
        return Ok(());
    }
    let message =
        format!("this rank sends itself {sent} bytes, but expects {expected}: the counts and datatypes must agree");
    Err(Error::new(size_class(sent.cmp(&expected)), message))
}

/// Delivers the block that a rank sends to itself.
#[inline]
pub(in crate::collective) fn copy_block(to: &Buffer, from: &Buffer) -> Result<()> {
    check_own_block(from.len(), to.len())?;
    // Some programs name the same memory twice where they should pass MPI_IN_PLACE.
    if to.contiguous_address().is_none_or(|address| from.contiguous_address() != Some(address)) {
        to.copy_from(from);
    }
    Ok(())
}

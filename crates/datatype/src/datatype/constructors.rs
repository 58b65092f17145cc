//! The constructors that repeat and list elements. Each fails if a size or a bound of the new type overflows.

use super::{Contents, Datatype};
use crate::TypeError;
use crate::error::require;

type Result<T = Datatype> = std::result::Result<T, TypeError>;

impl Datatype {
    /// A distinct type with the same type map.
    pub fn dup(element: &Self) -> Result {
        Self::derive(Contents::Dup { element: element.clone() })
    }

    /// `count` elements, an extent apart.
    pub fn contiguous(count: usize, element: &Self) -> Result {
        Self::derive(Contents::Contiguous { count, element: element.clone() })
    }

    /// `count` blocks of `block_len` elements, `stride` extents apart.
    pub fn vector(count: usize, block_len: usize, stride: isize, element: &Self) -> Result {
        Self::derive(Contents::Vector { count, block_len, stride, element: element.clone() })
    }

    /// `count` blocks of `block_len` elements, `stride` bytes apart.
    pub fn hvector(count: usize, block_len: usize, stride: isize, element: &Self) -> Result {
        Self::derive(Contents::Hvector { count, block_len, stride, element: element.clone() })
    }

    /// Blocks of elements, at displacements counted in extents.
    pub fn indexed(block_lens: &[usize], displacements: &[isize], element: &Self) -> Result {
        one_for_each(block_lens, displacements.len(), "displacements")?;
        let (block_lens, displacements) = (block_lens.into(), displacements.into());
        Self::derive(Contents::Indexed { block_lens, displacements, element: element.clone() })
    }

    /// Blocks of elements, at displacements counted in bytes.
    pub fn hindexed(block_lens: &[usize], displacements: &[isize], element: &Self) -> Result {
        one_for_each(block_lens, displacements.len(), "displacements")?;
        let (block_lens, displacements) = (block_lens.into(), displacements.into());
        Self::derive(Contents::Hindexed { block_lens, displacements, element: element.clone() })
    }

    /// Blocks of one length, at displacements counted in extents.
    pub fn indexed_block(block_len: usize, displacements: &[isize], element: &Self) -> Result {
        let displacements = displacements.into();
        Self::derive(Contents::IndexedBlock { block_len, displacements, element: element.clone() })
    }

    /// Blocks of one length, at displacements counted in bytes.
    pub fn hindexed_block(block_len: usize, displacements: &[isize], element: &Self) -> Result {
        let displacements = displacements.into();
        Self::derive(Contents::HindexedBlock { block_len, displacements, element: element.clone() })
    }

    /// Blocks of different types, at displacements counted in bytes. Unless a member marks the upper bound, the extent
    /// is padded as a C struct's is.
    pub fn structure(block_lens: &[usize], displacements: &[isize], types: &[Self]) -> Result {
        one_for_each(block_lens, displacements.len(), "displacements")?;
        one_for_each(block_lens, types.len(), "types")?;
        let (block_lens, displacements) = (block_lens.into(), displacements.into());
        Self::derive(Contents::Struct { block_lens, displacements, types: types.into() })
    }

    /// The same data with new bounds, which also mark the bounds of every type that is built from it.
    pub fn resized(lower_bound: isize, extent: isize, element: &Self) -> Result {
        Self::derive(Contents::Resized { lower_bound, extent, element: element.clone() })
    }
}

fn one_for_each(block_lens: &[usize], given: usize, what: &str) -> Result<()> {
    require!(given == block_lens.len(), "{} block lengths need as many {what}, not {given}", block_lens.len());
    Ok(())
}

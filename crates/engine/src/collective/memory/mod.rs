//! The memory that algorithms work on: the program's buffers as slices, and slices as buffers.

mod blocks;
mod lent;
mod packed;
mod scratch;

pub use blocks::Blocks;
pub(super) use blocks::{check_own_block, copy_block};
pub(crate) use lent::{Lent, Writable};
pub(super) use packed::Packed;
pub(crate) use scratch::Scratch;

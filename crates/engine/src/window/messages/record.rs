//! The records of a batch: a [`Head`], for some a further word, and then the operand. Nothing is aligned.

use bytemuck::{Pod, Zeroable};

use super::Signal;
use crate::window::LockMode;

/// What a record asks for.
pub mod kind {
    /// The operand is the data.
    pub const PUT: u8 = 0;
    pub const GET: u8 = 1;
    /// The data is a transfer.
    pub const LONG_PUT: u8 = 2;
    pub const LONG_GET: u8 = 3;
    /// One piece. A no-op has no operand.
    pub const ACCUMULATE: u8 = 4;
    /// The operand is the new element, and then the expected one.
    pub const SWAP: u8 = 5;
    /// The operand is the layout of this origin's later records, and `offset` is its length.
    pub const LAYOUT: u8 = 6;
    /// `offset` says which.
    pub const SIGNAL: u8 = 7;
}

/// Facts about a record, a bit each.
pub mod flag {
    /// The answer has `len` bytes for it.
    pub const FETCHES: u8 = 1;
    pub const LAID_OUT: u8 = 2;
    /// A word follows the head: the packed bytes of the span before the last `len`.
    pub const FAR: u8 = 4;
}

/// Short enough that an operation on one word shares a cache line with its message's header.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Head {
    /// The span's.
    pub offset: isize,
    /// The packed bytes that the batch and its answer carry for this record. A transfer has none.
    pub len: u32,
    pub kind: u8,
    pub flags: u8,
    /// An accumulate's operation and type, as places in their lists.
    pub op: u8,
    pub element: u8,
}

impl Signal {
    const ALL: [Self; 7] = [
        Self::Lock(LockMode::Shared),
        Self::Lock(LockMode::Exclusive),
        Self::Unlock(LockMode::Shared),
        Self::Unlock(LockMode::Exclusive),
        Self::Freed,
        Self::Posted,
        Self::Completed,
    ];

    pub(super) fn encode(self) -> Head {
        let index = Self::ALL.iter().position(|&each| each == self).expect("the list is complete");
        Head { offset: index as isize, kind: kind::SIGNAL, ..Head::default() }
    }

    pub(super) fn decode(head: Head) -> Self {
        Self::ALL[head.offset as usize]
    }
}

/// Appends `len` zeroes, with no call if they are few, and lends them.
#[inline(always)]
pub fn grow(bytes: &mut Vec<u8>, len: usize) -> &mut [u8] {
    const FEW: usize = 16;
    let start = bytes.len();
    if len <= FEW {
        bytes.extend_from_slice(&[0; FEW]);
        bytes.truncate(start + len);
    } else {
        bytes.resize(start + len, 0);
    }
    &mut bytes[start..]
}

/// What is left of a batch. Its sender is this library, so a short one is a bug.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn bytes(&mut self, len: usize) -> &'a [u8] {
        self.0.split_off(..len).expect("a batch holds whole records")
    }

    #[inline(always)]
    pub fn value<T: Pod>(&mut self) -> T {
        bytemuck::pod_read_unaligned(self.bytes(size_of::<T>()))
    }
}

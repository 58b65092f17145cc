//! A buffer of the program's as one slice of packed bytes.
//!
//! # Safety argument
//!
//! The maker of a [`Buffer`] promises that nothing else touches its memory during the operation. An operation makes one
//! [`Packed`] of a buffer that it writes, and reads another only through [`Packed::apart_from`], so no slice overlaps
//! an exclusive one, even if the program passes overlapping buffers.
#![expect(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use rankwire_datatype::Buffer;

use super::Scratch;
use crate::Result;

/// The buffer itself if it is contiguous, and otherwise a temporary copy.
pub(crate) struct Packed {
    bytes: NonNull<[u8]>,
    copy: Option<Box<Temporary>>,
}

struct Temporary {
    /// Owns the bytes.
    scratch: Scratch,
    original: Buffer,
}

// SAFETY: it stands for a `Buffer` or a `Scratch`, and hands out slices under the usual rules.
unsafe impl Send for Packed {}
// SAFETY: as above.
unsafe impl Sync for Packed {}

impl Packed {
    /// The contents of `buffer`.
    #[inline]
    pub fn load(buffer: Buffer) -> Result<Self> {
        Self::direct(&buffer).map_or_else(|| Self::copy_of(buffer), Ok)
    }

    /// The contents of `buffer`, in memory that `other` does not overlap.
    #[inline]
    pub fn apart_from(buffer: Buffer, other: &Self) -> Result<Self> {
        Self::direct(&buffer).filter(|direct| !direct.overlaps(other)).map_or_else(|| Self::copy_of(buffer), Ok)
    }

    /// Room for the contents of `buffer`, which will all be written.
    #[inline]
    pub fn blank(buffer: Buffer) -> Result<Self> {
        Self::direct(&buffer).map_or_else(|| Self::temporary(buffer.len(), buffer), Ok)
    }

    /// Room that belongs to no buffer.
    pub fn spare(len: usize) -> Result<Self> {
        Self::temporary(len, Buffer::empty())
    }

    /// Makes what was written appear in the buffer.
    #[inline]
    pub fn store(&self) {
        if let Some(copy) = &self.copy {
            copy.original.unpack(0, &self[..copy.original.len()]);
        }
    }

    #[inline]
    fn direct(buffer: &Buffer) -> Option<Self> {
        // An empty buffer may be at address 0.
        let start = NonNull::new(buffer.contiguous_address()?).or(buffer.is_empty().then(NonNull::dangling))?;
        Some(Self { bytes: NonNull::slice_from_raw_parts(start, buffer.len()), copy: None })
    }

    #[inline(never)]
    fn temporary(len: usize, original: Buffer) -> Result<Self> {
        let mut copy = Box::new(Temporary { scratch: Scratch::new(len)?, original });
        Ok(Self { bytes: NonNull::from(&mut copy.scratch[..]), copy: Some(copy) })
    }

    #[inline(never)]
    fn copy_of(buffer: Buffer) -> Result<Self> {
        let mut packed = Self::temporary(buffer.len(), buffer.clone())?;
        buffer.pack(0, &mut packed);
        Ok(packed)
    }

    #[inline]
    fn overlaps(&self, other: &Self) -> bool {
        let (start, other_start) = (self.bytes.addr().get(), other.bytes.addr().get());
        start < other_start + other.bytes.len() && other_start < start + self.bytes.len()
    }
}

impl Deref for Packed {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are the buffer's, or those of the scratch that `self` owns.
        unsafe { self.bytes.as_ref() }
    }
}

impl DerefMut for Packed {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`; only buffers that the program gave for writing are borrowed mutably.
        unsafe { self.bytes.as_mut() }
    }
}

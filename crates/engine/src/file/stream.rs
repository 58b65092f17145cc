//! The program's data as slices of the bytes that the file gets or gives.
//!
//! # Safety argument
//!
//! The maker of a [`Buffer`] promises that nothing conflicts with the access that uses it. A slice of its memory
//! borrows the one [`Stream`] of that access, and only a read asks for a mutable one.
#![expect(unsafe_code)]

use std::ops::Range;

use rankwire_datatype::Buffer;

use crate::Result;
use crate::collective::Scratch;

/// Scattered memory is packed this much at a time, which the second-level cache can hold.
const STAGE: usize = 512 << 10;

pub enum Stream {
    /// The program's memory, and room to pack it in if it is scattered.
    Program { buffer: Buffer, stage: Scratch },
    /// A copy in the file's representation.
    Converted(Scratch),
}

impl Stream {
    pub fn of(buffer: Buffer) -> Self {
        Self::Program { buffer, stage: Scratch::default() }
    }

    /// Cuts the first `len` bytes into the ranges that are best handled at once.
    pub fn steps(&self, len: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let is_staged = matches!(self, Self::Program { buffer, .. } if buffer.contiguous_address().is_none());
        let step = if is_staged { STAGE } else { len.max(1) };
        (0..len).step_by(step).map(move |start| start..len.min(start + step))
    }

    /// Makes sure that [`bytes`](Self::bytes) and [`room`](Self::room) cannot fail for up to `len` bytes.
    pub fn prepare(&mut self, len: usize) -> Result<()> {
        match self {
            Self::Program { buffer, stage } if buffer.contiguous_address().is_none() => reserve(stage, len).map(drop),
            _ => Ok(()),
        }
    }

    /// The bytes of `range`, to write.
    pub fn bytes(&mut self, range: Range<usize>) -> Result<&[u8]> {
        Ok(match self {
            _ if range.is_empty() => &[],
            Self::Converted(bytes) => &bytes[range],
            Self::Program { buffer, stage } => match address_of(buffer, &range) {
                // SAFETY: the range is inside the buffer; see the module's argument for the rest.
                Some(address) => unsafe { std::slice::from_raw_parts(address, range.len()) },
                None => {
                    let packed = reserve(stage, range.len())?;
                    buffer.pack(range.start, packed);
                    packed
                }
            },
        })
    }

    /// Where to read the bytes of `range` to, before [`keep`](Self::keep)ing them.
    pub fn room(&mut self, range: Range<usize>) -> Result<&mut [u8]> {
        Ok(match self {
            _ if range.is_empty() => &mut [],
            Self::Converted(bytes) => &mut bytes[range],
            Self::Program { buffer, stage } => match address_of(buffer, &range) {
                // SAFETY: the range is inside the buffer; see the module's argument for the rest.
                Some(address) => unsafe { std::slice::from_raw_parts_mut(address, range.len()) },
                None => reserve(stage, range.len())?,
            },
        })
    }

    /// Delivers `range`, which is the start or all of the latest [`room`](Self::room).
    pub fn keep(&self, range: Range<usize>) {
        if let Self::Program { buffer, stage } = self
            && buffer.contiguous_address().is_none()
        {
            buffer.unpack(range.start, &stage[..range.len()]);
        }
    }
}

fn address_of(buffer: &Buffer, range: &Range<usize>) -> Option<*mut u8> {
    buffer.slice(range.start, range.len())?.contiguous_address()
}

/// The first `len` bytes of `scratch`, which is replaced if it has fewer.
pub fn reserve(scratch: &mut Scratch, len: usize) -> Result<&mut [u8]> {
    if scratch.len() < len {
        *scratch = Scratch::new(len.next_power_of_two())?;
    }
    Ok(&mut scratch[..len])
}

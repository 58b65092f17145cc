//! The standard's portable representation: big-endian, with fixed sizes, and `long double` as an IEEE quad.
//!
//! A `long` has 4 bytes there and a `wchar_t` 2, so encoding keeps their low bytes.
//!
//! # Safety
//!
//! The two foreign calls each convert one 16-byte array in place.
#![expect(unsafe_code)]

use crate::named::{Float, Format};
use crate::{Datatype, Named, TypeError, Typed};

const _: () = assert!(cfg!(target_endian = "little"), "the conversions below reverse bytes");

/// About how many packed bytes are converted at a time.
const BATCH: usize = 64 * 1024;

unsafe extern "C" {
    safe fn rankwire_extended_to_quad(value: &mut [u8; 16]);
    safe fn rankwire_quad_to_extended(value: &mut [u8; 16]);
}

/// `MPI_Pack_external_size`: the bytes that `count` elements take.
pub fn size(count: usize, datatype: &Datatype) -> Result<usize, TypeError> {
    datatype.packed_size(count).map(|_| count * datatype.external32_size())
}

/// `MPI_Pack_external`: writes `data` to the start of `out`, and returns how many bytes that took.
pub fn pack(data: &Typed, out: &mut [u8]) -> Result<usize, TypeError> {
    let (buffer, datatype) = (data.buffer(), data.datatype());
    in_batches(data, out.len(), |first, native| {
        buffer.pack(first * datatype.size(), native);
        encode(datatype, native, &mut out[first * datatype.external32_size()..]);
    })
}

/// `MPI_Unpack_external`: fills `data` from the start of `bytes`, and returns how many of them that took.
pub fn unpack(data: &Typed, bytes: &[u8]) -> Result<usize, TypeError> {
    let (buffer, datatype) = (data.buffer(), data.datatype());
    in_batches(data, bytes.len(), |first, native| {
        decode(datatype, &bytes[first * datatype.external32_size()..], native);
        buffer.unpack(first * datatype.size(), native);
    })
}

/// Calls `convert` with the index of each batch's first element, and room for the batch's packed bytes.
fn in_batches(data: &Typed, available: usize, mut convert: impl FnMut(usize, &mut [u8])) -> Result<usize, TypeError> {
    let needed = size(data.count(), data.datatype())?;
    if needed > available {
        return Err(TypeError::Truncated { needed, available });
    }
    if needed > 0 {
        let size = data.datatype().size();
        let batch = (BATCH / size).clamp(1, data.count());
        let mut native = vec![0; batch * size];
        for first in (0..data.count()).step_by(batch) {
            convert(first, &mut native[..batch.min(data.count() - first) * size]);
        }
    }
    Ok(needed)
}

/// Converts the whole packed elements in `native` to the start of `external`.
///
/// # Panics
/// If `external` is too short for them.
pub fn encode(datatype: &Datatype, mut native: &[u8], mut external: &mut [u8]) {
    datatype.for_each_basic_run(native.len().checked_div(datatype.size()).unwrap_or(0), |named, count| {
        let from = native.split_off(..count * named.size()).expect("the runs divide the elements");
        let to = external.split_off_mut(..count * named.external32_size()).expect("the output is too short");
        match Word::of(named) {
            Word::Same(width) => reverse_each(width, to, from),
            Word::Narrowed { native, external, .. } => {
                for (to, from) in to.chunks_exact_mut(external).zip(from.chunks_exact(native)) {
                    to.copy_from_slice(&from[..external]);
                    to.reverse();
                }
            }
            Word::Extended => {
                to.copy_from_slice(from);
                for value in to.as_chunks_mut().0 {
                    rankwire_extended_to_quad(value);
                    value.reverse();
                }
            }
        }
    });
}

/// Fills `native` with whole packed elements, converted from the start of `external`.
///
/// # Panics
/// If `external` is too short for them.
pub fn decode(datatype: &Datatype, mut external: &[u8], mut native: &mut [u8]) {
    datatype.for_each_basic_run(native.len().checked_div(datatype.size()).unwrap_or(0), |named, count| {
        let from = external.split_off(..count * named.external32_size()).expect("the input is too short");
        let to = native.split_off_mut(..count * named.size()).expect("the runs divide the elements");
        match Word::of(named) {
            Word::Same(width) => reverse_each(width, to, from),
            Word::Narrowed { native, external, signed } => {
                for (to, from) in to.chunks_exact_mut(native).zip(from.chunks_exact(external)) {
                    to.fill(if signed && from[0] >= 0x80 { 0xFF } else { 0 });
                    to[..external].copy_from_slice(from);
                    to[..external].reverse();
                }
            }
            Word::Extended => {
                reverse_each(16, to, from);
                to.as_chunks_mut().0.iter_mut().for_each(|value| rankwire_quad_to_extended(value));
            }
        }
    });
}

/// How the numbers in a basic type convert.
enum Word {
    Same(usize),
    Narrowed { native: usize, external: usize, signed: bool },
    Extended,
}

impl Word {
    fn of(named: Named) -> Self {
        let (native, external) = (named.size(), named.external32_size());
        match named.format() {
            Format::Real(Float::Extended) | Format::Complex(Float::Extended) => Self::Extended,
            Format::Complex(part) => Self::Same(part.size()),
            _ if external < native => Self::Narrowed { native, external, signed: named == Named::Long },
            _ => Self::Same(native),
        }
    }
}

fn reverse_each(width: usize, to: &mut [u8], from: &[u8]) {
    fn reverse<const WIDTH: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<WIDTH>().0.iter_mut().for_each(|word| word.reverse());
    }
    to.copy_from_slice(from);
    match width {
        2 => reverse::<2>(to),
        4 => reverse::<4>(to),
        8 => reverse::<8>(to),
        16 => reverse::<16>(to),
        _ => {}
    }
}

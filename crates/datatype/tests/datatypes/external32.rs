//! The portable representation, against bytes worked out from the standard's definitions.

use rankwire_datatype::Named::{self, *};
use rankwire_datatype::{Datatype, TypeError, external32};

use crate::memory::{Memory, view_all};
use crate::named;

fn check(basic: Named, native: &[u8], external: &[u8]) {
    let (mut encoded, mut decoded) = (vec![0xEE; external.len()], vec![0xEE; native.len()]);
    external32::encode(named(basic), native, &mut encoded);
    external32::decode(named(basic), external, &mut decoded);
    assert_eq!((&encoded[..], &decoded[..]), (external, native), "{basic:?}");
}

#[test]
fn numbers_are_big_endian_with_the_standards_sizes() {
    check(Short, &0x0102i16.to_ne_bytes(), &[1, 2]);
    check(Double, &1.5f64.to_ne_bytes(), &[0x3F, 0xF8, 0, 0, 0, 0, 0, 0]);
    check(Long, &(-2i64).to_ne_bytes(), &[0xFF, 0xFF, 0xFF, 0xFE]);
    check(UnsignedLong, &0xF000_0001u64.to_ne_bytes(), &[0xF0, 0, 0, 1]);
    check(Wchar, &0x8A9Eu32.to_ne_bytes(), &[0x8A, 0x9E]);
    check(Integer16, &7i128.to_ne_bytes(), &7i128.to_be_bytes());
    check(CFloatComplex, [1f32, -2.0].map(f32::to_ne_bytes).as_flattened(), &[0x3F, 0x80, 0, 0, 0xC0, 0, 0, 0]);
    check(LongInt, &[&3i64.to_ne_bytes()[..], &4i32.to_ne_bytes()].concat(), &[0, 0, 0, 3, 0, 0, 0, 4]);
}

#[test]
fn long_double_travels_as_a_quad() {
    // -(1.5 + 2^-63), which takes every bit of the x87 format.
    let quad = 0xBFFF_8000_0000_0000_0002_0000_0000_0000u128;
    let native = if cfg!(target_arch = "x86_64") { 0xBFFF_C000_0000_0000_0001 } else { quad };
    check(LongDouble, &native.to_ne_bytes(), &quad.to_be_bytes());
}

#[test]
fn records_survive_a_round_trip_of_many_batches() {
    let types = [Char, ShortInt, Double].map(|basic| named(basic).clone());
    let record = Datatype::structure(&[3, 2, 1], &[0, 4, 24], &types).unwrap();
    let count = 7000;
    let (mut source, mut target) = (Memory::new(count, &record, 1), Memory::new(count, &record, 2));
    let mut external = vec![0; external32::size(count, &record).unwrap()];
    assert_eq!(source.view(count, &record, |data| external32::pack(&data, &mut external)), Ok(23 * count));
    assert_eq!(target.view(count, &record, |data| external32::unpack(&data, &external)), Ok(23 * count));
    assert_eq!(external[23 * count - 1], *source.at(32 * count as isize - 8));
    let packed = |memory: &mut Memory| memory.view(count, &record, |data| data.buffer().to_vec());
    assert!(packed(&mut source) == packed(&mut target));
}

#[test]
fn a_short_buffer_is_an_error() {
    let result = view_all(&mut [0; 16], named(Long), |data| external32::pack(&data, &mut [0; 7]));
    assert_eq!(result, Err(TypeError::Truncated { needed: 8, available: 7 }));
}

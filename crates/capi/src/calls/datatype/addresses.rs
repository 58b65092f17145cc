//! Addresses, and arithmetic on them.

use crate::calls::prelude::*;

pub fn get_address(location: Address, address: Out<isize>) -> Result<()> {
    address.give(location.value().cast_signed())
}

pub use get_address as address;

/// Addresses are flat, so this is a plain sum.
pub fn aint_add(base: i64, displacement: i64) -> i64 {
    base.wrapping_add(displacement)
}

/// And this a plain difference.
pub fn aint_diff(first: i64, second: i64) -> i64 {
    first.wrapping_sub(second)
}

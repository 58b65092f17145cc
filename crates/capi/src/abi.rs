//! An ABI as a table of values, so that the calls need not be compiled once for each.

use std::fmt;

/// Every constant of either ABI.
pub mod constants {
    use rankwire_engine::ErrorClass;

    use super::Constant;

    include!(concat!(env!("OUT_DIR"), "/constants.rs"));
}

/// The name of a constant, whose value depends on the ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant(u16);

impl fmt::Display for Constant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(constants::NAMES.split(' ').nth(self.0.into()).unwrap_or_default())
    }
}

/// The value of each constant in one ABI.
pub struct Abi([i32; constants::COUNT]);

impl Abi {
    /// Stands for the value of a constant that an ABI lacks.
    pub const ABSENT: i32 = i32::MIN;

    /// Takes the values in the order of the table of constants.
    pub const fn new(values: [i32; constants::COUNT]) -> Self {
        Self(values)
    }

    /// The value of an integer constant or of a sentinel address.
    #[inline(always)]
    pub fn value(&self, constant: Constant) -> i64 {
        self.0[usize::from(constant.0)].into()
    }

    /// The bits of a predefined handle.
    #[inline(always)]
    pub fn handle(&self, constant: Constant) -> i64 {
        self.0[usize::from(constant.0)].cast_unsigned().into()
    }

    /// Whether this ABI has the constant at all.
    pub fn has(&self, constant: Constant) -> bool {
        self.value(constant) != Self::ABSENT.into()
    }

    /// Whether this is the standard ABI, and not MPICH's.
    #[inline(always)]
    pub fn is_standard(&self) -> bool {
        self.has(constants::MPI_ABI_VERSION)
    }
}

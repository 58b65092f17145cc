//! Datatypes.

pub mod addresses;
pub mod constructors;
pub mod contents;
pub mod packing;
pub mod predefined;
pub mod queries;

//! Datatypes.

pub mod constructors;
pub mod contents;
pub mod packing;
pub mod queries;

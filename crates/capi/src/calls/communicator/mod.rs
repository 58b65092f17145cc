//! Communicators.

pub mod constructors;
pub mod queries;

//! One-sided communication.

pub mod memory;
pub mod operations;
pub mod synchronization;
pub mod windows;

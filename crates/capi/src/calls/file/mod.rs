//! MPI-IO.

pub mod access;
pub mod management;
pub mod views;

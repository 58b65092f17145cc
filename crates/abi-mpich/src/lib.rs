//! MPICH's ABI: its constants and entry points. `data.c` has the variables that it exports.
//!
//! Each entry point trusts its caller to pass what the standard says, and describes its own signature to the boundary.
#![expect(unsafe_code)]

use rankwire_capi::{Abi, Binding, Entry, Kind, Subject, frames, run, run_hot};
use rankwire_fortran as _;

include!(concat!(env!("OUT_DIR"), "/c.rs"));

/// What MPICH's header makes of `MPI_COMM_DUP_FN` and its like.
#[unsafe(no_mangle)]
extern "C" fn MPIR_Dup_fn(
    _object: u32,
    _key: i32,
    _state: usize,
    value: usize,
    copy: &mut usize,
    keep: &mut i32,
) -> i32 {
    (*copy, *keep) = (value, 1);
    0
}

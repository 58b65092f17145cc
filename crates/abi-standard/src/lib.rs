//! The MPI 5.0 standard ABI: its constants and entry points, all generated. `data.c` has its variables.
//!
//! Each entry point trusts its caller to pass what the standard says, and describes its own signature to the boundary.
#![expect(unsafe_code)]

use rankwire_capi::{Abi, Binding, Entry, Kind, Subject, frames, run, run_hot};
use rankwire_fortran as _;

include!(concat!(env!("OUT_DIR"), "/c.rs"));

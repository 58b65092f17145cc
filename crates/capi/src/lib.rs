//! The C and Fortran calls, compiled once for every ABI.
//!
//! An exported function, in an ABI's own crate, hands its arguments to [`run`] as a [`Frame`] of machine words.
//! Generated code decodes them into the types of `arguments/` and calls a function under `calls/`, which holds the
//! call's meaning. A failure comes back to the boundary, which turns it into an error handler's call and a code.
//! `docs/bindings.md` tells how to add a call.

// Callbacks get the address of a 64-bit word where their ABI's handle may be a 32-bit one.
const _: () = assert!(cfg!(target_endian = "little") && usize::BITS == 64, "the bindings need little-endian LP64");

pub mod abi;
mod abort;
mod allocation;
mod arguments;
mod boundary;
mod callback;
mod calls;
mod codes;
mod failure;
mod frame;
mod objects;
mod process;
mod profile;
mod section;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use abi::Abi;
pub use arguments::FortranText;
pub use boundary::{run, run_hot, run_on_sections};
pub use calls::frames;
pub use failure::Result;
pub use frame::{Binding, Entry, Frame, Subject};
pub use objects::Kind;
pub use section::{Axis, Section, SectionArgument, Usage};

use self::failure::Failure;
use self::frame::{Caller, Parameter};

/// Locks, even after a panic: the boundary reports that as an error, and the program may go on.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

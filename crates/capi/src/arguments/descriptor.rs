//! A file descriptor of the program's.
//!
//! The program keeps it open during the call, which does not outlive its arguments. If it is not open at all, system
//! calls on it only fail.
#![expect(unsafe_code)]

use std::os::fd::{AsFd, BorrowedFd};

use rankwire_engine::ErrorClass;

use super::{Decode, raw};
use crate::{Parameter, Result};

/// An `int` that names an open file.
pub struct Descriptor(i32);

impl Decode for Descriptor {
    type Raw = raw::Int;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        match i32::try_from(word) {
            Ok(number @ 0..) => Ok(Self(number)),
            _ => Err(parameter.refuse(ErrorClass::Arg, word, "be an open file descriptor")),
        }
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: see the module's argument.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }
}

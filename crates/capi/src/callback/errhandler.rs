//! The program's error handlers. The parent module's safety argument covers them.

use std::mem::transmute;

use super::{Function, required_callback};
use crate::arguments::{Decode, raw};
use crate::{Parameter, Result};

required_callback! {
    /// An error handler of any kind of object.
    ErrorFunction
}

impl ErrorFunction {
    /// Tells the program of an error on `handle`, and gives the code that it leaves.
    pub fn call(self, mut handle: i64, mut code: i32) -> i32 {
        // SAFETY: the type of every error handler. A Fortran one reads the same two registers.
        unsafe {
            transmute::<usize, unsafe extern "C" fn(&mut i64, &mut i32, ...)>(self.0.address)(&mut handle, &mut code)
        }
        code
    }
}

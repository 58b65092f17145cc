//! The callbacks of a generalized request. The parent module's safety argument covers them.

use std::mem::transmute;

use rankwire_engine::Status;

use super::Function;
use crate::Result;
use crate::arguments::LocalStatus;

/// The arguments of `MPI_Grequest_start`. A null function does nothing.
pub struct RequestFunctions {
    /// Fills in the status.
    pub query: Function,
    /// Releases the state.
    pub free: Function,
    /// Asks the program to cancel.
    pub cancel: Function,
    /// The program's own word; from Fortran, its address.
    pub state: usize,
}

impl RequestFunctions {
    /// The request's status, and the program's verdict on it.
    pub fn call_query(&self) -> (Status, Result<()>) {
        let mut status = LocalStatus::empty(self.query.parameter);
        // SAFETY: a query function's second argument is a status.
        let outcome = unsafe { self.call(self.query, status.address()) };
        (status.read(), outcome)
    }

    /// Tells the program that the request is gone.
    pub fn call_free(&self) -> Result<()> {
        let mut code = 0;
        match self.free.address {
            0 => {}
            // SAFETY: the type of a free function in Fortran.
            address if self.free.caller().is_fortran() => unsafe {
                transmute::<usize, unsafe extern "C" fn(usize, &mut i32)>(address)(self.state, &mut code);
            },
            // SAFETY: and in C.
            address => code = unsafe { transmute::<usize, unsafe extern "C" fn(usize) -> i32>(address)(self.state) },
        }
        self.free.check(code)
    }

    /// Passes on `MPI_Cancel`.
    pub fn call_cancel(&self, complete: bool) -> Result<()> {
        let mut flag = i32::from(complete);
        let argument = if self.cancel.caller().is_fortran() { &raw mut flag as usize } else { complete.into() };
        // SAFETY: a cancel function's second argument is a logical value.
        unsafe { self.call(self.cancel, argument) }
    }

    /// # Safety
    /// `function` takes the state and `argument`.
    unsafe fn call(&self, function: Function, argument: usize) -> Result<()> {
        type C = unsafe extern "C" fn(usize, usize) -> i32;
        type Fortran = unsafe extern "C" fn(usize, usize, &mut i32);
        let mut code = 0;
        match function.address {
            0 => {}
            // SAFETY: the caller's promise; Fortran returns the code through one more argument.
            address if function.caller().is_fortran() => unsafe {
                transmute::<usize, Fortran>(address)(self.state, argument, &mut code);
            },
            // SAFETY: the caller's promise.
            address => code = unsafe { transmute::<usize, C>(address)(self.state, argument) },
        }
        function.check(code)
    }
}

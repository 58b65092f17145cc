//! The callbacks of an attribute key. The parent module's safety argument covers them.

use std::mem::transmute;

use super::Function;
use crate::Result;

/// The arguments of `MPI_Comm_create_keyval` and its like.
pub struct AttributeFunctions {
    /// Null copies nothing, and the standard ABI's `MPI_DUP_FN` copies the value.
    pub copy: Function,
    /// May be null.
    pub delete: Function,
    /// The program's own word, for both.
    pub state: i64,
}

impl AttributeFunctions {
    /// The value that a duplicate of the object `handle` gets, if any.
    pub fn copy(&self, mut handle: i64, mut key: i32, mut value: i64) -> Result<Option<i64>> {
        type C = unsafe extern "C" fn(i64, i32, i64, i64, &mut i64, &mut i32) -> i32;
        type Fortran = unsafe extern "C" fn(&mut i64, &mut i32, &mut i64, &mut i64, &mut i64, &mut i32, &mut i32);
        let (mut state, mut copy, mut keep, mut code) = (self.state, 0, 0, 0);
        match self.copy.address {
            0 => {}
            1 => (copy, keep) = (value, 1),
            // SAFETY: the type of every attribute copy function in Fortran.
            address if self.copy.caller().is_fortran() => unsafe {
                let function = transmute::<usize, Fortran>(address);
                function(&mut handle, &mut key, &mut state, &mut value, &mut copy, &mut keep, &mut code);
            },
            address => {
                // SAFETY: and in C.
                code = unsafe { transmute::<usize, C>(address)(handle, key, state, value, &mut copy, &mut keep) }
            }
        }
        self.copy.check(code).map(|()| (keep != 0).then_some(copy))
    }

    /// Tells the program that the object `handle` is losing `value`.
    pub fn delete(&self, mut handle: i64, mut key: i32, mut value: i64) -> Result<()> {
        type C = unsafe extern "C" fn(i64, i32, i64, i64) -> i32;
        type Fortran = unsafe extern "C" fn(&mut i64, &mut i32, &mut i64, &mut i64, &mut i32);
        let (mut state, mut code) = (self.state, 0);
        match self.delete.address {
            0 => {}
            // SAFETY: the type of every attribute delete function in Fortran.
            address if self.delete.caller().is_fortran() => unsafe {
                transmute::<usize, Fortran>(address)(&mut handle, &mut key, &mut value, &mut state, &mut code);
            },
            // SAFETY: and in C.
            address => code = unsafe { transmute::<usize, C>(address)(handle, key, value, state) },
        }
        self.delete.check(code)
    }
}

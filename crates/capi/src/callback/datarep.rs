//! The callbacks of a data representation. The parent module's safety argument covers them.

use std::mem::transmute;
use std::ops::Range;

use rankwire_datatype::{Named, Typed};
use rankwire_engine::ErrorClass;
use rankwire_engine::file::Direction;

use super::Function;
use crate::failure::fail;
use crate::objects::{Handle, kind};
use crate::{Failure, Result};

/// The arguments of `MPI_Register_datarep`.
#[derive(Clone, Copy)]
pub struct DatarepFunctions {
    read: Function,
    write: Function,
    extent: Function,
    /// The program's own word.
    state: i64,
}

impl DatarepFunctions {
    /// Either conversion may be `MPI_CONVERSION_FN_NULL`.
    pub fn new(read: Function, write: Function, extent: Function, state: i64) -> Result<Self> {
        Ok(Self { read, write, extent: extent.required()?, state })
    }

    fn conversion(&self, direction: Direction) -> Function {
        if direction == Direction::Read { self.read } else { self.write }
    }

    /// Whether the program converts data that goes this way.
    pub fn converts(&self, direction: Direction) -> bool {
        self.conversion(direction).address != 0
    }

    /// The bytes that a basic type takes in the file.
    pub fn size_of(&self, named: Named) -> Result<usize> {
        type C = unsafe extern "C" fn(i64, &mut i64, i64) -> i32;
        type Fortran = unsafe extern "C" fn(&mut i64, &mut i64, &mut i64, &mut i32);
        let Function { address, parameter } = self.extent;
        let mut datatype = Handle::<kind::Datatype>::of_named(named).word(parameter.abi);
        let (mut extent, mut state, mut code) = (0, self.state, 0);
        if parameter.caller().is_fortran() {
            // SAFETY: the type of an extent function in Fortran.
            unsafe { transmute::<usize, Fortran>(address)(&mut datatype, &mut extent, &mut state, &mut code) }
        } else {
            // SAFETY: and in C.
            code = unsafe { transmute::<usize, C>(address)(datatype, &mut extent, state) }
        }
        check(self.extent, code)?;
        if extent <= 0 {
            fail!(Conversion, "{parameter} gave {} the extent {extent}, but it must be positive", named.name());
        }
        Ok(extent as usize)
    }

    /// Converts the basic `items` of `data`, whose type has the handle `datatype`, to or from `in_file`.
    pub fn convert(
        &self,
        direction: Direction,
        (data, mut datatype): (&Typed, i64),
        items: Range<usize>,
        in_file: &mut [u8],
    ) -> Result<()> {
        type C = unsafe extern "C" fn(*mut u8, i64, usize, *mut u8, usize, i64) -> i32;
        type Fortran = unsafe extern "C" fn(*mut u8, &mut i64, &mut usize, *mut u8, &mut usize, &mut i64, &mut i32);
        let function = self.conversion(direction).required()?;
        let (mut count, mut position, mut state, mut code) = (items.len(), items.start, self.state, 0);
        if function.caller().is_fortran() {
            copy_unchanged(direction, data, items, in_file);
            // SAFETY: the type of a conversion function in Fortran; both buffers hold the items.
            unsafe {
                let (function, file) = (transmute::<usize, Fortran>(function.address), in_file.as_mut_ptr());
                function(data.address(), &mut datatype, &mut count, file, &mut position, &mut state, &mut code);
            }
        } else {
            // SAFETY: and in C, where the count travels in one register whatever its width.
            code = unsafe {
                let function = transmute::<usize, C>(function.address);
                function(data.address(), datatype, count, in_file.as_mut_ptr(), position, state)
            }
        }
        check(function, code)
    }
}

/// Fortran's `MPI_CONVERSION_FN_NULL` is a subroutine that does nothing, at an address that depends on how the program
/// was linked. Copying the bytes first makes calling it right.
fn copy_unchanged(direction: Direction, data: &Typed, items: Range<usize>, in_file: &mut [u8]) {
    let [Some(start), Some(end)] = [items.start, items.end].map(|items| data.datatype().bytes_in(items)) else {
        return;
    };
    match direction {
        _ if end - start != in_file.len() => {}
        Direction::Read => data.buffer().unpack(start, in_file),
        Direction::Write => data.buffer().pack(start, in_file),
    }
}

fn check(function: Function, code: i32) -> Result<()> {
    function.check(code).map_err(|failure| Failure::new(ErrorClass::Conversion, format_args!("{}", failure.error())))
}

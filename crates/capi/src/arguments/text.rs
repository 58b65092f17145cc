//! Strings: ended by a zero in C, padded with blanks in Fortran.
//!
//! A word from C is the address of the characters, and one from Fortran that of a [`FortranText`] on the entry point's
//! stack. Both come from a [`crate::Frame`], so a string to read is whole, and one to write has the room that the
//! standard says, which the call passes to [`TextOut::set`].
#![expect(unsafe_code)]

use std::ffi::{CStr, OsString, c_char};
use std::os::unix::ffi::OsStringExt;

use super::{Decode, InOut, raw};
use crate::abi::Constant;
use crate::{Parameter, Result};

/// A `CHARACTER` argument, with the length that Fortran passes out of sight.
pub struct FortranText {
    address: *mut u8,
    len: usize,
}

impl FortranText {
    /// `len` is that of one string, if there is an array of them.
    pub fn new(address: i64, len: usize) -> Self {
        Self { address: address as *mut u8, len }
    }
}

/// The characters' address, and their number if Fortran passed them.
fn locate(word: i64, parameter: Parameter) -> (*mut u8, Option<usize>) {
    if word == 0 || !parameter.caller().is_fortran() {
        return (word as *mut u8, None);
    }
    // SAFETY: a Fortran entry point passes the address of a `FortranText`.
    let text = unsafe { &*(word as *const FortranText) };
    (text.address, Some(text.len))
}

/// Takes off those blanks of a Fortran string that do not count.
type Trim = fn(&[u8]) -> &[u8];

/// A zero ends a Fortran string too, since programs write `name // c_null_char` for libraries that are made of C.
///
/// # Safety
/// `address` is that of `len` characters, or of a C string.
unsafe fn read(address: *const u8, len: Option<usize>, trim: Trim) -> Vec<u8> {
    let Some(len) = len else {
        // SAFETY: the caller's promise.
        return unsafe { CStr::from_ptr(address.cast::<c_char>()) }.to_bytes().to_vec();
    };
    // SAFETY: the caller's promise.
    let padded = unsafe { std::slice::from_raw_parts(address, len) };
    trim(CStr::from_bytes_until_nul(padded).map_or(padded, CStr::to_bytes)).to_vec()
}

fn bytes(word: i64, parameter: Parameter, trim: Trim) -> Option<Vec<u8>> {
    let (address, len) = locate(word, parameter);
    // SAFETY: the program passed a string.
    (!address.is_null()).then(|| unsafe { read(address, len, trim) })
}

/// A string's bytes, without Fortran's blanks at either end, or `None` for a null pointer.
impl Decode for Option<Vec<u8>> {
    type Raw = raw::Text;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        Ok(bytes(word, parameter, <[u8]>::trim_ascii))
    }
}

/// For names that the program chooses, which need not be UTF-8.
impl Decode for OsString {
    type Raw = raw::Text;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        bytes(word, parameter, <[u8]>::trim_ascii).map(Self::from_vec).ok_or_else(|| parameter.null())
    }
}

/// For names that the library chose. Those are ASCII, so a byte that is replaced here matched none of them anyway.
impl Decode for String {
    type Raw = raw::Text;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        Ok(OsString::decode(word, parameter)?.to_string_lossy().into_owned())
    }
}

/// An object's name or an error's text, whose leading blanks count in Fortran too.
pub struct Caption(pub Vec<u8>);

impl Decode for Caption {
    type Raw = raw::Text;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        bytes(word, parameter, <[u8]>::trim_ascii_end).map(Self).ok_or_else(|| parameter.null())
    }
}

/// Where a string goes.
pub struct TextOut {
    address: *mut u8,
    fortran_len: Option<usize>,
    parameter: Parameter,
}

impl TextOut {
    /// Stores as much of `text` as fits into `room` bytes with its terminator, and tells how much that was.
    pub fn set(&self, text: &[u8], room: usize) -> Result<usize> {
        if room == 0 {
            return Ok(0);
        }
        if self.address.is_null() {
            return Err(self.parameter.null());
        }
        let len = text.len().min(room - 1).min(self.fortran_len.unwrap_or(usize::MAX));
        let (filler, count) = self.fortran_len.map_or((0, 1), |whole| (b' ', whole - len));
        // SAFETY: the string has `room` bytes in C, and `fortran_len` in Fortran.
        unsafe {
            self.address.copy_from(text.as_ptr(), len);
            self.address.add(len).write_bytes(filler, count);
        }
        Ok(len)
    }

    /// The same, when `room` comes in a variable, which gets the room that all of `text` needs.
    pub fn set_and_measure(&self, text: &[u8], room: InOut<usize>) -> Result<()> {
        // Fortran does not count a terminator.
        let uncounted = usize::from(self.fortran_len.is_some());
        self.set(text, if room.value == 0 { 0 } else { room.value + uncounted })?;
        room.set(text.len() + 1 - uncounted);
        Ok(())
    }

    /// Whether the argument is a null pointer.
    pub fn is_null(&self) -> bool {
        self.address.is_null()
    }

    /// As [`set`](Self::set), when a constant such as `MPI_MAX_OBJECT_NAME` gives the room.
    pub fn set_within(&self, text: impl AsRef<[u8]>, room: Constant) -> Result<usize> {
        self.set(text.as_ref(), self.parameter.abi.value(room) as usize)
    }
}

impl Decode for TextOut {
    type Raw = raw::Text;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        let (address, fortran_len) = locate(word, parameter);
        Ok(Self { address, fortran_len, parameter })
    }
}

/// An array of strings, such as `argv`.
pub struct Texts {
    address: *mut u8,
    fortran_len: Option<usize>,
}

impl Texts {
    /// The string at `index`, which the array must have. `None` for a null array, and for the null or blank string
    /// that ends a list.
    pub fn get(&self, index: usize) -> Option<Vec<u8>> {
        if self.address.is_null() {
            return None;
        }
        let trim = <[u8]>::trim_ascii;
        // SAFETY: C passes an array of addresses of strings, and Fortran strings of one length, back to back.
        unsafe {
            match self.fortran_len {
                Some(len) => Some(read(self.address.add(index * len), Some(len), trim)).filter(|text| !text.is_empty()),
                None => {
                    let text = self.address.cast::<*const u8>().add(index).read();
                    (!text.is_null()).then(|| read(text, None, trim))
                }
            }
        }
    }

    /// The strings up to the one that ends the list.
    pub fn list(&self) -> impl Iterator<Item = Vec<u8>> {
        (0..).map_while(|index| self.get(index))
    }

    /// The list at `row`, if the argument is an array of `rows` lists. Fortran stores those column by column.
    pub fn list_at(&self, row: usize, rows: usize) -> Vec<Vec<u8>> {
        if self.address.is_null() || self.fortran_len.is_some() {
            return (row..).step_by(rows).map_while(|index| self.get(index)).collect();
        }
        // SAFETY: C passes an array of addresses of lists.
        Self { address: unsafe { self.address.cast::<*mut u8>().add(row).read() }, fortran_len: None }.list().collect()
    }
}

impl Decode for Texts {
    type Raw = raw::Texts;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        let (address, fortran_len) = locate(word, parameter);
        Ok(Self { address, fortran_len })
    }
}

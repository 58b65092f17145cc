//! Arguments that point to integers or handles, which are four or eight bytes wide as the entry point says.
//!
//! An address here comes from a [`crate::Frame`], so it is null or points to as many values as the standard says of
//! that parameter. A call passes that number to [`Array::first`]. Null is refused before any access. Accesses may be
//! unaligned, and make no references, so arguments may overlap.
#![expect(unsafe_code)]

use std::marker::PhantomData;

use rankwire_engine::ErrorClass;

use super::raw::{Pointer, Raw};
use super::{Decode, Encode};
use crate::abi::Constant;
use crate::{Failure, Parameter, Result};

/// An array whose length the call has yet to work out. It may be null, or a sentinel, until then.
pub struct Array<T> {
    address: *mut u8,
    parameter: Parameter,
    element: PhantomData<T>,
}

impl<T> Array<T> {
    #[inline(always)]
    pub(super) fn at(word: i64, parameter: Parameter) -> Self {
        Self { address: word as *mut u8, parameter, element: PhantomData }
    }

    /// Whether the argument is this sentinel, such as `MPI_UNWEIGHTED`.
    #[inline(always)]
    pub fn is(&self, sentinel: Constant) -> bool {
        self.address as i64 == self.parameter.abi.value(sentinel)
    }

    /// The first `len` elements.
    #[inline(always)]
    pub fn first(&self, len: usize) -> Result<Elements<T>> {
        self.try_first(len).ok_or_else(|| not_memory(self.address as usize, self.parameter))
    }

    #[inline(always)]
    pub(super) fn try_first(&self, len: usize) -> Option<Elements<T>> {
        // Every sentinel is a small number, and Linux never maps the first page.
        let is_memory = self.address as usize >= 4096 || len == 0;
        is_memory.then_some(Elements { address: self.address, len, parameter: self.parameter, element: PhantomData })
    }

    /// Decodes the first `len` elements.
    pub fn read(&self, len: usize) -> Result<Vec<T>>
    where
        T: Decode,
    {
        let elements = self.first(len)?;
        (0..len).map(|index| elements.get(index)).collect()
    }

    /// Stores `values` from the start.
    pub fn write(&self, values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> Result<()>
    where
        T: Encode,
    {
        let values = values.into_iter();
        let elements = self.first(values.len())?;
        values.enumerate().for_each(|(index, value)| elements.set(index, value));
        Ok(())
    }
}

#[cold]
#[inline(never)]
fn not_memory(address: usize, parameter: Parameter) -> Failure {
    match address {
        0 => parameter.null(),
        _ => parameter.refuse(ErrorClass::Arg, address as i64, "point to memory"),
    }
}

impl<T: Decode> Decode for Array<T> {
    type Raw = Pointer<T::Raw>;

    #[inline(always)]
    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        Ok(Self::at(word, parameter))
    }
}

/// An array that the call only writes to.
pub struct ArrayOut<T>(Array<T>);

impl<T> std::ops::Deref for ArrayOut<T> {
    type Target = Array<T>;

    #[inline(always)]
    fn deref(&self) -> &Array<T> {
        &self.0
    }
}

impl<T: Encode> Decode for ArrayOut<T> {
    type Raw = Pointer<T::Raw>;

    #[inline(always)]
    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        Ok(Self(Array::at(word, parameter)))
    }
}

/// An array of known length.
#[derive(Clone, Copy)]
pub struct Elements<T> {
    address: *mut u8,
    len: usize,
    parameter: Parameter,
    element: PhantomData<T>,
}

impl<T> Elements<T> {
    /// Its positions.
    #[inline(always)]
    pub fn indices(&self) -> std::ops::Range<usize> {
        0..self.len
    }

    /// Decodes one element.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Result<T>
    where
        T: Decode,
    {
        T::decode(self.load(index, T::Raw::SIGNED), self.parameter)
    }

    /// Stores one element.
    #[inline(always)]
    pub fn set(&self, index: usize, value: T)
    where
        T: Encode,
    {
        self.store(index, value.encode(self.parameter));
    }

    #[inline(always)]
    pub(super) fn parameter(&self) -> Parameter {
        self.parameter
    }

    #[inline(always)]
    pub(crate) fn load(&self, index: usize, signed: bool) -> i64 {
        assert!(index < self.len);
        // SAFETY: the element lies within the program's array.
        unsafe {
            match (self.parameter.is_wide(), signed) {
                (true, _) => self.address.cast::<i64>().add(index).read_unaligned(),
                (false, true) => self.address.cast::<i32>().add(index).read_unaligned().into(),
                (false, false) => self.address.cast::<u32>().add(index).read_unaligned().into(),
            }
        }
    }

    #[inline(always)]
    pub(super) fn store(&self, index: usize, word: i64) {
        assert!(index < self.len);
        // SAFETY: the element lies within the program's array.
        unsafe {
            match self.parameter.is_wide() {
                true => self.address.cast::<i64>().add(index).write_unaligned(word),
                false => self.address.cast::<i32>().add(index).write_unaligned(word as i32),
            }
        }
    }
}

/// Where one result goes. A null pointer is refused before the call does anything.
pub struct Out<T>(Elements<T>);

impl<T: Encode> Out<T> {
    /// Stores the result.
    #[inline(always)]
    pub fn set(&self, value: T) {
        self.0.set(0, value);
    }

    /// Stores the result, as the last step of a call.
    #[inline(always)]
    pub fn give(self, value: T) -> Result<()> {
        self.set(value);
        Ok(())
    }
}

impl<T: Encode> Decode for Out<T> {
    type Raw = Pointer<T::Raw>;

    #[inline(always)]
    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        Array::at(word, parameter).first(1).map(Self)
    }

    #[inline(always)]
    fn ordinary(word: i64, parameter: Parameter) -> Option<Self> {
        Array::at(word, parameter).try_first(1).map(Self)
    }
}

/// `None` is a null pointer, by which the program declines a result.
impl<T: Encode> Decode for Option<Out<T>> {
    type Raw = Pointer<T::Raw>;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        (word != 0).then(|| Out::decode(word, parameter)).transpose()
    }
}

/// A variable of the program's that the call reads, and may replace.
pub struct InOut<T> {
    /// What it held when the call began.
    pub value: T,
    place: Elements<T>,
}

impl<T: Decode> InOut<T> {
    /// Replaces it.
    #[inline(always)]
    pub fn set<New: Encode<Raw = T::Raw>>(&self, value: New) {
        self.place.store(0, value.encode(self.place.parameter));
    }
}

impl<T: Decode> Decode for InOut<T> {
    type Raw = Pointer<T::Raw>;

    #[inline(always)]
    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        let place = Array::at(word, parameter).first(1)?;
        Ok(Self { value: place.get(0)?, place })
    }

    #[inline(always)]
    fn ordinary(word: i64, parameter: Parameter) -> Option<Self> {
        let place = Array::at(word, parameter).try_first(1)?;
        Some(Self { value: T::ordinary(place.load(0, T::Raw::SIGNED), parameter)?, place })
    }
}

/// `None` is a null pointer.
impl<T: Decode> Decode for Option<InOut<T>> {
    type Raw = Pointer<T::Raw>;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        (word != 0).then(|| InOut::decode(word, parameter)).transpose()
    }
}

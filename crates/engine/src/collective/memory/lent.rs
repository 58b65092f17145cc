//! Raw views of memory that Rust owns.
//!
//! # Safety argument
//!
//! A [`Lent`] keeps the memory borrowed while its view is used. Algorithms get a reference to the view and keep no
//! clone of it beyond their own end; a message keeps the borrow until it is dropped. Only views of exclusive borrows
//! are written to: a receive asks for a [`Writable`].
#![expect(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Deref;

use bytemuck::Pod;
use rankwire_datatype::{Buffer, Datatype, Named, Typed};

use super::Blocks;

/// A [`Buffer`] or [`Blocks`] that is valid for `'a`.
pub(crate) struct Lent<'a, T>(T, PhantomData<&'a mut [u8]>);

impl<T> Deref for Lent<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'a> Lent<'a, Buffer> {
    /// A view that may be written to.
    pub fn of<T: Pod>(values: &'a mut [T]) -> Self {
        // SAFETY: the borrow is exclusive and lasts as long as the view, and any bytes make a `T`.
        Self(unsafe { Buffer::from_raw(values.as_mut_ptr().cast(), size_of_val(values)) }, PhantomData)
    }

    /// For a message, which takes over the borrow.
    pub(in crate::collective) fn into_inner(self) -> Buffer {
        self.0
    }
}

impl<'a> Lent<'a, Blocks> {
    /// `values` as `count` blocks of equal size.
    pub fn even<T: Pod>(values: &'a mut [T], count: u32) -> Self {
        let len = size_of_val(values) / count as usize;
        // SAFETY: the borrow is exclusive and holds `count` such blocks, one for each rank of the team.
        let blocks = unsafe {
            Typed::new(values.as_mut_ptr().cast(), len, Datatype::named(Named::Byte))
                .map(|first| Blocks::repeating(first))
        };
        Self(blocks.expect("a slice is not too long"), PhantomData)
    }

    /// `values` as blocks from each of `bounds` to the next.
    pub fn cut<T: Pod>(values: &'a mut [T], bounds: &[usize]) -> Self {
        let whole = Lent::of(values);
        let block = |ends: &[usize]| whole.slice(ends[0] * size_of::<T>(), (ends[1] - ends[0]) * size_of::<T>());
        Self(Blocks::listed(bounds.windows(2).filter_map(block).collect()), PhantomData)
    }
}

impl<'a> From<&'a [u8]> for Lent<'a, Buffer> {
    fn from(bytes: &'a [u8]) -> Self {
        // SAFETY: the borrow lasts as long as the view, which is only read: a shared slice is not `Writable`.
        Self(unsafe { Buffer::from_raw(bytes.as_ptr().cast_mut(), bytes.len()) }, PhantomData)
    }
}

impl<'a> From<&'a mut [u8]> for Lent<'a, Buffer> {
    fn from(bytes: &'a mut [u8]) -> Self {
        Self::of(bytes)
    }
}

impl From<Buffer> for Lent<'_, Buffer> {
    fn from(buffer: Buffer) -> Self {
        Self(buffer, PhantomData)
    }
}

impl<'a> From<&'a Buffer> for Lent<'a, Buffer> {
    fn from(buffer: &'a Buffer) -> Self {
        buffer.clone().into()
    }
}

/// Memory that a message may be received into.
pub(crate) trait Writable<'a>: Into<Lent<'a, Buffer>> {}

impl<'a> Writable<'a> for &'a mut [u8] {}
impl<'a> Writable<'a> for &'a Buffer {}
impl Writable<'_> for Buffer {}

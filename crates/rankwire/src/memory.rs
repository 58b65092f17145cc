//! Where the program's memory becomes the engine's views, which carry no lifetime.
//!
//! # Safety argument
//!
//! A [`Region`] describes borrowed items of plain data: all their bytes are initialised, and any bytes make valid
//! items. Only this crate can make one or turn one into a view. It lets the engine write only to a region of an
//! exclusive borrow, and it uses each view in one of three ways:
//!
//! - in a blocking call, which is done with the view when it returns, also with an error, while the borrow lasts;
//! - in a [`Scope`](crate::Scope), whose borrows outlast the call that made it. That call completes every operation,
//!   and the program never owns the scope, so it cannot forget it;
//! - in a [`Request`](crate::Request), which owns the `Vec` and leaves it alone until the operation is complete. Moving
//!   a `Vec` does not move its items, forgetting the request leaks them, and dropping it hands them to a task.
//!
//! Wherever the program's code runs while memory is lent, a panic ends the job instead of unwinding.
#![expect(unsafe_code)]

use bytemuck::Pod;
use rankwire_datatype::{Buffer, Datatype, Named, Typed};
use rankwire_engine::collective::Blocks;

use crate::data::item_size;
use crate::error::fail;
use crate::{Error, Result};

/// Where some items lie.
pub struct Region {
    address: *mut u8,
    /// In bytes, without the gaps.
    len: usize,
    /// One element of this covers all items, if they have gaps.
    strides: Option<Datatype>,
}

impl Region {
    #[inline(always)]
    pub(crate) fn of<T: Pod>(items: &[T]) -> Self {
        Self { address: items.as_ptr().cast_mut().cast(), len: items.len() * item_size::<T>(), strides: None }
    }

    #[inline(always)]
    pub(crate) fn of_mut<T: Pod>(items: &mut [T]) -> Self {
        Self { len: items.len() * item_size::<T>(), address: items.as_mut_ptr().cast(), strides: None }
    }

    #[cfg(feature = "ndarray")]
    pub(crate) fn strided(first: *mut u8, strides: Datatype) -> Self {
        Self { address: first, len: strides.size(), strides: Some(strides) }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn buffer(&self) -> Buffer {
        // SAFETY: see the module's argument.
        unsafe {
            match &self.strides {
                None => Buffer::from_raw(self.address, self.len),
                Some(strides) => Buffer::laid_out(self.address, self.len, strides.layout()),
            }
        }
    }

    pub(crate) fn typed(&self) -> Result<Typed> {
        let (count, datatype) = self.strides.as_ref().map_or((self.len, bytes()), |strides| (1, strides));
        // SAFETY: see the module's argument.
        unsafe { Typed::new(self.address, count, datatype) }.map_err(Error::of_datatype)
    }

    /// The region of a slice, as items of a type that has no gaps.
    #[inline]
    pub(crate) fn items(&self, item: &Datatype) -> Result<Typed> {
        assert!(self.strides.is_none() && item.extent().cast_unsigned() == item.size());
        // SAFETY: that many items lie inside the slice; see the module's argument for the rest.
        unsafe { Typed::new(self.address, self.len / item.size(), item) }.map_err(Error::of_datatype)
    }

    /// The region of a slice of `T`, cut evenly for an operation that has exactly `count` ranks or neighbours.
    #[inline]
    pub(crate) fn blocks<T>(&self, count: usize) -> Result<Blocks> {
        let items = self.len / item_size::<T>();
        if !items.is_multiple_of(count) {
            fail!(Count, "{items} items cannot be divided evenly among {count} ranks");
        }
        let first = self.items(bytes())?.elements(0..self.len.checked_div(count).unwrap_or(0));
        // SAFETY: the slice holds `count` such blocks.
        Ok(unsafe { Blocks::repeating(first) })
    }
}

#[inline(always)]
pub(crate) fn bytes() -> &'static Datatype {
    Datatype::named(Named::Byte)
}

/// A datatype that stands for one `T`.
pub(crate) fn item_datatype<T>() -> Result<Datatype> {
    Datatype::contiguous(item_size::<T>(), bytes()).map_err(Error::of_datatype)
}

/// A block to read for each slice.
pub(crate) fn blocks_of<T: Pod>(pieces: &[&[T]]) -> Blocks {
    Blocks::listed(pieces.iter().map(|piece| Region::of(piece).buffer()).collect())
}

/// A block to fill for each `Vec`.
pub(crate) fn blocks_of_mut<T: Pod>(pieces: &mut [Vec<T>]) -> Blocks {
    Blocks::listed(pieces.iter_mut().map(|piece| Region::of_mut(piece).buffer()).collect())
}

//! The accesses to a window.

use std::marker::PhantomData;
use std::{fmt, slice};

use bytemuck::Pod;
use rankwire_datatype::{self as datatype, Buffer, Datatype, Named};
use rankwire_engine::window::{self as engine, Place, Update};

use super::Window;
use crate::error::fail;
use crate::memory::Region;
use crate::op::element_of;
use crate::{Data, DataMut, Error, Number, Op, Result, job};

/// The right to access a [`Window`], for the length of a closure.
///
/// Each call names a rank and an index into its items, and is done with its buffer when it returns. Calls on the same
/// items take effect in their order, and writes have reached their target when the epoch ends.
///
/// Unless the epoch is [exclusive](Window::lock), other ranks may use the same items meanwhile. Reads and writes then
/// take turns with theirs, in pieces of up to 8 KiB, so a conflict gives a mix of the values and nothing worse.
///
/// ```
/// # rankwire::test(2, |world| {
/// let mut window = rankwire::Window::<u8>::new(world, 4)?;
/// window.fence(|epoch| epoch.put(b"hi", 1 - world.rank(), 2))?;
/// assert_eq!(window.local(|items| items.to_vec())?, b"\0\0hi");
/// # Ok(()) });
/// ```
pub struct Epoch<'window, T> {
    window: &'window Window<T>,
    is_exclusive: bool,
    /// Two threads in one exclusive epoch would race.
    one_thread: PhantomData<*const ()>,
}

impl<'window, T: Pod> Epoch<'window, T> {
    pub(super) fn new(window: &'window Window<T>, is_exclusive: bool) -> Self {
        Self { window, is_exclusive, one_thread: PhantomData }
    }

    /// Writes `data` to the items of `rank` from `index` on.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// let mut window = rankwire::Window::<usize>::new(world, 3)?;
    /// window.fence(|epoch| epoch.put(&(10 + world.rank()), 0, world.rank()))?;
    /// assert_eq!(window.local(|items| items[2])?, [12, 0, 0][world.rank()]);
    /// # Ok(()) });
    /// ```
    pub fn put(&self, data: &(impl Data<Item = T> + ?Sized), rank: usize, index: usize) -> Result<()> {
        let data = data.region()?.buffer();
        self.change(rank, index, |window, rank, index| {
            let place = Place::contiguous(rank, index, data.len());
            if self.is_exclusive {
                return window.put(&data, place);
            }
            window.accumulate(&data, None, place, update(datatype::Op::Replace, element_of::<T>())?)
        })
    }

    /// Fills `into` from the items of `rank` from `index` on.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// let (mut window, mut theirs) = (rankwire::Window::new(world, 2)?, [9; 2]);
    /// window.local(|items| items.fill(world.rank()))?;
    /// window.fence(|epoch| epoch.get(&mut theirs, 1 - world.rank(), 0))?;
    /// assert_eq!(theirs, [1 - world.rank(); 2]);
    /// # Ok(()) });
    /// ```
    pub fn get(&self, into: &mut (impl DataMut<Item = T> + ?Sized), rank: usize, index: usize) -> Result<()> {
        let into = into.region_mut()?.buffer();
        self.access(rank, index, |window, rank, index| {
            let place = Place::contiguous(rank, index, into.len());
            if self.is_exclusive {
                return window.get(&into, place);
            }
            window.accumulate(&Buffer::empty(), Some(&into), place, update(datatype::Op::NoOp, element_of::<T>())?)
        })
    }

    /// Waits until this rank's writes to `rank` have arrived, in an epoch that a lock has opened.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// let (mut window, mut heard) = (rankwire::Window::<u8>::new(world, 1)?, 0u8);
    /// window.lock_all(|epoch| {
    ///     epoch.put(&1u8, 1 - world.rank(), 0)?;
    ///     epoch.flush(1 - world.rank())?;
    ///     world.barrier()?;
    ///     epoch.get(&mut heard, world.rank(), 0)
    /// })?;
    /// assert_eq!(heard, 1);
    /// # Ok(()) });
    /// ```
    pub fn flush(&self, rank: usize) -> Result<()> {
        self.window.inner.flush(self.window.members.check_rank("target", rank)?).map_err(Error)
    }

    /// An [`access`](Self::access) that writes. Accumulates keep their order, but the plain puts and gets of an
    /// exclusive epoch could pass it.
    fn change(
        &self,
        rank: usize,
        index: usize,
        start: impl FnOnce(&engine::Window, u32, isize) -> rankwire_engine::Result<()>,
    ) -> Result<()> {
        self.access(rank, index, start)?;
        if self.is_exclusive && self.window.inner.may_reorder() { self.flush(rank) } else { Ok(()) }
    }

    /// Starts an access, and waits until it is done with its buffers.
    fn access(
        &self,
        rank: usize,
        index: usize,
        start: impl FnOnce(&engine::Window, u32, isize) -> rankwire_engine::Result<()>,
    ) -> Result<()> {
        let (window, rank) = (&*self.window.inner, self.window.members.check_rank("target", rank)?);
        let Ok(index) = isize::try_from(index) else { fail!(RmaRange, "no window has an item at index {index}") };
        let started = start(window, rank, index);
        // Returning now would end the borrow of a buffer that is still in use, also by an access that failed half way.
        let request = window.request(rank).unwrap_or_else(|error| job::end(1, &format!("cannot go on: {error}")));
        let ended = window.comm().engine().wait(request).and_then(|ending| ending.into_result());
        started.and(ended).map(drop).map_err(Error)
    }
}

impl<T: Number> Epoch<'_, T> {
    /// Combines `data` into the items of `rank` from `index` on, each atomically. The operation must be predefined.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// let mut window = rankwire::Window::<f64>::new(world, 2)?;
    /// window.fence(|epoch| epoch.accumulate(&[1.0, 0.5], 0, 0, rankwire::Op::SUM))?;
    /// assert_eq!(window.local(|items| items[1])?, [1.5, 0.0, 0.0][world.rank()]);
    /// # Ok(()) });
    /// ```
    pub fn accumulate(
        &self,
        data: &(impl Data<Item = T> + ?Sized),
        rank: usize,
        index: usize,
        op: Op<T>,
    ) -> Result<()> {
        self.combine(&data.region()?.buffer(), None, rank, index, &op)
    }

    /// Atomically combines `value` into one item, and gives what that was. The operation must be predefined.
    ///
    /// ```
    /// # rankwire::test(1, |world| {
    /// let mut window = rankwire::Window::<u32>::new(world, 1)?;
    /// let mut add = |step| window.lock_all(|epoch| epoch.fetch_and_op(step, 0, 0, rankwire::Op::SUM));
    /// assert_eq!((add(5)?, add(1)?), (0, 5));
    /// # Ok(()) });
    /// ```
    pub fn fetch_and_op(&self, value: T, rank: usize, index: usize, op: Op<T>) -> Result<T> {
        let mut old = [value];
        let (operand, result) = (Region::of(slice::from_ref(&value)).buffer(), Region::of_mut(&mut old).buffer());
        self.combine(&operand, Some(&result), rank, index, &op)?;
        Ok(old[0])
    }

    /// Atomically makes an integer `new` if it is `expected`, and gives what it was.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// let mut window = rankwire::Window::<usize>::new(world, 1)?;
    /// let won = window.lock_shared(0, |epoch| epoch.compare_and_swap(0, world.rank() + 1, 0, 0))? == 0;
    /// assert_eq!(world.all_reduce(u8::from(won), rankwire::Op::SUM)?, 1);
    /// # Ok(()) });
    /// ```
    pub fn compare_and_swap(&self, expected: T, new: T, rank: usize, index: usize) -> Result<T>
    where
        T: Eq,
    {
        let mut values = [[new], [expected], [expected]];
        let buffers = values.each_mut().map(|value| Region::of_mut(value).buffer());
        self.change(rank, index, |window, rank, index| {
            window.compare_and_swap(buffers.each_ref(), rank, index, T::ELEMENT.0)
        })?;
        Ok(values[2][0])
    }

    fn combine(&self, operand: &Buffer, result: Option<&Buffer>, rank: usize, index: usize, op: &Op<T>) -> Result<()> {
        let Some((op, element)) = op.as_predefined() else {
            fail!(Op, "a closure cannot run on another rank: use a predefined operation, or an exclusive lock");
        };
        self.change(rank, index, |window, rank, index| {
            window.accumulate(operand, result, Place::contiguous(rank, index, operand.len()), update(op, element)?)
        })
    }
}

#[inline]
fn update(op: datatype::Op, element: Named) -> rankwire_engine::Result<Update> {
    Update::new(op, Datatype::named(element))
}

impl<T> fmt::Debug for Epoch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Epoch").field("is_exclusive", &self.is_exclusive).finish_non_exhaustive()
    }
}

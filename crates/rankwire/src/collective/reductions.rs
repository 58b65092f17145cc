//! Collectives that combine the ranks' values.

use std::slice;

use bytemuck::Pod;
use rankwire_datatype::{self as datatype, Named};
use rankwire_engine::collective::{Allreduce, Exscan, Reduce, ReduceScatter, Scan};

use crate::data::zeroed;
use crate::error::fail;
use crate::memory::Region;
use crate::{Comm, Op, Result};

/// # Reductions
///
/// The plain forms combine one value from each rank. The `_slice` forms combine slices of one length item by item, in
/// place.
impl Comm {
    /// Gives every rank the combination of all ranks' values.
    ///
    /// ```
    /// # rankwire::test(4, |world| {
    /// assert_eq!(world.all_reduce(0.25, rankwire::Op::SUM)?, 1.0);
    /// # Ok(()) });
    /// ```
    #[inline]
    pub fn all_reduce<T: Pod>(&self, mut value: T, op: Op<T>) -> Result<T> {
        self.all_reduce_slice(slice::from_mut(&mut value), op).map(|()| value)
    }

    /// Replaces every rank's `data` with the combination of them all.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// let mut histogram = vec![1, world.rank()];
    /// world.all_reduce_slice(&mut histogram, rankwire::Op::SUM)?;
    /// assert_eq!(histogram, [3, 3]);
    /// # Ok(()) });
    /// ```
    #[inline]
    pub fn all_reduce_slice<T: Pod>(&self, data: &mut [T], op: Op<T>) -> Result<()> {
        let region = Region::of_mut(data);
        if let Some((op, item)) = op.as_predefined()
            && self.short_all_reduce(&region, op, item)?.is_some()
        {
            return Ok(());
        }
        let (recv, op) = op.bind(&region)?;
        self.perform(Allreduce { send: None, recv, op })
    }

    /// Gives the root the combination of all ranks' values, and the others `None`.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// if let Some(highest) = world.reduce(world.rank(), rankwire::Op::MAX, 0)? {
    ///     assert_eq!((highest, world.rank()), (2, 0));
    /// }
    /// # Ok(()) });
    /// ```
    pub fn reduce<T: Pod>(&self, mut value: T, op: Op<T>, root: usize) -> Result<Option<T>> {
        self.reduce_slice(slice::from_mut(&mut value), op, root)?;
        Ok((self.rank() == root).then_some(value))
    }

    /// Replaces the root's `data` with the combination of all ranks'. The others' stays as it is.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// let mut counts = [1, 2];
    /// world.reduce_slice(&mut counts, rankwire::Op::SUM, 1)?;
    /// assert_eq!(counts, if world.rank() == 1 { [3, 6] } else { [1, 2] });
    /// # Ok(()) });
    /// ```
    pub fn reduce_slice<T: Pod>(&self, data: &mut [T], op: Op<T>, root: usize) -> Result<()> {
        self.perform(self.reduce_in_place(data, op, root)?)
    }

    /// Gives every rank the combination of the values up to its own.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// assert_eq!(world.scan(2, rankwire::Op::PRODUCT)?, [2, 4, 8][world.rank()]);
    /// # Ok(()) });
    /// ```
    pub fn scan<T: Pod>(&self, mut value: T, op: Op<T>) -> Result<T> {
        self.scan_slice(slice::from_mut(&mut value), op).map(|()| value)
    }

    /// Replaces every rank's `data` with the combination of those up to its own.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// let mut ends = [1, 10];
    /// world.scan_slice(&mut ends, rankwire::Op::SUM)?;
    /// assert_eq!(ends, [[1, 10], [2, 20], [3, 30]][world.rank()]);
    /// # Ok(()) });
    /// ```
    pub fn scan_slice<T: Pod>(&self, data: &mut [T], op: Op<T>) -> Result<()> {
        self.perform(scan_in_place(data, op)?)
    }

    /// Gives every rank the combination of the values before its own, and rank 0 `None`.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// let offset = world.exclusive_scan(100, rankwire::Op::SUM)?.unwrap_or(0);
    /// assert_eq!(100 * world.rank(), offset);
    /// # Ok(()) });
    /// ```
    pub fn exclusive_scan<T: Pod>(&self, mut value: T, op: Op<T>) -> Result<Option<T>> {
        self.exclusive_scan_slice(slice::from_mut(&mut value), op)?;
        Ok((self.rank() > 0).then_some(value))
    }

    /// Replaces every rank's `data` with the combination of those before its own. That of rank 0 stays as it is.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// let mut starts = [1, 10];
    /// world.exclusive_scan_slice(&mut starts, rankwire::Op::SUM)?;
    /// assert_eq!(starts, [[1, 10], [1, 10], [2, 20]][world.rank()]);
    /// # Ok(()) });
    /// ```
    pub fn exclusive_scan_slice<T: Pod>(&self, data: &mut [T], op: Op<T>) -> Result<()> {
        self.perform(Exscan(scan_in_place(data, op)?))
    }

    /// Combines all ranks' `data` item by item, and deals the result out: each rank gets as many items as `counts`,
    /// which is the same on all, has for it.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// let own = world.reduce_scatter(&[1, 2, 3], &[1, 2], rankwire::Op::SUM)?;
    /// assert_eq!(own, [vec![2], vec![4, 6]][world.rank()]);
    /// # Ok(()) });
    /// ```
    pub fn reduce_scatter<T: Pod>(&self, data: &[T], counts: &[usize], op: Op<T>) -> Result<Vec<T>> {
        let (own, operation) = self.reduce_scatter_into_new(data, counts, op)?;
        self.perform(operation).map(|()| own)
    }

    /// `None`, with nothing done, if the general way is needed.
    fn short_all_reduce(&self, data: &Region, op: datatype::Op, item: Named) -> Result<Option<()>> {
        self.collectively(|comm| comm.short_allreduce(&data.buffer(), &data.buffer(), op, item).transpose())
    }

    pub(super) fn reduce_in_place<T: Pod>(&self, data: &mut [T], op: Op<T>, root: usize) -> Result<Reduce> {
        let (vector, op) = op.bind(&Region::of_mut(data))?;
        let (send, recv) = if self.rank() == root { (None, Some(vector)) } else { (Some(vector), None) };
        Ok(Reduce { send, recv, op, root: self.root(root)? })
    }

    /// The operation, and the `Vec` that it fills.
    pub(super) fn reduce_scatter_into_new<T: Pod>(
        &self,
        data: &[T],
        counts: &[usize],
        op: Op<T>,
    ) -> Result<(Vec<T>, ReduceScatter)> {
        if counts.len() != self.size() || counts.iter().copied().try_fold(0, usize::checked_add) != Some(data.len()) {
            fail!(Count, "there must be {} counts, which add up to the {} items", self.size(), data.len());
        }
        let mut own = zeroed(counts[self.rank()])?;
        let (send, op) = op.bind(&Region::of(data))?;
        let recv = Region::of_mut(&mut own).items(send.datatype())?;
        Ok((own, ReduceScatter { send, recv, counts: Some(counts.to_vec()), op }))
    }
}

pub(super) fn scan_in_place<T: Pod>(data: &mut [T], op: Op<T>) -> Result<Scan> {
    let (recv, op) = op.bind(&Region::of_mut(data))?;
    Ok(Scan { send: None, recv, op })
}

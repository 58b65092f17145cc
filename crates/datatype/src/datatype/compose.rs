//! Every constructor's type map, spelled with two operations: repeat a part, and join parts.
//!
//! Bounds and layouts are both computed from this one spelling, so they cannot disagree.

use super::array::Axis;
use super::{Contents, Datatype, Order};
use crate::TypeError;

pub(super) type Result<T> = std::result::Result<T, TypeError>;

/// Something that can be computed for a type map from the same thing for its parts.
pub(super) trait Composer: Sized {
    type Part: Copy;

    fn element(&mut self, element: &Datatype) -> Self::Part;

    /// `count` copies of `part`, `stride` bytes apart.
    fn repeat(&mut self, part: Self::Part, count: usize, stride: isize) -> Result<Self::Part>;

    /// The parts that `member` gives for `0..count`, each at its displacement.
    fn join(
        &mut self,
        count: usize,
        member: impl FnMut(&mut Self, usize) -> Result<(isize, Self::Part)>,
    ) -> Result<Self::Part>;

    /// `part` with these bounds marked in place of its own.
    fn resize(&mut self, part: Self::Part, lower_bound: isize, extent: isize) -> Result<Self::Part>;

    fn compose(&mut self, contents: &Contents) -> Result<Self::Part> {
        match contents {
            Contents::Dup { element } => Ok(self.element(element)),
            Contents::F90Real { chosen, .. }
            | Contents::F90Complex { chosen, .. }
            | Contents::F90Integer { chosen, .. } => Ok(self.element(Datatype::named(*chosen))),
            Contents::Contiguous { count, element } => self.block(*count, element),
            Contents::Vector { count, block_len, stride, element } => {
                let block = self.block(*block_len, element)?;
                self.repeat(block, *count, if *count > 1 { times(*stride, element.extent())? } else { 0 })
            }
            Contents::Hvector { count, block_len, stride, element } => {
                let block = self.block(*block_len, element)?;
                self.repeat(block, *count, *stride)
            }
            Contents::Indexed { block_lens, displacements, element } => {
                self.blocks(displacements, element.extent(), &|i| (block_lens[i], element))
            }
            Contents::Hindexed { block_lens, displacements, element } => {
                self.blocks(displacements, 1, &|i| (block_lens[i], element))
            }
            Contents::IndexedBlock { block_len, displacements, element } => {
                self.blocks(displacements, element.extent(), &|_| (*block_len, element))
            }
            Contents::HindexedBlock { block_len, displacements, element } => {
                self.blocks(displacements, 1, &|_| (*block_len, element))
            }
            Contents::Struct { block_lens, displacements, types } => {
                self.blocks(displacements, 1, &|i| (block_lens[i], &types[i]))
            }
            Contents::Subarray { sizes, subsizes, starts, order, element } => {
                self.array(Axis::of_subarray(sizes, subsizes, starts), *order, element)
            }
            Contents::Darray { size, rank, dimensions, order, element } => {
                self.array(Axis::of_darray(*size, *rank, dimensions), *order, element)
            }
            Contents::Resized { lower_bound, extent, element } => {
                let part = self.element(element);
                self.resize(part, *lower_bound, *extent)
            }
        }
    }

    fn block(&mut self, len: usize, element: &Datatype) -> Result<Self::Part> {
        let part = self.element(element);
        self.repeat(part, len, element.extent())
    }

    /// A block at each displacement, which counts in `unit`s of bytes.
    fn blocks<'a>(
        &mut self,
        displacements: &[isize],
        unit: isize,
        block: &dyn Fn(usize) -> (usize, &'a Datatype),
    ) -> Result<Self::Part> {
        self.join(displacements.len(), |this, i| {
            let (len, element) = block(i);
            // Programs leave junk in the displacements of empty blocks.
            let displacement = if len == 0 { 0 } else { times(displacements[i], unit)? };
            Ok((displacement, this.block(len, element)?))
        })
    }

    fn array(&mut self, mut axes: Vec<Axis>, order: Order, element: &Datatype) -> Result<Self::Part> {
        if order == Order::C {
            axes.reverse();
        }
        let (mut part, mut step) = (self.element(element), element.extent());
        for axis in axes {
            let block = self.repeat(part, axis.block_len, step)?;
            let blocks = self.repeat(block, axis.blocks, times(axis.period, step)?)?;
            let mut members = vec![(times(axis.start, step)?, blocks)];
            if axis.rest > 0 {
                let start = times(axis.start + axis.blocks * axis.period, step)?;
                members.push((start, self.repeat(part, axis.rest, step)?));
            }
            part = self.join(members.len(), |_, i| Ok(members[i]))?;
            step = times(axis.size, step)?;
        }
        self.resize(part, 0, step)
    }
}

pub(super) fn times(count: impl TryInto<isize>, bytes: isize) -> Result<isize> {
    count.try_into().ok().and_then(|count| count.checked_mul(bytes)).ok_or(TypeError::Overflow)
}

pub(super) fn plus(displacement: isize, bytes: isize) -> Result<isize> {
    displacement.checked_add(bytes).ok_or(TypeError::Overflow)
}

//! Subarrays and distributed arrays. Both pick blocks of indices along each axis of a larger array.

use super::{Contents, Datatype};
use crate::TypeError;
use crate::error::require;

/// How an array's elements follow each other in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The last index varies fastest.
    C,
    /// The first index varies fastest.
    Fortran,
}

/// How one dimension's indices are dealt to processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    /// One block each.
    Block,
    /// Blocks in turn.
    Cyclic,
    /// All to one process.
    None,
}

/// One dimension of a distributed array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    /// The global number of indices.
    pub size: usize,
    /// How they are dealt.
    pub distribution: Distribution,
    /// The length of a block; `None` for the default.
    pub argument: Option<usize>,
    /// The length of the process grid along this dimension.
    pub processes: usize,
}

/// Of `size` indices: `blocks` runs of `block_len`, `period` apart from `start` on, and then one run of `rest`.
pub(super) struct Axis {
    pub(super) size: usize,
    pub(super) start: usize,
    pub(super) blocks: usize,
    pub(super) block_len: usize,
    pub(super) period: usize,
    pub(super) rest: usize,
}

impl Axis {
    pub(super) fn of_subarray(sizes: &[usize], subsizes: &[usize], starts: &[usize]) -> Vec<Self> {
        (0..sizes.len()).map(|i| Self::run(sizes[i], starts[i], subsizes[i])).collect()
    }

    pub(super) fn of_darray(size: usize, rank: usize, dimensions: &[Dimension]) -> Vec<Self> {
        // The process grid is row-major, whatever the array's order.
        let mut inner_processes = size;
        let axis = |dimension: &Dimension| {
            inner_processes /= dimension.processes;
            dimension.share(rank / inner_processes % dimension.processes)
        };
        dimensions.iter().map(axis).collect()
    }

    fn run(size: usize, start: usize, len: usize) -> Self {
        Self { size, start, blocks: 0, block_len: 0, period: 0, rest: len }
    }
}

impl Dimension {
    fn block_len(&self) -> usize {
        match (self.distribution, self.argument) {
            (Distribution::None, _) => self.size,
            (_, Some(argument)) => argument,
            (Distribution::Block, None) => self.size.div_ceil(self.processes),
            (Distribution::Cyclic, None) => 1,
        }
    }

    /// The indices of the process at `coordinate`. Every distribution is a cyclic one with some block length.
    fn share(&self, coordinate: usize) -> Axis {
        let (size, block_len) = (self.size, self.block_len());
        let start = coordinate.saturating_mul(block_len).min(size);
        let period = block_len.saturating_mul(self.processes);
        if period >= size - start {
            return Axis::run(size, start, block_len.min(size - start));
        }
        let (blocks, rest) = ((size - start) / period, (size - start) % period);
        if rest >= block_len {
            Axis { size, start, blocks: blocks + 1, block_len, period, rest: 0 }
        } else {
            Axis { size, start, blocks, block_len, period, rest }
        }
    }

    fn check(&self, index: usize) -> Result<(), TypeError> {
        let Self { size, distribution, argument, processes } = *self;
        require!(processes > 0, "dimension {index} has 0 processes, but needs at least 1");
        if distribution == Distribution::None {
            require!(processes == 1, "dimension {index} is not distributed, so it needs 1 process, not {processes}");
            return Ok(());
        }
        require!(argument != Some(0), "dimension {index} has blocks of 0 elements, but needs at least 1");
        let block_len = self.block_len();
        require!(
            distribution == Distribution::Cyclic || block_len.saturating_mul(processes) >= size,
            "dimension {index} has {size} elements, but {processes} blocks of {block_len} do not cover them"
        );
        Ok(())
    }
}

impl Datatype {
    /// The part of an array of `sizes` that begins at `starts` and measures `subsizes`. Its extent is the whole array's.
    pub fn subarray(
        sizes: &[usize],
        subsizes: &[usize],
        starts: &[usize],
        order: Order,
        element: &Self,
    ) -> Result<Self, TypeError> {
        require!(!sizes.is_empty(), "the array has 0 dimensions, but needs at least 1");
        require!(
            subsizes.len() == sizes.len() && starts.len() == sizes.len(),
            "{} sizes need as many subsizes and starts, not {} and {}",
            sizes.len(),
            subsizes.len(),
            starts.len()
        );
        for (index, ((&size, &subsize), &start)) in sizes.iter().zip(subsizes).zip(starts).enumerate() {
            require!(
                subsize <= size && start <= size - subsize,
                "dimension {index} has {size} elements, but the subarray takes {subsize} from index {start} on"
            );
        }
        let (sizes, subsizes, starts) = (sizes.into(), subsizes.into(), starts.into());
        Self::derive(Contents::Subarray { sizes, subsizes, starts, order, element: element.clone() })
    }

    /// The share of `rank` in an array that is dealt to a grid of `size` processes. Its extent is the whole array's.
    pub fn darray(
        size: usize,
        rank: usize,
        dimensions: &[Dimension],
        order: Order,
        element: &Self,
    ) -> Result<Self, TypeError> {
        require!(!dimensions.is_empty(), "the array has 0 dimensions, but needs at least 1");
        require!(rank < size, "rank {rank} is not below the number of processes, {size}");
        dimensions.iter().enumerate().try_for_each(|(index, dimension)| dimension.check(index))?;
        let grid = dimensions.iter().fold(1usize, |grid, dimension| grid.saturating_mul(dimension.processes));
        require!(grid == size, "the process grid has {grid} places, but there are {size} processes");
        Self::derive(Contents::Darray { size, rank, dimensions: dimensions.into(), order, element: element.clone() })
    }
}

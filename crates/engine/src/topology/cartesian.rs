//! Grids and tori, numbered in row-major order.

use super::check_rank;
use crate::{Result, fail};

/// One axis of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    /// The number of ranks along the axis: at least 1.
    pub size: u32,
    /// Whether the axis wraps around.
    pub periodic: bool,
}

impl Dimension {
    /// Brings a coordinate into range, if it is there already or the axis wraps.
    fn locate(self, coordinate: i64) -> Option<u32> {
        let wrapped = coordinate.rem_euclid(self.size.into());
        (self.periodic || wrapped == coordinate).then_some(wrapped as u32)
    }
}

/// A grid. One with no dimensions holds a single rank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cartesian {
    dimensions: Box<[Dimension]>,
}

impl Cartesian {
    /// A grid with these sizes and periodicities, which must fit into `available` ranks.
    pub fn new(axes: impl IntoIterator<Item = (i32, bool)>, available: u32) -> Result<Self> {
        let mut dimensions = Vec::new();
        for (axis, (size, periodic)) in axes.into_iter().enumerate() {
            if size <= 0 {
                fail!(Dims, "dimension {axis} has size {size}, but must have at least 1");
            }
            dimensions.push(Dimension { size: size as u32, periodic });
        }
        let sizes = dimensions.iter().map(|dimension| dimension.size);
        if sizes.clone().try_fold(1, u32::checked_mul).is_none_or(|needed| needed > available) {
            let sizes: Vec<_> = sizes.collect();
            fail!(Arg, "a grid of {sizes:?} needs more than the {available} ranks that the communicator has");
        }
        Ok(Self { dimensions: dimensions.into() })
    }

    /// The axes, slowest first.
    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    /// The number of ranks in the grid.
    pub fn size(&self) -> u32 {
        self.dimensions.iter().map(|dimension| dimension.size).product()
    }

    /// The coordinates of `rank`.
    pub fn coordinates(&self, rank: i32) -> Result<Vec<u32>> {
        let rank = check_rank(rank, self.size())?;
        Ok(self.axes().map(|(dimension, stride)| rank / stride % dimension.size).collect())
    }

    /// The rank at these coordinates, which wrap around on periodic axes.
    pub fn rank_at(&self, coordinates: &[i32]) -> Result<u32> {
        self.check_length(coordinates.len())?;
        let mut rank = 0;
        for (axis, (dimension, &coordinate)) in self.dimensions.iter().zip(coordinates).enumerate() {
            let Some(position) = dimension.locate(coordinate.into()) else {
                let last = dimension.size - 1;
                fail!(
                    Arg,
                    "coordinate {axis} is {coordinate}, but that dimension runs from 0 to {last} and does not wrap"
                );
            };
            rank = rank * dimension.size + position;
        }
        Ok(rank)
    }

    /// The source and the destination of the caller, `rank`, when all data moves `distance` along `axis`.
    pub fn shift(&self, rank: u32, axis: i32, distance: i32) -> Result<(Option<u32>, Option<u32>)> {
        let Some(along) = usize::try_from(axis).ok().and_then(|axis| self.axes().nth(axis)) else {
            fail!(Arg, "there is no direction {axis}: the grid has {} dimensions", self.dimensions.len());
        };
        Ok((step(rank, along, -i64::from(distance)), step(rank, along, distance.into())))
    }

    /// The grid of the axes to `keep`, and the ranks that lie in it together with the caller, `rank`.
    pub fn slice(&self, rank: u32, keep: &[bool]) -> Result<(Self, Vec<u32>)> {
        self.check_length(keep.len())?;
        let (mut dimensions, mut ranks) = (Vec::new(), vec![rank]);
        for ((dimension, stride), _) in self.axes().zip(keep).filter(|&(_, &keep)| keep) {
            let line = |rank: u32| {
                let start = rank - rank / stride % dimension.size * stride;
                (0..dimension.size).map(move |position| start + position * stride)
            };
            ranks = ranks.into_iter().flat_map(line).collect();
            dimensions.push(dimension);
        }
        Ok((Self { dimensions: dimensions.into() }, ranks))
    }

    /// For each axis, the rank before `rank` and then the one after it.
    pub(super) fn neighbors(&self, rank: u32) -> Vec<Option<u32>> {
        self.axes().flat_map(|along| [step(rank, along, -1), step(rank, along, 1)]).collect()
    }

    /// Each axis, with the difference in rank between neighbours along it.
    fn axes(&self) -> impl Iterator<Item = (Dimension, u32)> {
        self.dimensions.iter().scan(self.size(), |stride, &dimension| {
            *stride /= dimension.size;
            Some((dimension, *stride))
        })
    }

    fn check_length(&self, length: usize) -> Result<()> {
        if length != self.dimensions.len() {
            fail!(Dims, "{length} values were given, but the grid has {} dimensions", self.dimensions.len());
        }
        Ok(())
    }
}

fn step(rank: u32, (dimension, stride): (Dimension, u32), distance: i64) -> Option<u32> {
    let from = rank / stride % dimension.size;
    let to = dimension.locate(i64::from(from) + distance)?;
    Some(rank - from * stride + to * stride)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorClass;

    fn grid() -> Cartesian {
        Cartesian::new([(2, false), (3, true), (4, false)], 30).unwrap()
    }

    #[test]
    fn ranks_count_in_row_major_order() {
        assert_eq!(grid().coordinates(23), Ok(vec![1, 2, 3]));
        assert_eq!(grid().rank_at(&[1, -2, 2]), Ok(18));
        assert_eq!(grid().rank_at(&[2, 0, 0]).unwrap_err().class(), ErrorClass::Arg);
        assert_eq!(grid().coordinates(24).unwrap_err().class(), ErrorClass::Rank);
    }

    #[test]
    fn only_periodic_axes_wrap() {
        assert_eq!(grid().neighbors(0), [None, Some(12), Some(8), Some(4), None, Some(1)]);
        assert_eq!(grid().shift(0, 1, i32::MIN), Ok((Some(8), Some(4))));
        assert!(grid().shift(0, 3, 1).is_err());
    }

    #[test]
    fn a_slice_passes_through_the_caller() {
        let (slice, ranks) = grid().slice(18, &[true, false, true]).unwrap();
        assert_eq!(slice, Cartesian::new([(2, false), (4, false)], 8).unwrap());
        assert_eq!(ranks, [4, 5, 6, 7, 16, 17, 18, 19]);
        assert_eq!(grid().slice(18, &[false; 3]).unwrap().1, [18]);
    }

    #[test]
    fn a_grid_must_fit() {
        assert_eq!(Cartesian::new([(1 << 16, false); 2], 8).unwrap_err().class(), ErrorClass::Arg);
        assert_eq!(Cartesian::new([(0, false)], 8).unwrap_err().class(), ErrorClass::Dims);
    }
}

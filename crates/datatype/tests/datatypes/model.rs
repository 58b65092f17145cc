//! Random datatypes, each with its type map written out entry by entry as the standard defines it.

use fastrand::Rng;
use rankwire_datatype::{Datatype, Dimension, Distribution, Named, Order};

use crate::named;

/// About the most entries that a map may have.
const ENTRIES: usize = 1500;

#[derive(Clone, Debug, Default)]
pub struct TypeMap {
    pub entries: Vec<(isize, Named)>,
    lower_markers: Vec<isize>,
    upper_markers: Vec<isize>,
    /// Where data ends, with the padding of the types that hold it.
    ends: Vec<isize>,
}

impl TypeMap {
    fn of(basic: Named) -> Self {
        let entries = match basic {
            Named::Lb => return Self { lower_markers: vec![0], ..Self::default() },
            Named::Ub => return Self { upper_markers: vec![0], ..Self::default() },
            Named::ShortInt => vec![(0, Named::Short), (4, Named::Int)],
            Named::DoubleInt => vec![(0, Named::Double), (8, Named::Int)],
            _ => vec![(0, basic)],
        };
        let ends = entries.iter().map(|&(at, entry)| at + entry.size() as isize).collect();
        Self { entries, ends, ..Self::default() }.padded()
    }

    pub fn lower_bound(&self) -> isize {
        let data = self.entries.iter().map(|&(at, _)| at).min();
        self.lower_markers.iter().copied().min().or(data).unwrap_or(0)
    }

    pub fn extent(&self) -> isize {
        self.upper_markers.iter().max().or(self.ends.iter().max()).unwrap_or(&0) - self.lower_bound()
    }

    /// The displacement of each packed byte of `count` elements.
    pub fn bytes(&self, count: usize) -> Vec<isize> {
        let mut array = Self::default();
        array.append(0, count, self);
        array.entries.iter().flat_map(|&(at, entry)| at..at + entry.size() as isize).collect()
    }

    fn append(&mut self, displacement: isize, count: usize, element: &Self) {
        let extent = element.extent();
        for base in (0..count).map(|i| displacement + i as isize * extent) {
            self.entries.extend(element.entries.iter().map(|&(at, entry)| (base + at, entry)));
            self.lower_markers.extend(element.lower_markers.iter().map(|at| base + at));
            self.upper_markers.extend(element.upper_markers.iter().map(|at| base + at));
            self.ends.extend(element.ends.iter().map(|at| base + at));
        }
    }

    fn blocks(&self, blocks: impl Iterator<Item = (isize, usize)>) -> Self {
        let mut map = Self::default();
        blocks.for_each(|(displacement, len)| map.append(displacement, len, self));
        map.padded()
    }

    fn padded(mut self) -> Self {
        let extent = self.extent();
        if let Some(alignment) = self.entries.iter().map(|(_, entry)| entry.size()).max().filter(|_| extent > 0) {
            self.ends.push(self.lower_bound() + (extent as usize).next_multiple_of(alignment) as isize);
        }
        self
    }

    fn resized(self, lower_bound: isize, extent: isize) -> Self {
        Self { lower_markers: vec![lower_bound], upper_markers: vec![lower_bound + extent], ..self }
    }

    /// The elements of an array whose index is `chosen` in every dimension.
    fn array(&self, sizes: &[usize], order: Order, chosen: impl Fn(usize, usize) -> bool) -> Self {
        let (total, extent) = (sizes.iter().product::<usize>(), self.extent());
        let is_chosen = |&position: &usize| {
            (0..sizes.len()).all(|d| {
                let faster = if order == Order::C { &sizes[d + 1..] } else { &sizes[..d] };
                chosen(d, position / faster.iter().product::<usize>() % sizes[d])
            })
        };
        let positions = (0..total).filter(is_chosen);
        self.blocks(positions.map(|position| (position as isize * extent, 1))).resized(0, total as isize * extent)
    }

    fn weight(&self) -> usize {
        1 + self.entries.len()
            + self.lower_markers.len()
            + self.upper_markers.len()
            + self.extent().unsigned_abs() / 100
    }
}

pub fn random(rng: &mut Rng, depth: u32) -> (Datatype, TypeMap) {
    use Named::*;
    if depth == 0 {
        let basic = rng.choice([Char, Char, Short, Int, Int, Double, Double, LongDouble, ShortInt, DoubleInt]).unwrap();
        return (named(basic).clone(), TypeMap::of(basic));
    }
    if rng.u8(..5) == 0 {
        return random_struct(rng, depth);
    }
    let (element, map) = random(rng, depth - 1);
    let (extent, room) = (map.extent(), (ENTRIES / map.weight()).max(1));
    let block_len = length(rng, room);
    let count = length(rng, room / block_len.max(1));
    let block_lens: Vec<_> = (0..count).map(|_| if rng.bool() { block_len } else { rng.usize(..=block_len) }).collect();
    let (in_extents, in_bytes) =
        (places(rng, count, block_len as isize), places(rng, count, block_len as isize * extent));
    let (stride, bytes) = (block_len as isize + rng.isize(-4..4), block_len as isize * extent + rng.isize(-9..9));
    let (datatype, map) = match rng.u8(..11) {
        0 => (Datatype::dup(&element), map),
        1 => (Datatype::contiguous(block_len, &element), map.blocks([(0, block_len)].into_iter())),
        2 => (
            Datatype::vector(count, block_len, stride, &element),
            map.blocks((0..count as isize).map(|i| (i * stride * extent, block_len))),
        ),
        3 => (
            Datatype::hvector(count, block_len, bytes, &element),
            map.blocks((0..count as isize).map(|i| (i * bytes, block_len))),
        ),
        4 => (
            Datatype::indexed(&block_lens, &in_extents, &element),
            map.blocks(in_extents.iter().map(|at| at * extent).zip(block_lens)),
        ),
        5 => (Datatype::hindexed(&block_lens, &in_bytes, &element), map.blocks(in_bytes.into_iter().zip(block_lens))),
        6 => (
            Datatype::indexed_block(block_len, &in_extents, &element),
            map.blocks(in_extents.iter().map(|at| (at * extent, block_len))),
        ),
        7 => (
            Datatype::hindexed_block(block_len, &in_bytes, &element),
            map.blocks(in_bytes.iter().map(|&at| (at, block_len))),
        ),
        8 => {
            let (lower_bound, extent) =
                (rng.isize(-9..9), rng.choice([0, 8, -extent, extent + 3, 2 * extent]).unwrap());
            (Datatype::resized(lower_bound, extent, &element), map.resized(lower_bound, extent))
        }
        9 => return random_subarray(rng, room, &element, &map),
        _ => return random_darray(rng, room, &element, &map),
    };
    (datatype.unwrap(), map)
}

/// Mostly small, sometimes longer than a record, and now and then 0.
fn length(rng: &mut Rng, room: usize) -> usize {
    let limit = rng.choice([1, 2, 3, 5, 12, 40, 70]).unwrap();
    if rng.u8(..30) == 0 { 0 } else { rng.usize(1..=limit.min(room.max(1))) }
}

/// Displacements that are evenly spaced, mostly adjacent, rising with gaps, or in no order.
fn places(rng: &mut Rng, count: usize, len: isize) -> Vec<isize> {
    let (style, gap, mut next) = (rng.u8(..4), rng.isize(0..9), rng.isize(-20..20));
    let mut place = |_| {
        next += match style {
            0 => len + gap,
            1 => len + isize::from(rng.u8(..12) == 0),
            2 => len + rng.isize(0..5),
            _ => rng.isize(-30..30),
        };
        next
    };
    (0..count).map(&mut place).collect()
}

fn random_struct(rng: &mut Rng, depth: u32) -> (Datatype, TypeMap) {
    let (mut block_lens, mut displacements, mut types) = (Vec::new(), Vec::new(), Vec::new());
    let (mut map, mut next) = (TypeMap::default(), rng.isize(-8..8));
    for _ in 0..length(rng, if depth == 1 { 24 } else { 4 }) {
        let inner_depth = rng.u32(..depth);
        let (datatype, member) = match rng.u8(..24) {
            0 => (named(Named::Lb).clone(), TypeMap::of(Named::Lb)),
            1 => (named(Named::Ub).clone(), TypeMap::of(Named::Ub)),
            _ => random(rng, inner_depth),
        };
        let len = length(rng, 12.min(ENTRIES / 4 / member.weight()));
        map.append(next, len, &member);
        block_lens.push(len);
        displacements.push(next);
        types.push(datatype);
        next += len as isize * member.extent() + rng.choice([0, 0, 1, 4, 8, -20]).unwrap();
    }
    (Datatype::structure(&block_lens, &displacements, &types).unwrap(), map.padded())
}

fn array_sizes(rng: &mut Rng, room: usize) -> (Vec<usize>, Order) {
    let dimensions = rng.usize(1..=3);
    let edge = (room as f64).powf(1.0 / dimensions as f64).min(40.0) as usize;
    ((0..dimensions).map(|_| rng.usize(1..=edge)).collect(), if rng.bool() { Order::C } else { Order::Fortran })
}

fn random_subarray(rng: &mut Rng, room: usize, element: &Datatype, map: &TypeMap) -> (Datatype, TypeMap) {
    let (sizes, order) = array_sizes(rng, room);
    let subsizes: Vec<_> = sizes.iter().map(|&size| if rng.bool() { size } else { rng.usize(..=size) }).collect();
    let starts: Vec<_> = sizes.iter().zip(&subsizes).map(|(size, subsize)| rng.usize(..=size - subsize)).collect();
    let map = map.array(&sizes, order, |d, index| (starts[d]..starts[d] + subsizes[d]).contains(&index));
    (Datatype::subarray(&sizes, &subsizes, &starts, order, element).unwrap(), map)
}

fn random_darray(rng: &mut Rng, room: usize, element: &Datatype, map: &TypeMap) -> (Datatype, TypeMap) {
    let (sizes, order) = array_sizes(rng, room);
    let (mut dimensions, mut owned) = (Vec::new(), Vec::new());
    let (mut grid, mut rank) = (1, 0);
    for &size in &sizes {
        let (processes, extra) = (rng.usize(1..4), rng.usize(..4));
        let fair = size.div_ceil(processes);
        let (distribution, argument, processes, block_len) = match rng.u8(..5) {
            0 => (Distribution::None, None, 1, size),
            1 => (Distribution::Block, None, processes, fair),
            2 => (Distribution::Block, Some(fair + extra), processes, fair + extra),
            3 => (Distribution::Cyclic, None, processes, 1),
            _ => (Distribution::Cyclic, Some(1 + extra), processes, 1 + extra),
        };
        let coordinate = rng.usize(..processes);
        (grid, rank) = (grid * processes, rank * processes + coordinate);
        dimensions.push(Dimension { size, distribution, argument, processes });
        owned.push(move |index: usize| index / block_len % processes == coordinate);
    }
    let map = map.array(&sizes, order, |d, index| owned[d](index));
    (Datatype::darray(grid, rank, &dimensions, order, element).unwrap(), map)
}

//! The one walk over a layout. It turns any packed range into runs: copies of one list of blocks at known places.
//!
//! Seeking costs a division or a binary search at each level. Displacements wrap, since addresses may.

use smallvec::SmallVec;

use super::plan::Pass;
use super::{Layout, Node, Pattern, Piece};

/// Where the copies of a node lie, from some base.
#[derive(Clone, Copy)]
pub(super) enum Spacing<'a> {
    Strided(isize),
    Listed(&'a [isize]),
}

impl Spacing<'_> {
    #[inline]
    pub(super) fn place(self, index: usize) -> isize {
        match self {
            Self::Strided(stride) => stride.wrapping_mul(index as isize),
            Self::Listed(displacements) => displacements[index],
        }
    }
}

/// `len` packed bytes, from `skip` bytes into copy number `first` of a list of blocks.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub(super) node: &'a Node,
    pub(super) blocks: &'a [Piece],
    pub(super) base: isize,
    pub(super) spacing: Spacing<'a>,
    pub(super) first: usize,
    pub(super) skip: usize,
    pub(super) len: usize,
}

/// Whole rows of whole records, which one pass moves. Rows are often short, so they skip the walk's bookkeeping.
pub(super) struct Grid<'a> {
    pub(super) pass: &'a Pass,
    pub(super) base: isize,
    pub(super) rows: usize,
    pub(super) row_stride: isize,
    pub(super) row_size: usize,
    /// The records in each row.
    pub(super) records: usize,
    pub(super) record_stride: isize,
    pub(super) record_size: usize,
}

#[derive(Clone, Copy)]
enum Members<'a> {
    Copies(&'a Node, Spacing<'a>),
    Sequence(&'a [(isize, usize)]),
}

/// What is left to visit at one level: `len` bytes, from `skip` bytes into member `index`.
#[derive(Clone, Copy)]
pub(super) struct Level<'a> {
    members: Members<'a>,
    base: isize,
    index: usize,
    skip: usize,
    len: usize,
}

impl<'a> Level<'a> {
    #[inline(always)]
    fn copies(child: &'a Node, spacing: Spacing<'a>, base: isize, offset: usize, len: usize) -> Self {
        let (index, skip) = if offset < child.size { (0, offset) } else { (offset / child.size, offset % child.size) };
        Self { members: Members::Copies(child, spacing), base, index, skip, len }
    }

    #[inline(always)]
    fn inside(nodes: &'a [Node], node: &'a Node, base: isize, offset: usize, len: usize) -> Self {
        match &node.pattern {
            Pattern::Blocks(_) => Self::copies(node, Spacing::Strided(0), base, offset, len),
            Pattern::Strided { stride, child, .. } => {
                Self::copies(&nodes[*child], Spacing::Strided(*stride), base, offset, len)
            }
            Pattern::Indexed { displacements, child } => {
                Self::copies(&nodes[*child], Spacing::Listed(displacements), base, offset, len)
            }
            Pattern::Sequence(members) => {
                let (index, skip) = node.locate(offset);
                Self { members: Members::Sequence(members), base, index, skip, len }
            }
        }
    }

    #[inline(always)]
    fn as_run(self) -> Option<Run<'a>> {
        let Self { members: Members::Copies(node, spacing), base, index, skip, len } = self else { return None };
        let Pattern::Blocks(blocks) = &node.pattern else { return None };
        Some(Run { node, blocks, base, spacing, first: index, skip, len })
    }

    /// Splits off what is left to visit in the current member.
    #[inline(always)]
    fn take_member(&mut self, nodes: &'a [Node]) -> Self {
        let (place, node) = match self.members {
            Members::Copies(node, spacing) => (spacing.place(self.index), node),
            Members::Sequence(members) => (members[self.index].0, &nodes[members[self.index].1]),
        };
        let (skip, len) = (self.skip, self.len.min(node.size - self.skip));
        (self.index, self.skip, self.len) = (self.index + 1, 0, self.len - len);
        Self::inside(nodes, node, self.base.wrapping_add(place), skip, len)
    }
}

/// The levels that a walk will come back to, outermost first.
pub(super) type Suspended<'a> = SmallVec<[Level<'a>; 4]>;

/// A walk in progress. Its suspended levels are kept apart from it, so that it can live in registers: a load that
/// straddles two recent stores would wait for every cache miss of the run before.
pub(super) struct Walk<'a> {
    nodes: &'a [Node],
    level: Level<'a>,
}

impl<'a> Walk<'a> {
    #[inline(always)]
    pub(super) fn new(layout: &'a Layout, offset: usize, len: usize) -> Self {
        let level = match layout.nodes.last() {
            Some(element) => Level::copies(element, Spacing::Strided(layout.extent), layout.origin, offset, len),
            None => Level { members: Members::Sequence(&[]), base: 0, index: 0, skip: 0, len: 0 },
        };
        Self { nodes: &layout.nodes, level }
    }

    /// Takes the next bytes as a grid, if they form one.
    #[inline(always)]
    pub(super) fn take_grid(&mut self) -> Option<Grid<'a>> {
        let Level { members: Members::Copies(row, Spacing::Strided(row_stride)), base, index, skip: 0, len } =
            self.level
        else {
            return None;
        };
        let Pattern::Strided { count: records, stride: record_stride, child } = row.pattern else { return None };
        let record = &self.nodes[child];
        let [pass] = &*record.plan.as_ref().filter(|_| len >= row.size)?.passes else { return None };
        let (rows, base) = (len / row.size, base.wrapping_add(Spacing::Strided(row_stride).place(index)));
        (self.level.index, self.level.len) = (index + rows, len % row.size);
        Some(Grid {
            pass,
            base,
            rows,
            row_stride,
            row_size: row.size,
            records,
            record_stride,
            record_size: record.size,
        })
    }

    #[inline(always)]
    pub(super) fn next(&mut self, suspended: &mut Suspended<'a>) -> Option<Run<'a>> {
        if self.level.len == 0 {
            self.level = suspended.pop()?;
        }
        if let Some(run) = self.level.as_run() {
            self.level.len = 0;
            return Some(run);
        }
        loop {
            let inner = self.level.take_member(self.nodes);
            if let Some(run) = inner.as_run() {
                return Some(run);
            }
            if self.level.len > 0 {
                suspended.push(self.level);
            }
            self.level = inner;
        }
    }
}

//! The one walk over a layout. It turns any packed range into runs: copies of one list of blocks at known places.
//!
//! Seeking costs a division or a binary search at each level. Displacements wrap, since addresses may.

use smallvec::SmallVec;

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

#[derive(Clone, Copy)]
enum Members<'a> {
    Copies(&'a Node, Spacing<'a>),
    Sequence(&'a [(isize, usize)]),
}

/// What is left to visit at one level: `len` bytes, from `skip` bytes into member `index`.
#[derive(Clone, Copy)]
struct Level<'a> {
    members: Members<'a>,
    base: isize,
    index: usize,
    skip: usize,
    len: usize,
}

impl<'a> Level<'a> {
    #[inline]
    fn copies(child: &'a Node, spacing: Spacing<'a>, base: isize, offset: usize, len: usize) -> Self {
        let (index, skip) = if offset < child.size { (0, offset) } else { (offset / child.size, offset % child.size) };
        Self { members: Members::Copies(child, spacing), base, index, skip, len }
    }

    #[inline]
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
}

pub(super) struct Runs<'a> {
    nodes: &'a [Node],
    /// The levels that still have bytes to give, outermost first.
    levels: SmallVec<[Level<'a>; 4]>,
}

impl<'a> Runs<'a> {
    #[inline]
    pub(super) fn new(layout: &'a Layout, offset: usize, len: usize) -> Self {
        let mut levels = SmallVec::new();
        if len > 0 {
            let element = layout.nodes.last().expect("a type of size 0 has no packed bytes");
            levels.push(Level::copies(element, Spacing::Strided(layout.extent), layout.origin, offset, len));
        }
        Self { nodes: &layout.nodes, levels }
    }
}

impl<'a> Iterator for Runs<'a> {
    type Item = Run<'a>;

    #[inline]
    fn next(&mut self) -> Option<Run<'a>> {
        let mut level = self.levels.pop()?;
        loop {
            let Level { members, base, index, skip, len } = level;
            let (place, node) = match members {
                Members::Copies(node @ Node { pattern: Pattern::Blocks(blocks), .. }, spacing) => {
                    return Some(Run { node, blocks, base, spacing, first: index, skip, len });
                }
                Members::Copies(node, spacing) => (spacing.place(index), node),
                Members::Sequence(members) => (members[index].0, &self.nodes[members[index].1]),
            };
            let taken = len.min(node.size - skip);
            if taken < len {
                self.levels.push(Level { index: index + 1, skip: 0, len: len - taken, ..level });
            }
            level = Level::inside(self.nodes, node, base.wrapping_add(place), skip, taken);
        }
    }
}

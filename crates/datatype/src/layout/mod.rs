//! Where the bytes of a datatype lie.
//!
//! A layout is a flat list of nodes, each of which refers only to earlier ones. Its size follows the type's description
//! and not its element count. Every node holds at least one byte, and the first of them lies at displacement 0.

mod build;
mod chart;
mod movers;
mod pack;
mod pieces;
mod plan;
mod progression;
mod walk;
mod wire;

pub(crate) use build::{Builder, Part};
pub use chart::{Chart, Rows};
pub use pieces::Pieces;
pub use progression::Progression;

use std::ops::Range;
use std::sync::Arc;

use plan::Plan;

use crate::Space;

/// A list of at most this many blocks is a record: it is folded into its parent where possible, and has a [`Plan`].
const RECORD_BLOCKS: usize = 16;

/// Contiguous bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// Where they start, from the buffer's address.
    pub displacement: isize,
    /// How many there are.
    pub len: usize,
}

impl Piece {
    /// Grows to cover `next` if that starts where this ends.
    fn absorb(&mut self, next: Self) -> bool {
        let touches = self.displacement.wrapping_add_unsigned(self.len) == next.displacement;
        if touches {
            self.len += next.len;
        }
        touches
    }
}

type NodeId = usize;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Pattern {
    Blocks(Box<[Piece]>),
    Strided { count: usize, stride: isize, child: NodeId },
    Indexed { displacements: Box<[isize]>, child: NodeId },
    Sequence(Box<[(isize, NodeId)]>),
}

#[derive(Debug)]
struct Node {
    pattern: Pattern,
    size: usize,
    /// The displacements that its bytes lie between.
    span: Range<isize>,
    /// For seeking in blocks and sequences: the packed offset at which each member starts.
    starts: Box<[usize]>,
    plan: Option<Plan>,
}

impl Node {
    /// `None` if the node would be empty, overflow, or refer to one that is not among `earlier`.
    fn new(pattern: Pattern, earlier: &[Self]) -> Option<Self> {
        let mut tally = Tally::default();
        let mut starts = Vec::new();
        match &pattern {
            Pattern::Blocks(blocks) => {
                for block in blocks {
                    starts.push(tally.size);
                    tally.add(block.len, &(0..block.len.try_into().ok()?), block.displacement)?;
                }
            }
            Pattern::Strided { count, stride, child } => {
                let (child, last) = (earlier.get(*child)?, isize::try_from(count.checked_sub(1)?).ok()?);
                let span = spread(&child.span, last.checked_mul(*stride)?)?;
                tally.add(count.checked_mul(child.size)?, &span, 0)?;
            }
            Pattern::Indexed { displacements, child } => {
                let child = earlier.get(*child)?;
                displacements.iter().try_for_each(|&at| tally.add(child.size, &child.span, at))?;
            }
            Pattern::Sequence(members) => {
                for &(at, child) in members {
                    starts.push(tally.size);
                    tally.add(earlier.get(child)?.size, &earlier[child].span, at)?;
                }
            }
        }
        let plan = match &pattern {
            Pattern::Blocks(blocks) if blocks.len() <= RECORD_BLOCKS => Some(Plan::new(blocks)),
            _ => None,
        };
        Some(Self { pattern, size: tally.size, span: tally.span?, starts: starts.into(), plan })
    }

    /// The member of a list that holds the packed byte `offset`, and that byte's offset in it.
    #[inline]
    fn locate(&self, offset: usize) -> (usize, usize) {
        let index = if offset == 0 { 0 } else { self.starts.partition_point(|&start| start <= offset) - 1 };
        (index, offset - self.starts[index])
    }
}

#[derive(Default)]
struct Tally {
    size: usize,
    span: Option<Range<isize>>,
}

impl Tally {
    fn add(&mut self, size: usize, span: &Range<isize>, at: isize) -> Option<()> {
        self.size = self.size.checked_add(size).filter(|&total| size > 0 && total <= isize::MAX as usize)?;
        let (start, end) = (span.start.checked_add(at)?, span.end.checked_add(at)?);
        self.span = Some(self.span.take().map_or(start..end, |old| old.start.min(start)..old.end.max(end)));
        Some(())
    }
}

/// The span of copies at displacements from 0 to `last`.
fn spread(span: &Range<isize>, last: isize) -> Option<Range<isize>> {
    Some(span.start.checked_add(last.min(0))?..span.end.checked_add(last.max(0))?)
}

/// Where the packed bytes of an endless array of some datatype lie.
#[derive(Debug)]
pub struct Layout {
    size: usize,
    extent: isize,
    /// The displacement of the first packed byte.
    origin: isize,
    /// The longest prefix of packed bytes that is contiguous in one block or a gapless row of them.
    contiguous: usize,
    /// The last node is one element. There are none if the size is 0.
    nodes: Box<[Node]>,
    /// Only in the stand-in that a buffer in foreign memory holds, which has no nodes. Code for host memory thus meets
    /// such a buffer as one with gaps, and needs no test of its own.
    pub(crate) foreign: Option<Foreign>,
}

/// Memory that the host cannot touch, and where the bytes lie in it.
#[derive(Debug)]
pub(crate) struct Foreign {
    pub space: &'static dyn Space,
    /// `None` if they are contiguous.
    pub layout: Option<Arc<Layout>>,
}

impl Layout {
    fn new(patterns: Vec<Pattern>, origin: isize, extent: isize) -> Option<Self> {
        let mut nodes = Vec::with_capacity(patterns.len());
        for pattern in patterns {
            nodes.push(Node::new(pattern, &nodes)?);
        }
        let size = nodes.last().map_or(0, |root| root.size);
        let contiguous = match nodes.last().map(|root| &root.pattern) {
            Some(Pattern::Blocks(blocks)) if blocks[0].displacement == 0 => {
                if blocks[0].len == size && extent == size as isize { usize::MAX } else { blocks[0].len }
            }
            _ => 0,
        };
        let layout = Self { size, extent, origin, contiguous, nodes: nodes.into(), foreign: None };
        layout.span(1).map(|_| layout)
    }

    pub(crate) fn standing_in_for(foreign: Foreign) -> Self {
        Self { size: 0, extent: 0, origin: 0, contiguous: 0, nodes: Box::default(), foreign: Some(foreign) }
    }

    /// The packed bytes of one element.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The distance between neighbouring elements.
    #[inline]
    pub fn extent(&self) -> isize {
        self.extent
    }

    /// The displacement of the first `len` packed bytes, if they are known to be contiguous.
    #[inline]
    pub fn contiguous_start(&self, len: usize) -> Option<isize> {
        (len <= self.contiguous).then_some(self.origin)
    }

    /// The displacements that the data of `count` elements lies between; `None` if they overflow.
    pub fn span(&self, count: usize) -> Option<Range<isize>> {
        let (Some(root), Some(last)) = (self.nodes.last(), count.checked_sub(1)) else { return Some(0..0) };
        let first = root.span.start.checked_add(self.origin)?..root.span.end.checked_add(self.origin)?;
        spread(&first, isize::try_from(last).ok()?.checked_mul(self.extent)?)
    }
}

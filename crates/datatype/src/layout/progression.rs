//! Whether a layout's bytes run forwards, as those of a file view must.

use super::{Layout, Pattern};

/// How each block lies relative to the one before it, at worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progression {
    /// It starts at or after that one's end.
    Ascending,
    /// It starts inside that one.
    Overlapping,
    /// It starts before that one.
    Descending,
}

/// What matters of a node, whose first block starts at 0, to the nodes that follow it.
#[derive(Clone, Copy)]
struct Outline {
    progression: Progression,
    last_block: isize,
    end: isize,
}

impl Outline {
    const EMPTY: Self = Self { progression: Progression::Ascending, last_block: isize::MIN, end: isize::MIN };

    fn block(len: usize) -> Self {
        Self { progression: Progression::Ascending, last_block: 0, end: len as isize }
    }

    fn followed_by(self, (at, next): (isize, Self)) -> Self {
        let step = match at {
            _ if at >= self.end => Progression::Ascending,
            _ if at >= self.last_block => Progression::Overlapping,
            _ => Progression::Descending,
        };
        Self {
            progression: self.progression.max(step).max(next.progression),
            last_block: at.saturating_add(next.last_block),
            end: self.end.max(at.saturating_add(next.end)),
        }
    }

    fn row(members: impl Iterator<Item = (isize, Self)>) -> Self {
        members.fold(Self::EMPTY, Self::followed_by)
    }

    /// The first step is like all the others, and the last copy gives the end.
    fn repeated(self, count: usize, stride: isize) -> Self {
        if count <= 1 {
            return self;
        }
        let last = stride.saturating_mul(isize::try_from(count - 1).unwrap_or(isize::MAX));
        Self { progression: self.followed_by((stride, self)).progression, ..self.followed_by((last, self)) }
    }
}

impl Layout {
    /// How the blocks of `count` elements follow each other. The time that this takes follows the description's size.
    pub fn progression(&self, count: usize) -> Progression {
        let mut outlines: Vec<Outline> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            outlines.push(match &node.pattern {
                Pattern::Blocks(blocks) => {
                    Outline::row(blocks.iter().map(|block| (block.displacement, Outline::block(block.len))))
                }
                Pattern::Strided { count, stride, child } => outlines[*child].repeated(*count, *stride),
                Pattern::Indexed { displacements, child } => {
                    Outline::row(displacements.iter().map(|&at| (at, outlines[*child])))
                }
                Pattern::Sequence(members) => Outline::row(members.iter().map(|&(at, child)| (at, outlines[child]))),
            });
        }
        outlines.last().map_or(Progression::Ascending, |element| element.repeated(count, self.extent).progression)
    }
}

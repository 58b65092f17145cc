//! Reduces repeated and joined parts to canonical form: neighbouring blocks merge, strides that continue each other
//! fuse, evenly spaced lists become strides, and a few blocks become one record.
//!
//! The datatype's constructor has checked that every displacement and size fits.

use std::collections::HashMap;

use super::{Layout, NodeId, Pattern, Piece, RECORD_BLOCKS};

/// Blocks of one length move several times faster than blocks of many lengths. So a list of them is merged only when
/// that shortens it by this factor.
const WORTHWHILE_MERGE: usize = 4;

/// Some of a layout under construction.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    /// The displacement of its first packed byte.
    origin: isize,
    body: Body,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Body {
    Block(usize),
    Node(NodeId),
}

impl Part {
    const EMPTY: Self = Self::block(0);

    pub(crate) const fn block(len: usize) -> Self {
        Self { origin: 0, body: Body::Block(len) }
    }

    pub(crate) fn shifted(self, bytes: isize) -> Self {
        Self { origin: self.origin.wrapping_add(bytes), ..self }
    }

    fn is_empty(&self) -> bool {
        self.body == Body::Block(0)
    }
}

#[derive(Default)]
pub(crate) struct Builder {
    patterns: Vec<Pattern>,
    /// Equal repetitions share a node, which keeps lists small and lets [`Builder::join`] see that they are equal.
    repeats: HashMap<(Body, usize, isize), Body>,
}

impl Builder {
    pub(crate) fn repeat(&mut self, part: Part, count: usize, stride: isize) -> Part {
        let body = match part.body {
            _ if count == 0 => return Part::EMPTY,
            Body::Block(len) if len == 0 || len as isize == stride => Body::Block(len * count),
            body if count == 1 => body,
            body => self.repeats.get(&(body, count, stride)).copied().unwrap_or_else(|| {
                let repeated = self.strided(body, count, stride);
                self.repeats.insert((body, count, stride), repeated);
                repeated
            }),
        };
        Part { body, ..part }
    }

    fn strided(&mut self, body: Body, count: usize, stride: isize) -> Body {
        if self.fits_in_record(body, count) {
            let mut blocks = Vec::new();
            (0..count).for_each(|i| self.append(&mut blocks, Part { origin: i as isize * stride, body }));
            return self.list(&blocks).body;
        }
        let child = self.node(body);
        self.add(match self.patterns[child] {
            Pattern::Strided { count: inner, stride: step, child }
                if step.checked_mul(inner as isize) == Some(stride) =>
            {
                Pattern::Strided { count: count * inner, stride: step, child }
            }
            _ => Pattern::Strided { count, stride, child },
        })
    }

    pub(crate) fn join(&mut self, mut parts: Vec<Part>) -> Part {
        parts.retain(|part| !part.is_empty());
        match parts[..] {
            [] => return Part::EMPTY,
            [only] => return only,
            _ => {}
        }
        if let Some(joined) = self.join_equal(&parts) {
            return joined;
        }
        let (mut members, mut blocks) = (Vec::new(), Vec::new());
        for part in parts {
            if self.fits_in_record(part.body, 1) {
                self.append(&mut blocks, part);
            } else {
                members.extend([self.list(&blocks), part]);
                blocks.clear();
            }
        }
        members.push(self.list(&blocks));
        members.retain(|member| !member.is_empty());
        if let [only] = members[..] {
            return only;
        }
        let origin = members[0].origin;
        let members = members.iter().map(|member| (member.origin - origin, self.node(member.body))).collect();
        Part { origin, body: self.add(Pattern::Sequence(members)) }
    }

    /// Joins many parts that differ only in their places.
    fn join_equal(&mut self, parts: &[Part]) -> Option<Part> {
        let Part { origin, body } = parts[0];
        if parts.iter().any(|part| part.body != body) || self.fits_in_record(body, parts.len()) {
            return None;
        }
        let steps = parts.windows(2).map(|pair| pair[1].origin - pair[0].origin);
        let stride = parts[1].origin - origin;
        if steps.clone().all(|step| step == stride) {
            return Some(self.repeat(parts[0], parts.len(), stride));
        }
        if let Body::Block(len) = body
            && steps.filter(|&step| step != len as isize).count() < parts.len() / WORTHWHILE_MERGE
        {
            return None;
        }
        let (displacements, child) = (parts.iter().map(|part| part.origin - origin).collect(), self.node(body));
        Some(Part { origin, body: self.add(Pattern::Indexed { displacements, child }) })
    }

    /// A part for blocks that are merged already.
    fn list(&mut self, blocks: &[Piece]) -> Part {
        let part = |block: &Piece| Part::block(block.len).shifted(block.displacement);
        let origin = match blocks {
            [] => return Part::EMPTY,
            [only] => return part(only),
            [first, ..] => first.displacement,
        };
        self.join_equal(&blocks.iter().map(part).collect::<Vec<_>>()).unwrap_or_else(|| {
            let blocks = blocks.iter().map(|block| Piece { displacement: block.displacement - origin, ..*block });
            Part { origin, body: self.add(Pattern::Blocks(blocks.collect())) }
        })
    }

    fn fits_in_record(&self, body: Body, copies: usize) -> bool {
        match body {
            Body::Block(_) => copies <= RECORD_BLOCKS,
            Body::Node(id) => self.blocks(id).is_some_and(|blocks| copies <= RECORD_BLOCKS / blocks.len()),
        }
    }

    fn blocks(&self, id: NodeId) -> Option<&[Piece]> {
        if let Pattern::Blocks(blocks) = &self.patterns[id] { Some(blocks) } else { None }
    }

    /// Adds the blocks of a part that fits in a record, merging neighbours.
    fn append(&self, blocks: &mut Vec<Piece>, part: Part) {
        let own = match part.body {
            Body::Block(len) => &[Piece { displacement: 0, len }],
            Body::Node(id) => self.blocks(id).expect("a record is a list of blocks"),
        };
        for block in own {
            let block = Piece { displacement: part.origin + block.displacement, ..*block };
            if !blocks.last_mut().is_some_and(|last| last.absorb(block)) {
                blocks.push(block);
            }
        }
    }

    fn add(&mut self, pattern: Pattern) -> Body {
        self.patterns.push(pattern);
        Body::Node(self.patterns.len() - 1)
    }

    fn node(&mut self, body: Body) -> NodeId {
        match body {
            Body::Node(id) => id,
            Body::Block(len) => {
                self.patterns.push(Pattern::Blocks([Piece { displacement: 0, len }].into()));
                self.patterns.len() - 1
            }
        }
    }

    pub(crate) fn finish(mut self, root: Part, extent: isize) -> Layout {
        let layout = if root.is_empty() {
            Layout::new(Vec::new(), 0, extent)
        } else {
            let id = self.node(root.body);
            Layout::new(reachable(self.patterns, id), root.origin, extent)
        };
        layout.expect("the constructor checked the same sizes and bounds")
    }
}

/// Drops the nodes that were folded into others, which leaves `root` last.
fn reachable(mut patterns: Vec<Pattern>, root: NodeId) -> Vec<Pattern> {
    let mut used = vec![false; patterns.len()];
    used[root] = true;
    for id in (0..=root).rev() {
        if used[id] {
            for_each_child(&mut patterns[id], |child| used[*child] = true);
        }
    }
    let (mut kept, mut new_ids) = (Vec::new(), Vec::new());
    for (mut pattern, used) in patterns.into_iter().zip(used) {
        new_ids.push(kept.len());
        if used {
            for_each_child(&mut pattern, |child| *child = new_ids[*child]);
            kept.push(pattern);
        }
    }
    kept
}

fn for_each_child(pattern: &mut Pattern, mut visit: impl FnMut(&mut NodeId)) {
    match pattern {
        Pattern::Blocks(_) => {}
        Pattern::Strided { child, .. } | Pattern::Indexed { child, .. } => visit(child),
        Pattern::Sequence(members) => members.iter_mut().for_each(|(_, child)| visit(child)),
    }
}

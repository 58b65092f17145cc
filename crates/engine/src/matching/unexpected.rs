//! Messages that came before their receives.

use super::chains::{Chains, Ends, Links, NONE};
use super::{Key, SCAN, SHAPES, Shape};

struct Node<M> {
    envelope: Key,
    /// The shapes under which it is indexed, a bit each.
    indexed: u8,
    message: Option<M>,
}

/// Messages in their order of arrival. Those indexed for a shape are always the oldest ones.
pub struct Unexpected<M> {
    arrivals: Ends,
    links: Links,
    nodes: Vec<Node<M>>,
    free: Vec<u32>,
    indexes: [Chains; SHAPES],
}

impl<M> Default for Unexpected<M> {
    fn default() -> Self {
        let (arrivals, links, indexes) = Default::default();
        Self { arrivals, links, nodes: Vec::new(), free: Vec::new(), indexes }
    }
}

impl<M> Unexpected<M> {
    /// What one message costs here, beyond its data: the node, and about as much for links and an index.
    pub const OVERHEAD: usize = 2 * size_of::<Node<M>>();

    #[inline]
    pub fn push(&mut self, envelope: Key, message: M) -> u32 {
        let node = Node { envelope, indexed: 0, message: Some(message) };
        let id = self.free.pop().unwrap_or(self.nodes.len() as u32);
        match self.nodes.get_mut(id as usize) {
            Some(place) => *place = node,
            None => self.nodes.push(node),
        }
        self.links.append(&mut self.arrivals, id);
        id
    }

    /// The oldest message that the pattern accepts.
    #[inline(always)]
    pub fn find(&mut self, pattern: Key) -> Option<u32> {
        if self.is_empty() { None } else { self.search(pattern) }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.arrivals.first == NONE
    }

    /// The waiting messages, oldest first.
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        let some = |id| (id != NONE).then_some(id);
        std::iter::successors(some(self.arrivals.first), move |&id| some(self.links.next(id)))
    }

    pub fn envelope(&self, id: u32) -> Key {
        self.nodes[id as usize].envelope
    }

    pub fn message(&self, id: u32) -> &M {
        self.nodes[id as usize].message.as_ref().expect("the id is in use")
    }

    pub fn message_mut(&mut self, id: u32) -> &mut M {
        self.nodes[id as usize].message.as_mut().expect("the id is in use")
    }

    /// Hides a message from later searches. Its id stays valid until [`release`](Self::release).
    #[inline]
    pub fn claim(&mut self, id: u32) {
        let Node { envelope, indexed, .. } = self.nodes[id as usize];
        self.links.remove(&mut self.arrivals, id);
        for shape in (0..SHAPES).filter(|shape| indexed >> shape & 1 != 0) {
            self.indexes[shape].remove(envelope.widened(shape), id);
        }
    }

    /// Gives up a claimed message.
    #[inline]
    pub fn release(&mut self, id: u32) -> (Key, M) {
        self.free.push(id);
        let node = &mut self.nodes[id as usize];
        (node.envelope, node.message.take().expect("the id is in use"))
    }

    #[inline(never)]
    fn search(&mut self, pattern: Key) -> Option<u32> {
        let mut id = self.arrivals.first;
        for _ in 0..SCAN {
            if pattern.accepts(self.nodes.get(id as usize)?.envelope) {
                return Some(id);
            }
            id = self.links.next(id);
        }
        self.index_new_arrivals(pattern.shape());
        self.indexes[pattern.shape()].first(pattern)
    }

    fn index_new_arrivals(&mut self, shape: Shape) {
        let (mut id, mut earlier) = (NONE, self.arrivals.last);
        while self.nodes.get(earlier as usize).is_some_and(|node| node.indexed >> shape & 1 == 0) {
            (id, earlier) = (earlier, self.links.previous(earlier));
        }
        while let Some(node) = self.nodes.get_mut(id as usize) {
            node.indexed |= 1 << shape;
            self.indexes[shape].append(node.envelope.widened(shape), id);
            id = self.links.next(id);
        }
    }
}

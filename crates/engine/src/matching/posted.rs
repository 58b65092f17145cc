//! Receives that wait for their messages.

use std::collections::VecDeque;

use super::chains::Chains;
use super::{Key, SCAN, SHAPES};

/// Receives, by request index. All that are in `chains` are older than all that are in `recent`.
#[derive(Default)]
pub struct Posted {
    recent: VecDeque<(Key, u32)>,
    /// How many are in `chains`, in all and of each shape.
    indexed: usize,
    of_shape: [u32; SHAPES],
    /// Each under its own pattern.
    chains: Chains,
    /// By id: its place in the order of posting.
    ages: Vec<u64>,
    next_age: u64,
}

impl Posted {
    #[inline(always)]
    pub fn push(&mut self, pattern: Key, id: u32) {
        self.recent.push_back((pattern, id));
    }

    /// Whether a push would need no new memory.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.recent.len() != self.recent.capacity()
    }

    pub fn len(&self) -> usize {
        self.recent.len() + self.indexed
    }

    /// Removes the oldest receive that accepts the envelope.
    #[inline(always)]
    pub fn take(&mut self, envelope: Key) -> Option<u32> {
        if self.indexed == 0 {
            let &(pattern, id) = self.recent.front()?;
            if pattern.accepts(envelope) {
                self.recent.pop_front();
                return Some(id);
            }
        }
        self.search(envelope)
    }

    /// Removes a receive that is waiting.
    pub fn withdraw(&mut self, pattern: Key, id: u32) {
        self.index_recent();
        self.unindex(pattern, id);
    }

    #[inline(never)]
    fn search(&mut self, envelope: Key) -> Option<u32> {
        if let Some(id) = self.take_indexed(envelope) {
            return Some(id);
        }
        if let Some(place) = self.recent.iter().take(SCAN).position(|(pattern, _)| pattern.accepts(envelope)) {
            return self.recent.remove(place).map(|(_, id)| id);
        }
        if self.recent.len() <= SCAN {
            return None;
        }
        self.index_recent();
        self.take_indexed(envelope)
    }

    #[inline]
    fn take_indexed(&mut self, envelope: Key) -> Option<u32> {
        let patterns = (0..SHAPES).filter(|&shape| self.of_shape[shape] != 0).map(|shape| envelope.widened(shape));
        let candidates = patterns.filter_map(|pattern| Some((pattern, self.chains.first(pattern)?)));
        let (pattern, id) = candidates.min_by_key(|&(_, id)| self.ages[id as usize])?;
        self.unindex(pattern, id);
        Some(id)
    }

    fn index_recent(&mut self) {
        self.indexed += self.recent.len();
        for (pattern, id) in self.recent.drain(..) {
            if self.ages.len() <= id as usize {
                self.ages.resize(id as usize + 1, 0);
            }
            self.ages[id as usize] = self.next_age;
            self.next_age += 1;
            self.of_shape[pattern.shape()] += 1;
            self.chains.append(pattern, id);
        }
    }

    #[inline]
    fn unindex(&mut self, pattern: Key, id: u32) {
        self.chains.remove(pattern, id);
        self.of_shape[pattern.shape()] -= 1;
        self.indexed -= 1;
    }
}

//! Receives that wait for their messages.

use super::chains::{Chains, NONE};
use super::{Key, SCAN, SHAPES};

/// What [`Posted`] needs of a receive. The receives stay in their owner's table, and are known by their places there.
pub trait Receive {
    fn pattern(&self) -> Key;
    /// A word that belongs to the queue while the receive is in it.
    fn link(&mut self) -> &mut u32;
}

/// All the receives in `chains` are older than all those in the recent list.
pub struct Posted {
    /// The ends of the recent list, and its length.
    oldest: u32,
    newest: u32,
    recent: usize,
    /// How many are in `chains`, in all and of each shape.
    indexed: usize,
    of_shape: [u32; SHAPES],
    /// Each under its own pattern.
    chains: Chains,
    /// By id: its place in the order of posting.
    ages: Vec<u64>,
    next_age: u64,
}

impl Default for Posted {
    fn default() -> Self {
        let (of_shape, chains, ages) = Default::default();
        Self { oldest: NONE, newest: NONE, recent: 0, indexed: 0, of_shape, chains, ages, next_age: 0 }
    }
}

impl Posted {
    pub fn len(&self) -> usize {
        self.recent + self.indexed
    }

    #[inline(always)]
    pub fn push(&mut self, receives: &mut [impl Receive], id: u32) {
        *if self.recent == 0 { &mut self.oldest } else { receives[self.newest as usize].link() } = id;
        (self.newest, self.recent) = (id, self.recent + 1);
    }

    /// Removes the oldest receive that accepts the envelope.
    #[inline(always)]
    pub fn take(&mut self, receives: &mut [impl Receive], envelope: Key) -> Option<u32> {
        if self.indexed == 0 {
            if self.recent == 0 {
                return None;
            }
            let (id, receive) = (self.oldest, &mut receives[self.oldest as usize]);
            if receive.pattern().accepts(envelope) {
                (self.oldest, self.recent) = (*receive.link(), self.recent - 1);
                return Some(id);
            }
            if self.recent == 1 {
                return None;
            }
        }
        self.search(receives, envelope)
    }

    /// Removes a receive that is waiting.
    pub fn withdraw(&mut self, receives: &mut [impl Receive], id: u32) {
        self.index_recent(receives);
        self.unindex(receives, receives[id as usize].pattern(), Some(id));
    }

    #[inline(never)]
    fn search(&mut self, receives: &mut [impl Receive], envelope: Key) -> Option<u32> {
        if self.recent > SCAN {
            self.index_recent(receives);
        }
        self.take_indexed(receives, envelope).or_else(|| self.take_recent(receives, envelope))
    }

    fn take_recent(&mut self, receives: &mut [impl Receive], envelope: Key) -> Option<u32> {
        let (mut before, mut id) = (NONE, self.oldest);
        for _ in 0..self.recent {
            let after = *receives[id as usize].link();
            if receives[id as usize].pattern().accepts(envelope) {
                *receives.get_mut(before as usize).map_or(&mut self.oldest, Receive::link) = after;
                self.newest = if id == self.newest { before } else { self.newest };
                self.recent -= 1;
                return Some(id);
            }
            (before, id) = (id, after);
        }
        None
    }

    #[inline(always)]
    fn take_indexed(&mut self, receives: &[impl Receive], envelope: Key) -> Option<u32> {
        let mut oldest: Option<u32> = None;
        for shape in (0..SHAPES).filter(|&shape| self.of_shape[shape] != 0) {
            if let Some(id) = self.chains.first(envelope.widened(shape), |id| receives[id as usize].pattern())
                && oldest.is_none_or(|other| self.ages[id as usize] < self.ages[other as usize])
            {
                oldest = Some(id);
            }
        }
        self.unindex(receives, receives[oldest? as usize].pattern(), None)
    }

    fn index_recent(&mut self, receives: &mut [impl Receive]) {
        self.ages.resize(receives.len(), 0);
        self.indexed += self.recent;
        for _ in 0..std::mem::take(&mut self.recent) {
            let id = self.oldest;
            self.oldest = *receives[id as usize].link();
            self.ages[id as usize] = self.next_age;
            self.next_age += 1;
            self.of_shape[receives[id as usize].pattern().shape()] += 1;
            self.chains.append(id, |id| receives[id as usize].pattern());
        }
    }

    #[inline(always)]
    fn unindex(&mut self, receives: &[impl Receive], pattern: Key, id: Option<u32>) -> Option<u32> {
        self.of_shape[pattern.shape()] -= 1;
        self.indexed -= 1;
        self.chains.remove(pattern, id, |id| receives[id as usize].pattern())
    }
}

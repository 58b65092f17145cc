//! Queues of small integers, one for each key, with removal from the middle.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::Key;

/// The end of a list.
pub const NONE: u32 = u32::MAX;

/// The ends of one doubly linked list.
#[derive(Clone, Copy)]
pub struct Ends {
    pub first: u32,
    pub last: u32,
}

impl Default for Ends {
    fn default() -> Self {
        Self { first: NONE, last: NONE }
    }
}

/// By id: its neighbours in whichever list holds it.
#[derive(Default)]
pub struct Links(Vec<(u32, u32)>);

impl Links {
    pub fn previous(&self, id: u32) -> u32 {
        self.0[id as usize].0
    }

    pub fn next(&self, id: u32) -> u32 {
        self.0[id as usize].1
    }

    #[inline]
    pub fn append(&mut self, list: &mut Ends, id: u32) {
        if self.0.len() <= id as usize {
            self.0.resize(id as usize + 1, (NONE, NONE));
        }
        self.0[id as usize] = (list.last, NONE);
        *self.0.get_mut(list.last as usize).map_or(&mut list.first, |(_, next)| next) = id;
        list.last = id;
    }

    #[inline]
    pub fn remove(&mut self, list: &mut Ends, id: u32) {
        let (before, after) = self.0[id as usize];
        *self.0.get_mut(before as usize).map_or(&mut list.first, |(_, next)| next) = after;
        *self.0.get_mut(after as usize).map_or(&mut list.last, |(previous, _)| previous) = before;
    }
}

#[derive(Default)]
pub struct Chains {
    lists: FxHashMap<Key, Ends>,
    links: Links,
}

impl Chains {
    #[inline]
    pub fn first(&self, key: Key) -> Option<u32> {
        self.lists.get(&key).map(|list| list.first)
    }

    #[inline]
    pub fn append(&mut self, key: Key, id: u32) {
        self.links.append(self.lists.entry(key).or_default(), id);
    }

    #[inline]
    pub fn remove(&mut self, key: Key, id: u32) {
        let Entry::Occupied(mut list) = self.lists.entry(key) else { unreachable!("the id is under this key") };
        self.links.remove(list.get_mut(), id);
        if list.get().first == NONE {
            list.remove();
        }
    }
}

//! Queues of small integers, one for each key, with removal from the middle.

use hashbrown::HashTable;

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

    #[inline(always)]
    pub fn append(&mut self, list: &mut Ends, id: u32) {
        if self.0.len() <= id as usize {
            self.0.resize(id as usize + 1, (NONE, NONE));
        }
        self.0[id as usize] = (list.last, NONE);
        *self.0.get_mut(list.last as usize).map_or(&mut list.first, |(_, next)| next) = id;
        list.last = id;
    }

    #[inline(always)]
    pub fn remove(&mut self, list: &mut Ends, id: u32) {
        let (before, after) = self.0[id as usize];
        *self.0.get_mut(before as usize).map_or(&mut list.first, |(_, next)| next) = after;
        *self.0.get_mut(after as usize).map_or(&mut list.last, |(previous, _)| previous) = before;
    }
}

/// One key's queue, until the table next changes.
#[derive(Clone, Copy)]
pub struct Chain {
    bucket: usize,
    pub first: u32,
}

/// The table holds only the ends of each queue, so that it stays in the cache. Its users say what key an id has.
#[derive(Default)]
pub struct Chains {
    lists: HashTable<Ends>,
    links: Links,
}

impl Chains {
    #[inline(always)]
    pub fn find(&self, key: Key, key_of: impl Fn(u32) -> Key) -> Option<Chain> {
        let bucket = self.lists.find_bucket_index(key.hash(), |list| key_of(list.first) == key)?;
        Some(Chain { bucket, first: self.lists.get_bucket(bucket)?.first })
    }

    #[inline(always)]
    pub fn append(&mut self, id: u32, key_of: impl Fn(u32) -> Key) {
        let key = key_of(id);
        let list = self.lists.entry(key.hash(), |list| key_of(list.first) == key, |list| key_of(list.first).hash());
        self.links.append(list.or_insert(Ends::default()).into_mut(), id);
    }

    /// Removes one of the ids in a queue that has just been found.
    #[inline(always)]
    pub fn remove(&mut self, chain: Chain, id: u32) {
        let mut list = self.lists.get_bucket_entry(chain.bucket).ok().expect("the queue is where it was found");
        if list.get().first == list.get().last {
            list.remove();
        } else {
            self.links.remove(list.get_mut(), id);
        }
    }

    /// Removes an id from wherever it is in its queue.
    pub fn withdraw(&mut self, id: u32, key_of: impl Fn(u32) -> Key) {
        self.remove(self.find(key_of(id), key_of).expect("the id is in a queue"), id);
    }
}

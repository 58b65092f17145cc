//! What a message through a network library begins with, and putting arrivals back in order.
//!
//! Neither library promises to hand over a peer's messages in order. So each carries its sender and its number. That
//! also lets a peer send before we know its address.

use std::collections::HashMap;

use crate::{Header, Peer};

/// The length of a [`Prefix`].
pub const PREFIX: usize = 2 * size_of::<u32>() + size_of::<Header>();

/// The sender, the number, and the header.
pub type Prefix = [u8; PREFIX];

/// `number` counts the sender's messages to one endpoint, and wraps.
pub fn prefix(from: Peer, number: u32, [first, second, third]: Header) -> Prefix {
    let words = [u64::from(number) << 32 | u64::from(from), first, second, third];
    words.map(u64::to_ne_bytes).as_flattened().try_into().expect("a prefix has four words")
}

fn parse(prefix: &Prefix) -> (Peer, u32, Header) {
    let [origin, header @ ..]: [u64; 4] = std::array::from_fn(|word| u64::from_ne_bytes(prefix.as_chunks().0[word]));
    (origin as Peer, (origin >> 32) as u32, header)
}

/// One endpoint's arrivals.
pub struct Sorter {
    ranks: u32,
    /// By sender: the number of its next message.
    next: Vec<u32>,
    /// By sender and number: those that came before their turn.
    early: HashMap<(Peer, u32), (Header, Vec<u8>)>,
}

impl Sorter {
    pub fn new(ranks: u32) -> Self {
        Self { ranks, next: Vec::new(), early: HashMap::new() }
    }

    /// Delivers a message and those that were waiting for it, or keeps it. One from no rank of the job is dropped.
    pub fn accept(&mut self, prefix: &Prefix, payload: &[u8], mut deliver: impl FnMut(Peer, &Header, &[u8])) {
        let (from, number, header) = parse(prefix);
        if from >= self.ranks {
            return;
        }
        if self.next.len() <= from as usize {
            self.next.resize(from as usize + 1, 0);
        }
        let next = &mut self.next[from as usize];
        if number != *next {
            self.early.insert((from, number), (header, payload.to_vec()));
            return;
        }
        deliver(from, &header, payload);
        *next = next.wrapping_add(1);
        while !self.early.is_empty()
            && let Some((header, payload)) = self.early.remove(&(from, *next))
        {
            deliver(from, &header, &payload);
            *next = next.wrapping_add(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_put_in_order_across_the_wrap_and_strangers_are_dropped() {
        let (mut sorter, mut messages) = (Sorter::new(3), Vec::new());
        sorter.next = vec![0, 0, u32::MAX - 1];
        for (from, number) in [(2, 0), (1, 1), (2, u32::MAX), (3, 0), (1, 0), (2, u32::MAX - 1), (2, 1)] {
            let record = |from, header: &Header, payload: &[u8]| messages.push((from, *header, payload.to_vec()));
            sorter.accept(&prefix(from, number, [1, 2, number.into()]), &[number as u8], record);
        }
        let order = [(1, 0), (1, 1), (2, u32::MAX - 1), (2, u32::MAX), (2, 0), (2, 1)];
        assert_eq!(messages, order.map(|(from, number)| (from, [1, 2, number.into()], vec![number as u8])));
    }
}

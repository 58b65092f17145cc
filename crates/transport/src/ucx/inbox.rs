//! Taking messages from UCP, which may hand one over outside a poll.

use std::collections::VecDeque;

use crate::network::order::{Prefix, Sorter};
use crate::{Header, Peer};

/// Takes a message whose turn has come.
pub type Deliver<'a> = dyn FnMut(Peer, &Header, &[u8]) + 'a;

pub struct Inbox {
    sorter: Sorter,
    /// Those whose turn came when there was no sink.
    due: VecDeque<(Peer, Header, Vec<u8>)>,
}

impl Inbox {
    pub fn new(ranks: u32) -> Self {
        Self { sorter: Sorter::new(ranks), due: VecDeque::new() }
    }

    pub fn has_due(&self) -> bool {
        !self.due.is_empty()
    }

    /// Hands the sink what was kept for it. That comes before it is lent to [`take`](Self::take).
    pub fn deliver_due(&mut self, sink: &mut Deliver<'_>) {
        self.due.drain(..).for_each(|(from, header, payload)| sink(from, &header, &payload));
    }

    /// Delivers a message if it is its turn, and then those that waited for it.
    pub fn take(&mut self, prefix: &Prefix, payload: &[u8], mut sink: Option<&mut Deliver<'_>>) {
        self.sorter.accept(prefix, payload, |from, header, payload| match &mut sink {
            Some(sink) => sink(from, header, payload),
            None => self.due.push_back((from, *header, payload.to_vec())),
        });
    }
}

//! Partitioned communication.
//!
//! The n-th send that a rank sets up for one destination and tag pairs with the n-th receive that is set up there. Both
//! sides derive a context of the pair's own from those facts, so there is no handshake, and no ordinary receive can
//! match its messages.
//!
//! Each message is a run of neighbouring partitions, labelled with its place in the packed data as a [`Piece`]. So
//! neither side knows how the other is partitioned. Messages do not overtake, which keeps the runs of a sender that is
//! ahead apart from those of its previous start.

mod ready;
mod receive;
mod send;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Mutex;

use rankwire_datatype::Typed;

use crate::fingerprint::fingerprint;
use crate::matching::Key;
use crate::mutex::locked;
use crate::{Channel, Comm, Result, fail};

/// The other end of a pair.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Partner {
    Receiver(u32),
    Sender(u32),
}

/// How many requests a communicator has set up, by partner and tag.
#[derive(Default)]
pub(crate) struct Pairings(Mutex<BTreeMap<(Partner, u32), u64>>);

impl Comm {
    /// The context that the next pair with this partner and tag travels in.
    fn next_pairing(&self, partner: Partner, tag: u32) -> u64 {
        let ordinal = *locked(&self.partitioned.0).entry((partner, tag)).and_modify(|count| *count += 1).or_default();
        let sender = match partner {
            Partner::Receiver(_) => self.rank(),
            Partner::Sender(rank) => rank,
        };
        let name = fingerprint((self.context(), sender, tag, ordinal));
        self.context().beside(name).on(Channel::Tagged)
    }
}

/// What a message says of itself, in the place of a source and a tag.
#[derive(Clone, Copy)]
struct Piece {
    /// Where its bytes belong in the packed data.
    offset: usize,
    /// Whether no other message of this start follows.
    last: bool,
}

impl Piece {
    /// Sources and tags have this many bits, which leaves 61 for the offset.
    const FIELD: u32 = 31;

    fn key(self, context: u64) -> Key {
        let bits = (self.offset as u64) << 1 | u64::from(self.last);
        Key::new(context, (bits >> Self::FIELD) as u32, (bits % (1 << Self::FIELD)) as u32)
    }

    fn of(key: Key) -> Self {
        let bits = u64::from(key.source()) << Self::FIELD | u64::from(key.tag());
        Self { offset: (bits >> 1) as usize, last: bits & 1 == 1 }
    }
}

fn check_division(data: &Typed, partitions: usize) -> Result<()> {
    if partitions == 0 {
        fail!(Arg, "partitions is 0, but there must be at least one");
    }
    if !data.count().is_multiple_of(partitions) {
        fail!(Count, "{} elements do not make {partitions} equal partitions", data.count());
    }
    Ok(())
}

fn check_partition(partition: usize, partitions: usize) -> Result<()> {
    if partition >= partitions {
        fail!(Arg, "there is no partition {partition}: the request has partitions 0 to {}", partitions - 1);
    }
    Ok(())
}

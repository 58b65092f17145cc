//! Where everything is in a host's segment. Every process works this out alike, from the number of ranks.
//!
//! ```text
//! host flags | a seat for each rank | signal words, by lane and receiver | panels | parcels, by lane |
//! mailboxes, by lane, receiver and sender
//! ```

use super::ring::{MOST_SLOTS, Ring, Slot};
use super::{panel, parcel};

/// The space given to each word that has a writer of its own.
pub const STRIDE: usize = 128;
const PAGE: usize = 4096;

/// The panels that each rank owns, which is how many of its communicators can work through shared memory at once.
pub const PANELS_PER_RANK: usize = 32;

/// The bytes of one lane's mailboxes to one rank, which its senders divide.
const MAILBOX_BUDGET: usize = 4 << 20;
/// Larger than a core's own cache, since a line is much quicker to write again once it has left the reader's.
const LARGEST_RING: usize = 2 << 20;
/// Only threads use the lanes after the first, but every job's file has room for them.
const LARGEST_LATER_RING: usize = 256 << 10;
const SMALLEST_RING: usize = 4 << 10;
const BYTES_PER_SLOT: usize = 512;
const FEWEST_SLOTS: usize = 32;

/// Longer ones gain nothing more, and leave the ring too few pieces for both cores to stay busy.
const LONGEST_PAYLOAD: usize = parcel::SIZE;

/// The size of each mailbox of a lane.
#[derive(Clone, Copy, Debug)]
pub struct MailboxSize {
    pub slot_count: u32,
    pub byte_count: u32,
}

impl MailboxSize {
    fn new(ranks: u32, largest: usize) -> Self {
        let share = (MAILBOX_BUDGET / ranks as usize).clamp(SMALLEST_RING, largest);
        let bytes = 1usize << share.ilog2();
        let slots = (bytes / BYTES_PER_SLOT).clamp(FEWEST_SLOTS, MOST_SLOTS as usize);
        Self { slot_count: slots as u32, byte_count: bytes as u32 }
    }

    /// The offset of the bytes within a mailbox.
    pub fn ring_bytes(self) -> usize {
        Geometry::SLOTS + self.slot_count as usize * size_of::<Slot>()
    }

    fn whole(self) -> usize {
        self.ring_bytes() + self.byte_count as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub ranks: usize,
    pub lanes: usize,
    first_lane: MailboxSize,
    later_lanes: MailboxSize,
}

impl Geometry {
    /// Within the host's flags: the word that says where the heaps end.
    pub const HEAPS_END: usize = 8;

    /// Within a mailbox: the credit, the "watched" mark, the pair's batons if it leads to the lower rank, the slots, and
    /// then the bytes.
    pub const WATCHED: usize = STRIDE;
    pub const BATONS: usize = 2 * STRIDE;
    pub const SLOTS: usize = 4 * STRIDE;

    pub fn new(ranks: u32, lanes: usize) -> Self {
        let [first_lane, later_lanes] = [LARGEST_RING, LARGEST_LATER_RING].map(|most| MailboxSize::new(ranks, most));
        Self { ranks: ranks as usize, lanes, first_lane, later_lanes }
    }

    pub fn mailbox_size(&self, lane: usize) -> MailboxSize {
        if lane == 0 { self.first_lane } else { self.later_lanes }
    }

    /// What fits on every lane.
    pub fn max_payload(&self) -> usize {
        Ring::max_payload(self.later_lanes.byte_count).min(LONGEST_PAYLOAD)
    }

    pub fn signal_words(&self) -> usize {
        self.ranks.div_ceil(64)
    }

    pub fn seat(&self, rank: usize) -> usize {
        (1 + rank) * STRIDE
    }

    pub fn signals(&self, lane: usize, receiver: usize) -> usize {
        self.seat(self.ranks) + (lane * self.ranks + receiver) * (self.signal_words() * 8).next_multiple_of(STRIDE)
    }

    pub fn panel(&self, rank: usize, id: usize) -> usize {
        self.signals(self.lanes, 0).next_multiple_of(PAGE) + (rank * PANELS_PER_RANK + id) * panel::SIZE
    }

    /// They start in the middle of a page. Programs' large buffers start near the beginning of one, and a copy is slower
    /// when its loads seem, by their offsets in the page, to depend on its stores.
    pub fn parcels(&self, lane: usize) -> usize {
        let first = self.panel(self.ranks, 0).next_multiple_of(PAGE) + PAGE / 2;
        first + lane * self.ranks * parcel::PER_RANK as usize * parcel::SIZE
    }

    pub fn mailbox(&self, lane: usize, receiver: usize, sender: usize) -> usize {
        let earlier: usize = (0..lane).map(|lane| self.ranks * self.ranks * self.mailbox_size(lane).whole()).sum();
        self.parcels(self.lanes) + earlier + (receiver * self.ranks + sender) * self.mailbox_size(lane).whole()
    }

    pub fn size(&self) -> usize {
        self.mailbox(self.lanes, 0, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mailboxes_shrink_as_ranks_grow() {
        for ranks in 1..=1024 {
            let geometry = Geometry::new(ranks, 1);
            assert!(geometry.first_lane.byte_count as usize * ranks as usize <= MAILBOX_BUDGET, "{ranks} ranks");
            assert_eq!(geometry.mailbox(0, 0, 1) % STRIDE, 0);
        }
        assert_eq!(Geometry::new(2, 1).first_lane.byte_count as usize, LARGEST_RING);
    }

    #[test]
    fn mailboxes_of_both_sizes_lie_end_to_end() {
        let geometry = Geometry::new(3, 3);
        let mut end = geometry.parcels(3);
        for (lane, receiver, sender) in (0..27).map(|index| (index / 9, index / 3 % 3, index % 3)) {
            assert_eq!(geometry.mailbox(lane, receiver, sender), end);
            end += geometry.mailbox_size(lane).whole();
        }
        assert_eq!(geometry.size(), end);
    }
}

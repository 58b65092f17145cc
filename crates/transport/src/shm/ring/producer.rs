//! Writing a ring. The parent module has the safety argument.

use std::sync::atomic::Ordering::{Acquire, Release};

use super::{IN_PARCEL, INLINE, MOST_SLOTS, Position, Ring, mark};
use crate::Header;
use crate::shm::baton::{Batons, Side};
use crate::shm::parcel::Parcels;
use crate::sync::{LINE, prepare_to_write};

/// So many slots are taken from the consumer's cache at once.
const BATCH: u32 = if cfg!(loom) { 2 } else { 8 };
/// Far enough for the last slot of a batch to have come when the batch begins.
const SLOTS_AHEAD: u32 = BATCH + 4;
/// Messages whose numbers have all these bits take no baton. So each slot is rewritten before its old mark comes round.
const REWRITE_SLOTS: u32 = (u32::MAX >> (Side::BITS + 1)) & !(MOST_SLOTS - 1);

/// The sending end.
pub struct Producer {
    pub(super) ring: Ring,
    pub(super) sent: Position,
    /// What the last credit seen allows. The shared word is read only when this is not enough.
    pub(super) full_at: u32,
    bytes_freed: u32,
}

impl Producer {
    /// # Safety
    /// The ring is zeroed, outlives this end, and has no other producer.
    pub unsafe fn new(ring: Ring) -> Self {
        Self { ring, sent: Position::default(), full_at: ring.slot_count, bytes_freed: 0 }
    }

    /// Adds a message of at most [`INLINE`] bytes, if the last credit seen covers it.
    #[inline(always)]
    pub fn push_short(
        &mut self,
        batons: Option<&mut Batons>,
        len: usize,
        fill: impl FnOnce(&mut [u8]) -> Header,
    ) -> bool {
        if self.sent.slots == self.full_at {
            return false;
        }
        self.stamp_next(
            batons,
            len,
            #[inline(always)]
            |inline| fill(&mut inline[..len]),
        );
        true
    }

    /// Adds a longer one, unless there is no room. `fill` is told whether its bytes are a parcel's.
    #[inline(always)]
    pub fn push_long(
        &mut self,
        (batons, parcels): (&mut Batons, &mut Parcels),
        header: Header,
        len: usize,
        fill: impl FnOnce(&mut [u8], bool),
    ) -> bool {
        let (offset, end) = self.ring.place(self.sent.bytes, len);
        if !self.has_slot() {
            return false;
        }
        let (parcel, bytes) = match parcels.pass(len) {
            Some((id, bytes)) => (Some(id), bytes),
            None => {
                if !self.has_bytes(end) && !self.read_credit().has_bytes(end) {
                    return false;
                }
                self.sent.bytes = end;
                // SAFETY: `place` keeps the range inside the ring, and the credit covers its last use.
                (None, unsafe { self.ring.bytes.write(offset..offset + len) })
            }
        };
        fill(bytes, parcel.is_some());
        self.stamp_next(Some(batons), len + parcel.map_or(0, |_| IN_PARCEL), |inline| {
            inline.as_chunks_mut().0[0] = parcel.unwrap_or(0).to_ne_bytes();
            header
        });
        true
    }

    /// Fills and publishes the next message's slot, for which there is credit.
    #[inline(always)]
    fn stamp_next(&mut self, batons: Option<&mut Batons>, len: usize, fill: impl FnOnce(&mut [u8; INLINE]) -> Header) {
        let number = self.sent.slots;
        self.sent.slots = number.wrapping_add(1);
        let slot = if let Some(batons) = batons
            && batons.holds_any()
            && number & REWRITE_SLOTS != REWRITE_SLOTS
        {
            batons.pass()
        } else {
            // In a stream, this has the line here by the time that it is needed. The consumer is not polling it yet.
            prepare_to_write(self.ring.slot(number.wrapping_add(SLOTS_AHEAD)));
            if number.is_multiple_of(BATCH) {
                self.take_batch(number);
            }
            self.ring.slot(number)
        };
        // SAFETY: the credit covers this slot's last use, or it is a baton that this end held.
        let body = slot.body.with_mut(|body| unsafe { &mut *body });
        body.header = fill(&mut body.inline);
        slot.stamp.store((len as u64) << 32 | u64::from(mark(number, self.ring.side)), Release);
    }

    /// Stores to a batch of slots back to back, so that their cache misses overlap. Zen 4 gains nothing from a prefetch of
    /// a line that it shares with the consumer, and each message of a stream would wait for its own.
    #[inline(always)]
    fn take_batch(&mut self, first: u32) {
        if self.full_at.wrapping_sub(first) < BATCH {
            return;
        }
        for number in (0..BATCH).map(|index| first + index) {
            // SAFETY: the credit covers this slot's last use, and it has not been stamped since.
            self.ring.slot(number).body.with_mut(|body| unsafe { (&raw mut (*body).inline[0]).write_volatile(0) });
        }
    }

    /// Starts to fetch the lines of the next payload, expecting it to be like the last, while nobody waits for them.
    #[inline]
    pub fn prepare(&self, len: usize) {
        let (offset, bytes) = self.ring.place(self.sent.bytes, len);
        if self.has_bytes(bytes) {
            self.ring.bytes.prepare_to_write(offset..offset + len);
        }
    }

    /// Whether there is credit for `count` more messages with `len` bytes in all, each but the last of whole lines.
    #[inline]
    pub fn has_room(&mut self, count: usize, len: usize) -> bool {
        // The most that the end of the ring and the last line can waste.
        let span = len + Ring::max_payload(self.ring.byte_count) + LINE;
        let fits = |this: &Self| {
            count <= this.full_at.wrapping_sub(this.sent.slots) as usize
                && span <= (this.ring.byte_count - this.sent.bytes.wrapping_sub(this.bytes_freed)) as usize
        };
        fits(self) || fits(self.read_credit())
    }

    /// Whether there is credit for one more slot.
    #[inline(always)]
    pub fn has_slot(&mut self) -> bool {
        self.sent.slots != self.full_at || self.sent.slots != self.read_credit().full_at
    }

    #[inline(always)]
    fn has_bytes(&self, end: u32) -> bool {
        end.wrapping_sub(self.bytes_freed) <= self.ring.byte_count
    }

    #[inline(always)]
    fn read_credit(&mut self) -> &Self {
        std::hint::cold_path();
        let credit = self.ring.credit().load(Acquire);
        (self.full_at, self.bytes_freed) = ((credit as u32).wrapping_add(self.ring.slot_count), (credit >> 32) as u32);
        self
    }
}

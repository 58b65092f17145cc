//! A lane's requests.

use std::sync::Arc;

use rankwire_datatype::Buffer;
use rankwire_datatype::copy::copy_past_cache;

use crate::matching::{Key, Receive};
use crate::memory::{Snapshot, write_directly};
use crate::request::{Generalized, Starter};
use crate::send_buffer::Charge;
use crate::{ContextId, Request, Result, Status, fail};

/// A message this long would push its own start out of the cache, and the sender's data with it.
const OUTGROWS_CACHE: usize = 8 << 20;

/// Where a request is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Free,
    /// A receive that no message has matched.
    Posted,
    /// The same, with a device that [matches](super::offload).
    Delegated,
    /// A send of which nothing has left.
    Queued,
    /// A send whose offer has not been answered.
    Offered,
    /// As `Offered`, and we have asked to take it back.
    Revoking,
    /// The data is on its way.
    Moving,
    /// Not a transfer: see the slot's [`Extra`].
    Elsewhere,
    Complete,
}

/// Facts about a request, a bit each.
pub mod flag {
    pub const RECEIVE: u8 = 1;
    /// Nobody holds the request, so it is released when it completes.
    pub const DETACHED: u8 = 2;
    /// Its caller is blocked on it alone.
    pub const AWAITED: u8 = 4;
    pub const SYNCHRONOUS: u8 = 8;
    pub const CANCELLED: u8 = 16;
    /// Its buffer is contiguous, and somebody holds it.
    pub const PLAIN: u8 = 32;
    /// A plain receive that is complete, and whose message fitted: there is nothing to check and nothing to drop.
    pub const DELIVERED: u8 = 64;
}

/// What only uncommon requests have. Whatever holds the program's code is taken out before the slot is released.
pub enum Extra {
    /// A send from the library's own copy.
    Copy {
        _data: Snapshot,
        _charge: Option<Charge>,
    },
    /// What a task came to, or a receive from nobody.
    Outcome(Result<Status>),
    Persistent {
        start: Arc<dyn Starter>,
        active: Option<Request>,
    },
    Generalized {
        hooks: Arc<dyn Generalized>,
        complete: bool,
    },
}

pub struct Slot {
    pub request: Request,
    pub phase: Phase,
    pub flags: u8,
    /// The pattern of a posted receive, and otherwise the message's envelope.
    pub key: Key,
    pub buffer: Buffer,
    /// The size of a received message, which may be more than the buffer's. For a send: how many pieces a transport
    /// is still reading, and one more until the last has left.
    pub size: usize,
    pub moved: usize,
    pub signature: u32,
    /// The route of a send, the next posted receive, or the next free slot.
    pub link: u32,
    pub extra: Option<Box<Extra>>,
}

const _: () = assert!(size_of::<Slot>() == 80);

impl Slot {
    #[inline(always)]
    fn vacate(&mut self, next_free: u32) {
        (self.phase, self.flags, self.request, self.link) = (Phase::Free, 0, self.request.next_generation(), next_free);
    }

    /// Writes the next bytes of a message, less any that overflow the buffer.
    #[inline(always)]
    pub fn absorb(&mut self, bytes: &[u8]) {
        let start = self.moved.min(self.buffer.len());
        let fitting = &bytes[..bytes.len().min(self.buffer.len() - start)];
        let stream = |room: &mut [u8]| copy_past_cache(room, fitting);
        if self.size < OUTGROWS_CACHE || write_directly(&self.buffer, start..start + fitting.len(), stream).is_none() {
            self.buffer.unpack(start, fitting);
        }
        self.moved += bytes.len();
    }
}

impl Receive for Slot {
    #[inline(always)]
    fn pattern(&self) -> Key {
        self.key
    }

    #[inline(always)]
    fn link(&mut self) -> &mut u32 {
        &mut self.link
    }
}

pub struct Slab {
    slots: Vec<Slot>,
    /// The most recently freed slot, which is the warmest; or the length, if none is free.
    free: u32,
    lane: usize,
}

impl Slab {
    pub fn new(lane: usize) -> Self {
        Self { slots: Vec::new(), free: 0, lane }
    }

    #[inline(always)]
    pub fn insert(&mut self, phase: Phase, flags: u8, key: Key, buffer: Buffer) -> Result<&mut Slot> {
        self.reserve()?;
        Ok(self.reuse(phase, flags, key, || buffer).expect("a slot is free"))
    }

    /// Makes sure that a slot is free.
    #[inline(always)]
    pub fn reserve(&mut self) -> Result<()> {
        if self.free as usize == self.slots.len() { self.grow() } else { Ok(()) }
    }

    /// As [`insert`](Self::insert), if a slot is free.
    #[inline(always)]
    pub fn reuse(&mut self, phase: Phase, flags: u8, key: Key, buffer: impl FnOnce() -> Buffer) -> Option<&mut Slot> {
        let slot = self.slots.get_mut(self.free as usize)?;
        self.free = slot.link;
        let buffer = buffer();
        let plain = if buffer.contiguous_address().is_some() { flag::PLAIN } else { 0 };
        (slot.phase, slot.flags, slot.key, slot.moved) = (phase, flags | plain, key, 0);
        // A free slot's buffer owns nothing.
        std::mem::forget(std::mem::replace(&mut slot.buffer, buffer));
        Some(slot)
    }

    /// A request that is not a transfer.
    pub fn insert_other(&mut self, phase: Phase, context: u64, extra: Option<Extra>) -> Result<Request> {
        let slot = self.insert(phase, 0, Key { context, address: 0 }, Buffer::empty())?;
        slot.extra = extra.map(Box::new);
        Ok(slot.request)
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        let index = self.slots.len() as u32;
        if index == Request::MOST {
            fail!(NoMem, "{index} requests are active, which is the limit: complete or free some");
        }
        self.slots.push(Slot {
            request: Request::first(self.lane, index),
            phase: Phase::Free,
            flags: 0,
            key: Key::default(),
            buffer: Buffer::empty(),
            size: 0,
            moved: 0,
            signature: 0,
            link: index + 1,
            extra: None,
        });
        Ok(())
    }

    #[inline(always)]
    pub fn slots(&mut self) -> &mut [Slot] {
        &mut self.slots
    }

    pub fn iter(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter()
    }

    /// The slot of a request that the program holds.
    #[inline(always)]
    pub fn get(&mut self, request: Request) -> Option<&mut Slot> {
        let slot = self.slots.get_mut(request.index() as usize)?;
        (slot.request == request && slot.phase != Phase::Free).then_some(slot)
    }

    #[inline(always)]
    pub fn complete(&mut self, index: u32) {
        let slot = &mut self[index];
        slot.phase = Phase::Complete;
        if slot.flags & flag::DETACHED != 0 {
            self.release_detached(index);
        }
    }

    /// Lets a request run on with nobody holding it. Its handle is stale from now on.
    pub fn detach(&mut self, index: u32) {
        let slot = &mut self[index];
        if slot.phase == Phase::Complete {
            self.release(index);
        } else {
            slot.flags = slot.flags & !flag::PLAIN | flag::DETACHED;
            slot.request = slot.request.next_generation();
        }
    }

    #[cold]
    fn release_detached(&mut self, index: u32) {
        self.release(index);
    }

    #[inline(always)]
    pub fn release(&mut self, index: u32) {
        let slot = &mut self.slots[index as usize];
        slot.vacate(std::mem::replace(&mut self.free, index));
        if slot.extra.is_some() || slot.buffer.contiguous_address().is_none() {
            Self::clear(slot);
        }
    }

    /// Releases the request if it is [delivered](flag::DELIVERED), and gives its message's envelope and size.
    #[inline(always)]
    pub fn release_delivered(&mut self, request: Request) -> Option<(Key, usize)> {
        let slot = self.slots.get_mut(request.index() as usize)?;
        (slot.request == request && slot.flags & flag::DELIVERED != 0).then(|| {
            slot.vacate(std::mem::replace(&mut self.free, request.index()));
            (slot.key, slot.size)
        })
    }

    #[inline(never)]
    fn clear(slot: &mut Slot) {
        (slot.buffer, slot.extra) = (Buffer::empty(), None);
    }

    pub fn any_detached_send(&self) -> bool {
        let unmatched = |slot: &&Slot| matches!(slot.phase, Phase::Queued | Phase::Offered);
        self.slots.iter().filter(unmatched).any(|slot| slot.flags & flag::DETACHED != 0)
    }

    /// Whether a send or receive of that communicator has yet to complete.
    pub fn any_transfer_in(&self, context: ContextId) -> bool {
        let is_open = |slot: &&Slot| !matches!(slot.phase, Phase::Free | Phase::Elsewhere | Phase::Complete);
        self.slots.iter().filter(is_open).any(|slot| ContextId::of(slot.key.context) == context)
    }

    pub fn any_moving(&self) -> bool {
        self.slots.iter().any(|slot| slot.phase == Phase::Moving)
    }
}

impl std::ops::Index<u32> for Slab {
    type Output = Slot;

    #[inline(always)]
    fn index(&self, index: u32) -> &Slot {
        &self.slots[index as usize]
    }
}

impl std::ops::IndexMut<u32> for Slab {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut Slot {
        &mut self.slots[index as usize]
    }
}

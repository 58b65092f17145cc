//! The operations in flight, and the memory that the provider uses for them.
//!
//! One mapping holds a slot for each operation, and then the frames. A slot begins with the context that the provider
//! may write, and has a little scratch space after it. The number of slots is what keeps to the provider's limits.
//!
//! # Safety argument
//!
//! Slots and frames do not overlap, and each belongs to one operation at a time. Its bytes are looked at only before
//! that starts and after it ends. The endpoint is closed before the mapping goes.
#![expect(unsafe_code)]

use std::io;
use std::ops::Range;

use rustix::mm::{self, MapFlags, ProtFlags};

use super::provider::Limits;
use crate::network::order::PREFIX;
use crate::network::{Loan, Token};
use crate::{Link, Remote};

/// The longest message: what the commonest providers send without a rendezvous of their own.
pub(super) const FRAME: usize = 16 << 10;
pub(super) const MAX_PAYLOAD: usize = FRAME - PREFIX;
/// The size of `struct fi_context2`.
pub(super) const CONTEXT: usize = size_of::<[usize; 8]>();
const SLOT: usize = 256;
pub(super) const SCRATCH: usize = SLOT - CONTEXT;

const MOST_SENDS: usize = 256;
const MOST_SEND_FRAMES: usize = 96;
const MOST_INBOXES: usize = 64;
const MOST_TAGGED_RECEIVES: usize = 256;

/// What an operation is for.
#[derive(Clone, Copy)]
pub(super) enum Task {
    /// Receives any untagged message into its frame.
    Inbox,
    /// The token is that of a payload which is sent in place.
    Send(Link, Option<Token>),
    Advice(Link),
    Pull(Link, Token),
    /// An operation on a window: its number there, and where its result goes from the scratch space.
    Access {
        link: Link,
        remote: Remote,
        number: u64,
        result: Option<Loan>,
    },
    /// A tagged receive, and where its message goes if that comes into the frame.
    Receive(Token, Option<Loan>),
    /// Looks for a tagged message that no receive has matched, and then claims it.
    Peek,
    Claim,
}

#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub task: Task,
    frame: Option<u32>,
    /// The region that was registered for this operation alone.
    pub region: Option<u32>,
}

pub(super) struct Slots {
    memory: Loan,
    slots: Vec<Slot>,
    /// The outgoing slots come first, and share frames. Those of tagged receives, the inboxes, and the one that
    /// seeks follow, with a frame each.
    outgoing: u32,
    pub inboxes: Range<u32>,
    free_outgoing: Vec<u32>,
    free_receives: Vec<u32>,
    free_frames: Vec<u32>,
}

impl Slots {
    pub fn new(limits: &Limits) -> io::Result<Self> {
        let (outgoing, inboxes) = (limits.sends.clamp(1, MOST_SENDS), (limits.receives / 2).clamp(1, MOST_INBOXES));
        let tagged = if limits.match_bits == 0 {
            0
        } else {
            limits.receives.saturating_sub(inboxes + 1).min(MOST_TAGGED_RECEIVES)
        };
        let (send_frames, first_inbox) = (outgoing.min(MOST_SEND_FRAMES) as u32, (outgoing + tagged) as u32);
        let blank = |frame| Slot { task: Task::Inbox, frame, region: None };
        let mut slots = vec![blank(None); outgoing];
        slots.extend((send_frames..).take(tagged + inboxes + 1).map(Some).map(blank));
        let len = (slots.len() * SLOT).next_multiple_of(FRAME) + (send_frames as usize + tagged + inboxes + 1) * FRAME;
        // SAFETY: a new mapping, which lasts until this is dropped.
        let memory = unsafe {
            let start =
                mm::mmap_anonymous(std::ptr::null_mut(), len, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE)?;
            Loan::new(start.cast(), len)
        };
        let outgoing = outgoing as u32;
        Ok(Self {
            memory,
            slots,
            outgoing,
            inboxes: first_inbox..first_inbox + inboxes as u32,
            free_outgoing: (0..outgoing).rev().collect(),
            free_receives: (outgoing..first_inbox).rev().collect(),
            free_frames: (0..send_frames).rev().collect(),
        })
    }

    /// All of the memory, for registering.
    pub fn memory(&self) -> Loan {
        self.memory
    }

    pub fn count(&self) -> usize {
        self.slots.len()
    }

    /// The slot, with a frame, that is kept for seeking.
    pub fn seeker(&self) -> u32 {
        self.inboxes.end
    }

    pub fn outgoing_in_use(&self) -> usize {
        self.outgoing as usize - self.free_outgoing.len()
    }

    /// A free outgoing slot with `len` bytes of space.
    pub fn take(&mut self, task: Task, len: usize) -> Option<u32> {
        let index = *self.free_outgoing.last()?;
        let frame = if len > SCRATCH { Some(self.free_frames.pop()?) } else { None };
        self[index] = Slot { task, frame, region: None };
        self.free_outgoing.pop()
    }

    /// A free slot for a tagged receive.
    pub fn take_for_receive(&mut self, task: Task) -> Option<u32> {
        let index = self.free_receives.pop()?;
        self[index] = Slot { task, region: None, ..self[index] };
        Some(index)
    }

    /// Frees a slot that was taken.
    pub fn put_back(&mut self, index: u32) {
        if index < self.outgoing {
            self.free_frames.extend(self[index].frame);
            self.free_outgoing.push(index);
        } else {
            self.free_receives.push(index);
        }
    }

    pub fn context(&self, index: u32) -> Loan {
        self.memory.part(index as usize * SLOT, CONTEXT)
    }

    /// The reverse of [`context`](Self::context).
    pub fn with_context(&self, address: usize) -> Option<u32> {
        let index = address.checked_sub(self.memory.address() as usize)? / SLOT;
        (index < self.slots.len()).then_some(index as u32)
    }

    /// The first `len` bytes of a slot's frame, or of its scratch space if it has none.
    pub fn space(&self, index: u32, len: usize) -> Loan {
        let first_frame = (self.slots.len() * SLOT).next_multiple_of(FRAME);
        match self.slots[index as usize].frame {
            Some(frame) => self.memory.part(first_frame + frame as usize * FRAME, FRAME),
            None => self.memory.part(index as usize * SLOT + CONTEXT, SCRATCH),
        }
        .part(0, len)
    }

    /// The same, for a slot whose operation is not under way.
    pub fn bytes(&mut self, index: u32, len: usize) -> &mut [u8] {
        // SAFETY: see the module's argument.
        unsafe { std::slice::from_raw_parts_mut(self.space(index, len).address(), len) }
    }
}

impl std::ops::Index<u32> for Slots {
    type Output = Slot;

    fn index(&self, index: u32) -> &Slot {
        &self.slots[index as usize]
    }
}

impl std::ops::IndexMut<u32> for Slots {
    fn index_mut(&mut self, index: u32) -> &mut Slot {
        &mut self.slots[index as usize]
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        // SAFETY: see the module's argument.
        let _ = unsafe { mm::munmap(self.memory.address().cast(), self.memory.len()) };
    }
}

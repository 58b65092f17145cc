//! One-sided operations as active messages.
//!
//! An origin gathers the [records](record) for each target in a *batch*, and sends that when it is full or when a call
//! needs it gone. The target carries out batches in order, and answers each with the bytes that it fetched, if any. So
//! operations are complete once their batch has been answered, and accumulates keep their order.
//!
//! The data of a long put or get is a *transfer*: an ordinary message beside the batches, which goes from buffer to
//! buffer. Only the origin follows it. A put's send ends when all of it has been pulled or is ahead in the transport,
//! so the answer to any later batch vouches for it.

mod origin;
mod record;
mod target;
mod waiting;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rankwire_datatype::Layout;
use rustc_hash::FxHashMap;

use self::origin::Link;
pub use self::origin::Mark;
use super::attached::Attached;
use super::control::{Control, LockMode, Neighbours};
use super::memory::Region;
use crate::lane::{Envelope, Lane, Manner};
use crate::matching::Key;
use crate::{Channel, Comm, ContextId, Group};

/// A step of synchronisation. It takes effect after the operations before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Lock(LockMode),
    Unlock(LockMode),
    /// A process of the target's host has released the lock or had its turn at it, while others are queued.
    Freed,
    Posted,
    Completed,
}

/// What an active message is. Its word holds this and the sender's rank.
#[derive(Clone, Copy)]
enum Letter {
    Batch,
    Answer,
    /// The answer to a batch that went outside the attached memory.
    Refusal,
    Grant,
}

/// The tags of transfers. Each kind pairs up in order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Put,
    Get,
}

const TRANSFER: Manner = Manner { synchronous: false, awaited: false };

/// How to address the window's members.
struct Members {
    context: ContextId,
    group: Group,
    me: u32,
}

impl Members {
    fn send(&self, lane: &mut Lane, rank: u32, letter: Letter, bytes: &[u8]) {
        lane.send_active(self.group.peer(rank), self.context, (letter as u64) << 32 | u64::from(self.me), bytes);
    }

    fn key(&self, sender: u32, direction: Direction) -> Key {
        Key::new(self.context.on(Channel::Local), sender, direction as u32)
    }

    fn envelope(&self, rank: u32, direction: Direction) -> Envelope {
        Envelope { to: self.group.peer(rank), key: self.key(self.me, direction), signature: 0 }
    }
}

/// All of a window that messages touch. It lives in the window's lane, under that lock.
pub struct Port {
    members: Members,
    /// As an origin: the targets that it has had contact with.
    links: Vec<Link>,
    /// By rank: the place of its link, or `u32::MAX`.
    link_numbers: Box<[u32]>,
    /// Counts its messages, so that a waiter need not look at it between them.
    pub heard: Arc<AtomicU32>,

    /// As a target: its memory, which for a dynamic window is what is `attached`.
    region: Option<Region>,
    pub attached: Attached,
    control: Control,
    neighbours: Neighbours,
    /// The layout that each origin sent last.
    layouts: FxHashMap<u32, Arc<Layout>>,
    /// Origins that wait for the lock.
    queue: VecDeque<(u32, LockMode)>,
    /// How many origins have completed since the last exposure epoch ended.
    completions: u32,
    answer: Vec<u8>,
}

impl Port {
    pub fn new(comm: &Comm, region: Option<Region>, control: Control, neighbours: Neighbours) -> Self {
        Self {
            members: Members { context: comm.context(), group: comm.group().clone(), me: comm.rank() },
            links: Vec::new(),
            link_numbers: vec![u32::MAX; comm.size() as usize].into(),
            heard: Arc::default(),
            region,
            attached: Attached::default(),
            control,
            neighbours,
            layouts: FxHashMap::default(),
            queue: VecDeque::new(),
            completions: 0,
            answer: Vec::new(),
        }
    }

    /// Takes in a member's message.
    pub fn hear(&mut self, lane: &mut Lane, word: u64, bytes: &[u8]) {
        let rank = word as u32;
        // The lane's lock makes this the only writer.
        self.heard.store(self.heard.load(Relaxed).wrapping_add(1), Relaxed);
        match [Letter::Batch, Letter::Answer, Letter::Refusal, Letter::Grant][(word >> 32) as usize] {
            Letter::Batch => self.serve(lane, rank, bytes),
            Letter::Answer => self.link(rank).0.take_answer(bytes, false),
            Letter::Refusal => self.link(rank).0.take_answer(bytes, true),
            Letter::Grant => self.link(rank).0.granted = true,
        }
    }

    /// Whether the target has granted the lock, which is then forgotten.
    pub fn take_grant(&mut self, rank: u32) -> bool {
        std::mem::take(&mut self.link(rank).0.granted)
    }

    /// The same for one of its posts.
    pub fn take_post(&mut self, rank: u32) -> bool {
        take(&mut self.link(rank).0.posts, 1)
    }

    /// The same for the completions of so many origins.
    pub fn take_completions(&mut self, origins: u32) -> bool {
        take(&mut self.completions, origins)
    }

    #[inline(always)]
    fn link(&mut self, rank: u32) -> (&mut Link, &Members) {
        let mut number = self.link_numbers[rank as usize] as usize;
        if number >= self.links.len() {
            number = self.add_link(rank);
        }
        (&mut self.links[number], &self.members)
    }

    #[cold]
    fn add_link(&mut self, rank: u32) -> usize {
        self.link_numbers[rank as usize] = self.links.len() as u32;
        self.links.push(Link::new(rank));
        self.links.len() - 1
    }
}

fn take(count: &mut u32, wanted: u32) -> bool {
    count.checked_sub(wanted).map(|rest| *count = rest).is_some()
}

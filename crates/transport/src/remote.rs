//! Reading and writing a peer's memory through the device, with no call on the peer's side where the device allows it.
//!
//! An owner [registers](RemoteMemory::register) memory and hands its key to the peers, by any means. A peer
//! [imports](RemoteMemory::import) the key on its endpoint of the same lane, and from then on names bytes by their
//! offset. Addresses, local descriptors and connections are the transport's own business.
//!
//! Operations have no order, among themselves or with messages. They advance in [`poll`](crate::Transport::poll), which
//! counts a completion as an arrival. A device that only imitates them also needs the owner to poll.
//!
//! # Safety argument
//!
//! Nothing here is dereferenced. The device uses memory after the call that named it, so those calls are `unsafe`.
#![expect(unsafe_code)]

use std::collections::VecDeque;
use std::io;
use std::ptr::NonNull;

use crate::{Peer, Sent};

/// What a device can do to remote memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RemoteLimits {
    /// The most bytes in one read or write.
    pub max_len: usize,
    /// Whether it has every [`Operation`] on words of 32 bits.
    pub atomics_32: bool,
    /// The same for 64 bits.
    pub atomics_64: bool,
    /// Whether each atomic operation is really a message, which the owner's processor applies when it polls.
    pub imitates_atomics: bool,
}

/// Memory of this process that an endpoint has opened to its peers.
#[derive(Debug, PartialEq, Eq)]
pub struct Registration(pub(crate) u32);

/// Registered memory of some process, as one endpoint has imported it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remote(pub(crate) u32);

/// How far an operation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// It is done with this process's memory, and what it fetches is there.
    Local,
    /// Also, its effect is in the owner's memory, for all to see.
    Remote,
}

/// What an atomic operation makes of a word and its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The sum, which wraps.
    Add,
    /// The bits that both have.
    And,
    /// The bits that either has.
    Or,
    /// The bits that one has.
    Xor,
    /// The operand.
    Swap,
    /// The operand, if the word holds this value.
    SwapIf(u64),
}

/// The size of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// Only the low half of each value counts.
    Bits32 = 4,
    /// All of each value counts.
    Bits64 = 8,
}

/// One change to one word. It is atomic among all that go through this kind of transport, from any process, but not
/// against a processor's instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomic {
    /// What to do.
    pub operation: Operation,
    /// What to do it with.
    pub operand: u64,
    /// The word's address is a multiple of this.
    pub width: Width,
}

/// One lane's endpoint on a device that reaches into other processes. It reaches all of its job, itself included.
///
/// The operations on one [`Remote`] are counted from 1, leaving out those that were answered [`Sent::Busy`].
pub trait RemoteMemory {
    /// `None` if this device turns out to have no remote access. Nothing else may be called then.
    fn limits(&self) -> Option<RemoteLimits>;

    /// Opens at least one byte to the peers, and gives the key that they need.
    ///
    /// # Safety
    /// The bytes stay valid until [`deregister`](Self::deregister), and may change at any time.
    unsafe fn register(&mut self, memory: NonNull<[u8]>) -> io::Result<(Registration, Vec<u8>)>;

    /// Closes memory on which no operation is under way.
    fn deregister(&mut self, registration: Registration);

    /// Readies a key that the `owner` got from its endpoint of this lane. It needs no call on the owner's side.
    fn import(&mut self, owner: Peer, key: &[u8]) -> io::Result<Remote>;

    /// Drops a key whose operations are complete. The owner may have deregistered it already.
    fn forget(&mut self, remote: Remote);

    /// Copies at least one byte to `offset`. The error says that the device cannot take the memory at `from`, as with
    /// constant data. Nothing is counted then, and a copy on the heap may do.
    ///
    /// # Safety
    /// The range is inside the remote memory, and `from` stays valid and unchanged until [`Completion::Local`].
    unsafe fn write(&mut self, to: Remote, offset: usize, from: NonNull<[u8]>) -> io::Result<Sent>;

    /// Copies at least one byte from `offset`.
    ///
    /// # Safety
    /// The range is inside the remote memory, and `into` stays valid and unused until [`Completion::Local`].
    unsafe fn read(&mut self, from: Remote, offset: usize, into: NonNull<[u8]>) -> Sent;

    /// Changes the word at `offset`. `old` gets what it held, and both kinds of swap must have one.
    ///
    /// # Safety
    /// As for [`read`](Self::read). `old` has the word's width and alignment.
    unsafe fn atomic(&mut self, at: Remote, offset: usize, atomic: Atomic, old: Option<NonNull<u8>>) -> Sent;

    /// Whether the first `count` operations have come that far. If not, it starts whatever will take them there: ask
    /// again after a poll. It never waits.
    fn flush(&mut self, remote: Remote, count: u64, completion: Completion) -> bool;
}

/// Counts operations that end in any order, to say how many of the first have all ended.
#[derive(Default)]
pub(crate) struct Ledger {
    ended: u64,
    /// For each later one, whether it has ended.
    open: VecDeque<bool>,
}

impl Ledger {
    /// Counts one more, and gives its number.
    pub fn begin(&mut self) -> u64 {
        self.open.push_back(false);
        self.begun()
    }

    pub fn end(&mut self, number: u64) {
        self.open[(number - self.ended - 1) as usize] = true;
        while self.open.pop_front_if(|ended| *ended).is_some() {
            self.ended += 1;
        }
    }

    pub fn begun(&self) -> u64 {
        self.ended + self.open.len() as u64
    }

    pub fn ended(&self) -> u64 {
        self.ended
    }
}

//! Windows: put, get and atomics.
//!
//! Every operation completes only once it has taken effect, so one count answers both kinds of flush.
//!
//! # Safety argument
//!
//! The promises of [`RemoteMemory`]'s callers are those that a [`Loan`] needs.
#![expect(unsafe_code)]

use std::io;
use std::ptr::NonNull;

use super::abi;
use super::device::Region;
use super::endpoint::{Ofi, cannot_register};
use super::post::{Local, Refusal, Started, Target, Words};
use super::slots::{SCRATCH, Task};
use crate::network::{Loan, NetworkTransport};
use crate::remote::Ledger;
use crate::{
    Atomic, Completion, Link, Operation, Peer, Registration, Remote, RemoteLimits, RemoteMemory, Sent, Transport, Width,
};

/// The room for each of an atomic operation's words in the scratch space: the old value, the operand, the expected one.
const WORD: usize = 8;

impl Region {
    pub fn to_key(self) -> impl Iterator<Item = u8> {
        [self.base, self.key].into_iter().flat_map(u64::to_ne_bytes)
    }
}

impl Target {
    /// The start of the region that a key of that endpoint names.
    pub fn from_key(endpoint: u64, key: &[u8]) -> Option<Self> {
        let (&[base, key], []) = key.as_chunks() else { return None };
        Some(Self { endpoint, address: u64::from_ne_bytes(base), key: u64::from_ne_bytes(key) })
    }
}

struct Import {
    link: Link,
    start: Target,
    ledger: Ledger,
}

#[derive(Default)]
pub(super) struct Imports {
    all: Vec<Import>,
    vacant: Vec<u32>,
}

/// # Safety
/// As for [`Loan::new`].
unsafe fn lend(memory: NonNull<[u8]>) -> Loan {
    // SAFETY: the caller's promise.
    unsafe { Loan::new(memory.as_ptr().cast(), memory.len()) }
}

impl Ofi {
    /// Starts and counts an operation. What it leaves at the start of its scratch space is copied to `result`.
    fn access(
        &mut self,
        remote: Remote,
        offset: usize,
        result: Option<Loan>,
        post: impl FnOnce(&mut Self, u32, Target) -> Started,
    ) -> Sent {
        let &Import { link, start, ref ledger } = &self.imports.all[remote.0 as usize];
        let (number, target) = (ledger.begun() + 1, Target { address: start.address + offset as u64, ..start });
        let sent =
            self.start(link, Task::Access { link, remote, number, result }, 0, |this, index| post(this, index, target));
        let ledger = &mut self.imports.all[remote.0 as usize].ledger;
        match sent {
            Sent::Busy => return Sent::Busy,
            Sent::Posted => drop(ledger.begin()),
            Sent::Done => {
                ledger.begin();
                ledger.end(number);
            }
        }
        Sent::Done
    }

    pub(super) fn conclude_access(&mut self, index: u32, remote: Remote, number: u64, result: Option<Loan>) {
        if let Some(result) = result {
            result.fill(self.slots.bytes(index, result.len()));
        }
        self.imports.all[remote.0 as usize].ledger.end(number);
    }
}

impl RemoteMemory for Ofi {
    fn limits(&self) -> Option<RemoteLimits> {
        let [atomics_32, atomics_64] = [Width::Bits32, Width::Bits64].map(|width| self.device.has_atomics(width));
        let imitates_atomics = self.device.limits.imitates_atomics;
        Some(RemoteLimits { max_len: self.abilities().longest_pull, atomics_32, atomics_64, imitates_atomics })
    }

    unsafe fn register(&mut self, memory: NonNull<[u8]>) -> io::Result<(Registration, Vec<u8>)> {
        // SAFETY: see the module's argument.
        let memory = unsafe { lend(memory) };
        let region = self.device.register(memory, abi::REMOTE_READ | abi::REMOTE_WRITE);
        let region = region.map_err(|code| io::Error::other(cannot_register(&self.device, memory, code)))?;
        Ok((Registration(region.index), region.to_key().collect()))
    }

    fn deregister(&mut self, registration: Registration) {
        self.device.unregister(registration.0);
    }

    fn import(&mut self, owner: Peer, key: &[u8]) -> io::Result<Remote> {
        let link = self.reaches(owner).then(|| self.connect(owner)).ok_or(io::ErrorKind::AddrNotAvailable)?;
        let start = Target::from_key(self.ways[link.0 as usize].endpoint, key).ok_or(io::ErrorKind::InvalidData)?;
        let (import, Imports { all, vacant }) = (Import { link, start, ledger: Ledger::default() }, &mut self.imports);
        let index = vacant.pop().unwrap_or(all.len() as u32);
        match all.get_mut(index as usize) {
            Some(place) => *place = import,
            None => all.push(import),
        }
        Ok(Remote(index))
    }

    fn forget(&mut self, remote: Remote) {
        self.imports.vacant.push(remote.0);
    }

    /// Some providers register all memory for writing, and so refuse constant data.
    unsafe fn write(&mut self, to: Remote, offset: usize, from: NonNull<[u8]>) -> io::Result<Sent> {
        // SAFETY: see the module's argument.
        let from = unsafe { lend(from) };
        let mut refusal = None;
        let sent = self.access(to, offset, None, |this, index, target| {
            let local = if from.len() <= SCRATCH {
                this.slots.bytes(index, from.len()).copy_from_slice(from.bytes());
                this.space(index, from.len())
            } else {
                // As busy, the operation is neither counted nor taken for the loss of its peer.
                this.borrow(index, from, abi::WRITE).map_err(|why| {
                    refusal = Some(why);
                    Refusal::Busy
                })?
            };
            this.device.copy(this.slots.context(index), abi::WRITE, local, target)
        });
        match refusal {
            Some(Refusal::Failed(code)) => Err(io::Error::other(cannot_register(&self.device, from, code))),
            _ => Ok(sent),
        }
    }

    unsafe fn read(&mut self, from: Remote, offset: usize, into: NonNull<[u8]>) -> Sent {
        // SAFETY: see the module's argument.
        let into = unsafe { lend(into) };
        let is_short = into.len() <= SCRATCH;
        self.access(from, offset, is_short.then_some(into), |this, index, target| {
            let local = if is_short { this.space(index, into.len()) } else { this.borrow(index, into, abi::READ)? };
            this.device.copy(this.slots.context(index), abi::READ, local, target)
        })
    }

    unsafe fn atomic(&mut self, at: Remote, offset: usize, atomic: Atomic, old: Option<NonNull<u8>>) -> Sent {
        let Atomic { operation, operand, width } = atomic;
        // SAFETY: see the module's argument.
        let result = old.map(|old| unsafe { Loan::new(old.as_ptr(), width as usize) });
        let expected = if let Operation::SwapIf(expected) = operation { expected } else { 0 };
        self.access(at, offset, result, |this, index, target| {
            for (room, value) in this.slots.bytes(index, 3 * WORD).chunks_mut(WORD).zip([0, operand, expected]) {
                match width {
                    Width::Bits32 => room[..4].copy_from_slice(&(value as u32).to_ne_bytes()),
                    Width::Bits64 => room.copy_from_slice(&value.to_ne_bytes()),
                }
            }
            let space = this.space(index, 3 * WORD);
            let word = |place| Local { memory: space.memory.part(place * WORD, WORD), ..space };
            let words = Words { old: old.map(|_| word(0)), operand: word(1), expected: word(2) };
            this.device.atomic(this.slots.context(index), operation, width, words, target)
        })
    }

    fn flush(&mut self, remote: Remote, count: u64, _: Completion) -> bool {
        let Import { link, ledger, .. } = &self.imports.all[remote.0 as usize];
        // What has failed has ended too, but the caller must hear of the failure first.
        ledger.ended() >= count && (!self.ways[link.0 as usize].is_lost || self.events.is_empty())
    }
}

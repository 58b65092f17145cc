//! UCP's put, get and atomics.
//!
//! A request tells when an operation is complete here. For one that fetches that is all there is to know, and the
//! others are confirmed by a flush of their link.
//!
//! # Safety argument
//!
//! The callers' promises are passed on. An atomic's operand is in its parcel, and an import outlives its operations.
#![expect(unsafe_code)]

use std::io;
use std::ptr::NonNull;

use super::api::*;
use super::endpoint::Ucx;
use super::memory::{Mapping, RemoteKey};
use super::operation::{Parcel, Purpose};
use crate::remote::Ledger;
use crate::{Atomic, Completion, Operation, Peer, Registration, Remote, RemoteLimits, RemoteMemory, Sent, Width};

pub(super) struct Import {
    link: u32,
    key: RemoteKey,
    /// Of the operations that are complete here.
    pub ledger: Ledger,
    /// The number of the last one that fetches nothing.
    last_blind: u64,
    /// How many first ones a flush has been begun for, and has confirmed.
    flushed: u64,
    confirmed: u64,
}

/// Where an operation goes.
struct Place {
    endpoint: Handle,
    address: u64,
    key: Handle,
}

impl Import {
    pub fn confirm(&mut self, count: u64) {
        self.confirmed = self.confirmed.max(count);
    }
}

impl Ucx {
    pub(super) fn import_mut(&mut self, name: u32) -> &mut Import {
        self.imports.get_mut(&name).expect("a key is kept while it is used")
    }

    #[inline]
    fn access(
        &mut self,
        Remote(name): Remote,
        offset: usize,
        fetches: bool,
        call: impl FnOnce(&Api, Place, &mut Parcel) -> StatusOrRequest,
    ) -> Sent {
        if !self.has_room(self.imports[&name].link) {
            return Sent::Busy;
        }
        let import = self.import_mut(name);
        let (link, number) = (import.link, import.ledger.begin());
        if !fetches {
            import.last_blind = number;
        }
        let (address, key) = (import.key.address + offset as u64, import.key.handle);
        let call = |api: &Api, endpoint, parcel: &mut _| call(api, Place { endpoint, address, key }, parcel);
        self.run(link, Purpose::Access { import: name, number }, call);
        Sent::Done
    }
}

/// # Safety
/// `word` has room and alignment for that width.
unsafe fn store(word: NonNull<u8>, width: Width, value: u64) {
    // SAFETY: the caller's promise.
    unsafe { if width == Width::Bits32 { word.cast().write(value as u32) } else { word.cast().write(value) } }
}

impl RemoteMemory for Ucx {
    /// What a device lacks, UCX imitates with messages.
    fn limits(&self) -> Option<RemoteLimits> {
        let imitates_atomics = self.worker.context.imitates_atomics();
        Some(RemoteLimits { max_len: 1 << 30, atomics_32: true, atomics_64: true, imitates_atomics })
    }

    unsafe fn register(&mut self, memory: NonNull<[u8]>) -> io::Result<(Registration, Vec<u8>)> {
        // SAFETY: the caller's promise.
        let mapping = unsafe { Mapping::writable(&self.worker.context, memory) }.map_err(io::Error::other)?;
        let (name, key) = (self.new_name(), mapping.key.clone());
        self.mappings.insert(name, mapping);
        Ok((Registration(name), key))
    }

    fn deregister(&mut self, Registration(name): Registration) {
        self.mappings.remove(&name);
    }

    fn import(&mut self, owner: Peer, key: &[u8]) -> io::Result<Remote> {
        let &link = self.link_numbers.get(&owner).ok_or_else(|| io::Error::other("its address is not known"))?;
        let key = RemoteKey::unpack(self.api(), self.links[link as usize].endpoint, key).map_err(io::Error::other)?;
        let name = self.new_name();
        let import = Import { link, key, ledger: Ledger::default(), last_blind: 0, flushed: 0, confirmed: 0 };
        self.imports.insert(name, import);
        Ok(Remote(name))
    }

    fn forget(&mut self, Remote(name): Remote) {
        self.imports.remove(&name);
    }

    unsafe fn write(&mut self, to: Remote, offset: usize, from: NonNull<[u8]>) -> io::Result<Sent> {
        // Looking at the memory takes system calls, which a full link would have us repeat.
        if self.has_room(self.imports[&to.0].link) && !self.worker.context.can_send_from(from.as_ptr()) {
            return Err(io::Error::other("UCX cannot register memory that is not writable"));
        }
        let params = RequestParams::for_host();
        // SAFETY: see the module's argument.
        Ok(self.access(to, offset, false, |api, to, _| unsafe {
            (api.ucp_put_nbx)(to.endpoint, from.as_ptr().cast(), from.len(), to.address, to.key, &params)
        }))
    }

    unsafe fn read(&mut self, from: Remote, offset: usize, into: NonNull<[u8]>) -> Sent {
        let params = RequestParams::for_host();
        // SAFETY: see the module's argument.
        self.access(from, offset, true, |api, from, _| unsafe {
            (api.ucp_get_nbx)(from.endpoint, into.as_ptr().cast(), into.len(), from.address, from.key, &params)
        })
    }

    unsafe fn atomic(&mut self, at: Remote, offset: usize, atomic: Atomic, old: Option<NonNull<u8>>) -> Sent {
        let (Atomic { operation, operand, width }, mut params) = (atomic, RequestParams::for_host());
        params.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        params.datatype = (width as u64) << UCP_DATATYPE_SHIFT | UCP_DATATYPE_CONTIG;
        if let Some(old) = old {
            params.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
            params.reply_buffer = old.as_ptr().cast();
        }
        let (code, first) = match operation {
            Operation::Add => (UCP_ATOMIC_OP_ADD, operand),
            Operation::And => (UCP_ATOMIC_OP_AND, operand),
            Operation::Or => (UCP_ATOMIC_OP_OR, operand),
            Operation::Xor => (UCP_ATOMIC_OP_XOR, operand),
            Operation::Swap => (UCP_ATOMIC_OP_SWAP, operand),
            Operation::SwapIf(expected) => (UCP_ATOMIC_OP_CSWAP, expected),
        };
        // SAFETY: see the module's argument.
        self.access(at, offset, old.is_some(), |api, at, parcel| unsafe {
            let word = NonNull::from(&mut parcel.operand).cast();
            store(word, width, first);
            // UCP takes the new value from where it leaves the old one.
            if let (Operation::SwapIf(_), Some(old)) = (operation, old) {
                store(old, width, operand);
            }
            (api.ucp_atomic_op_nbx)(at.endpoint, code, word.as_ptr().cast(), 1, at.address, at.key, &params)
        })
    }

    fn flush(&mut self, Remote(name): Remote, count: u64, completion: Completion) -> bool {
        let import = self.import_mut(name);
        let blind = if completion == Completion::Remote { count.min(import.last_blind) } else { 0 };
        if import.flushed < blind {
            import.flushed = import.ledger.begun();
            let (link, count) = (import.link, import.flushed);
            self.begin_flush(link, Purpose::Flush { import: name, count });
        }
        let import = &self.imports[&name];
        // An operation that fails ends too, and must not pass for complete.
        import.ledger.ended() >= count && import.confirmed >= blind && !self.has_failure()
    }
}

//! Messages between the devices of two processes on one host. The receiver exports the memory that the data is to land
//! in, and the sender packs straight into it.
//!
//! Opening a handle takes far longer than a copy, so opened ones are kept. An allocation's id tells it from an earlier
//! one at the same address, whose handle is then closed.
//!
//! # Safety argument
//!
//! The receiver keeps what it exports until the sender has said that it is done. The sender checks that its bytes fit
//! the allocation, and keeps the mapping and its buffer beside the work, which is dropped first.
#![expect(unsafe_code)]

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rankwire_datatype::Buffer;

use crate::allocation::Allocation;
use crate::context::Context;
use crate::driver::{self, Address, IpcHandle, Uuid, output};
use crate::error::or_report;
use crate::memory::{Kind, Memory};
use crate::packing::{Dense, Direction};
use crate::pool::Scratch;
use crate::stream::{Queue, Stream, Work};
use crate::{Error, Result, lock, settings};

/// An open handle keeps memory that its owner has freed from being reused, so few are kept.
const MOST_IMPORTS: usize = 64;
const MOST_EXPORTS: usize = 1024;

/// A place in a device's memory, as another process can find it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Export {
    handle: IpcHandle,
    device: Uuid,
    /// The allocation, in its owner's terms.
    id: u64,
    start: Address,
    end: Address,
    place: Address,
}

#[derive(Default)]
pub(crate) struct Handles {
    /// By the allocation's id. `None` where the driver has refused.
    exports: HashMap<u64, Option<IpcHandle>>,
    /// Least recently used first.
    imports: Vec<Import>,
}

struct Import {
    owner: u32,
    id: u64,
    range: Range<Address>,
    /// `None` if it cannot or may not be opened.
    mapping: Option<Arc<Mapping>>,
}

struct Mapping {
    context: &'static Context,
    start: Address,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: no work uses it any more. If this fails, the mapping goes with its context.
        let _ = self.context.enter().and_then(|current| unsafe { current.driver.close_import(self.start) });
    }
}

impl Context {
    fn export(&self, place: Address, len: usize) -> Option<Export> {
        let Allocation { id, range: Range { start, end }, .. } = Allocation::at(self.driver, place).ok()??;
        let exports = &mut lock(&self.handles).exports;
        if exports.len() >= MOST_EXPORTS {
            exports.clear();
        }
        // SAFETY: it only writes the handle.
        let ask =
            || self.enter().and_then(|current| output(|handle| unsafe { current.driver.export(handle, start) })).ok();
        let handle = exports.entry(id).or_insert_with(ask).filter(|_| place + len as Address <= end)?;
        Some(Export { handle, device: self.uuid, id, start, end, place })
    }

    fn import(&'static self, owner: u32, export: &Export) -> Option<Arc<Mapping>> {
        let imports = &mut lock(&self.handles).imports;
        let import = match imports.iter().position(|known| known.owner == owner && known.id == export.id) {
            Some(index) => imports.remove(index),
            None => {
                imports
                    .retain(|old| old.owner != owner || old.range.end <= export.start || export.end <= old.range.start);
                imports.drain(..(imports.len() + 1).saturating_sub(MOST_IMPORTS));
                let mut opened = self.open(export);
                // Small allocations share pages, so a freed one may be in the way although their ranges are apart.
                if let Err(Error::Driver { code: driver::CUDA_ERROR_ALREADY_MAPPED, .. }) = opened {
                    imports.retain(|old| old.owner != owner);
                    opened = self.open(export);
                }
                Import { owner, id: export.id, range: export.start..export.end, mapping: opened.ok().flatten() }
            }
        };
        imports.push_mut(import).mapping.clone()
    }

    fn open(&'static self, export: &Export) -> Result<Option<Arc<Mapping>>> {
        let is_there = |&ordinal: &u32| self.driver.identify(ordinal).is_ok_and(|(_, uuid)| uuid == export.device);
        if !self.may_reach((0..self.driver.devices()?).find(is_there)) {
            return Ok(None);
        }
        let (current, flags) = (self.enter()?, driver::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
        // SAFETY: it only writes the address. The driver refuses a device that this one cannot reach.
        let start = output(|start| unsafe { current.driver.import(start, export.handle, flags) })?;
        Ok(Some(Arc::new(Mapping { context: self, start })))
    }
}

/// Where a message lands: in its buffer, or else in scratch from which it is then unpacked.
pub struct Landing {
    unpacking: Option<Work>,
    scratch: Option<Scratch>,
    buffer: Buffer,
    len: usize,
    export: Export,
}

impl Landing {
    /// For the first `len` bytes of `buffer`. `None` if no other process can write them.
    pub fn prepare(buffer: &Buffer, len: usize) -> Option<Self> {
        assert!(len <= buffer.len());
        let memory = Memory::of(buffer).filter(|_| settings().single_copy)?;
        let place = buffer.start().filter(|_| memory.kind == Kind::Device);
        let (export, scratch) = match place.and_then(|place| memory.context.export(place as Address, len)) {
            Some(export) => (export, None),
            None => {
                let scratch = Scratch::beside(buffer, len)?;
                (memory.context.export(scratch.address(), len)?, Some(scratch))
            }
        };
        Some(Self { unpacking: None, scratch, buffer: buffer.clone(), len, export })
    }

    /// What to tell the sender.
    pub fn export(&self) -> &Export {
        &self.export
    }

    /// Starts what is left to do once the sender is done. Dropping the landing waits for that.
    pub fn finish(&mut self) {
        let (Some(scratch), Some(memory)) = (&self.scratch, Memory::of(&self.buffer)) else { return };
        let (user, dense) = (self.buffer.arrangement(), Dense { offset: 0, len: self.len, address: scratch.address() });
        // SAFETY: the scratch and the buffer are dropped after the work.
        let unpack = |stream: &Stream| unsafe { stream.transfer(Direction::Unpack, memory, user, dense) };
        self.unpacking = or_report(memory.context.start(Queue::Incoming, unpack));
    }

    /// Whether the work of [`finish`](Self::finish) has ended.
    pub fn is_over(&mut self) -> bool {
        self.unpacking.as_mut().is_none_or(Work::is_over)
    }
}

/// Bytes on their way into another process's memory.
pub struct Push {
    work: Work,
    _mapping: Arc<Mapping>,
    _buffer: Buffer,
}

impl Push {
    /// Starts to pack the first `len` bytes of `buffer` into what `owner`, any number for that process, has exported.
    /// `None` if they must go another way.
    pub fn start(buffer: &Buffer, len: usize, owner: u32, export: &Export) -> Option<Self> {
        let fits = len <= buffer.len() && export.start <= export.place && export.place + len as Address <= export.end;
        let memory = Memory::of(buffer).filter(|_| fits)?;
        let mapping = memory.context.import(owner, export)?;
        let dense = Dense { offset: 0, len, address: mapping.start + (export.place - export.start) };
        let work = memory.context.start(Queue::Outgoing, |stream| {
            // SAFETY: see the module's argument.
            unsafe { stream.transfer(Direction::Pack, memory, buffer.arrangement(), dense) }
        });
        Some(Self { work: work.ok()?, _mapping: mapping, _buffer: buffer.clone() })
    }

    /// Whether the bytes have arrived.
    pub fn is_over(&mut self) -> bool {
        self.work.is_over()
    }
}

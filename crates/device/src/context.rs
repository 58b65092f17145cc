//! What the library keeps in each of the program's CUDA contexts.
//!
//! # Safety argument
//!
//! A context is made current before anything is done in it, and the caller's is back when [`Current`] is dropped. What
//! is made here is never destroyed: it goes with the context, which [`Context::is_alive`] notices before each use.
#![expect(unsafe_code)]

use std::marker::PhantomData;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, OnceLock};

use crate::allocation::Allocation;
use crate::driver::{self, Address, ContextHandle, Device, Driver, Event, StreamHandle, Uuid, output};
use crate::memory::{Kind, Memory};
use crate::packing::{Charts, Kernels};
use crate::pool::{Pinned, Pool};
use crate::{Result, gdrcopy, ipc, settings};

pub(crate) struct Context {
    pub driver: &'static Driver,
    pub handle: ContextHandle,
    pub device: Device,
    pub ordinal: u32,
    pub uuid: Uuid,
    /// By [`Queue`](crate::stream::Queue).
    pub streams: [StreamHandle; 3],
    pub spare_events: Mutex<Vec<Event>>,
    /// For copies that the caller waits for. It is outside the pool, so these never wait for a transfer to end.
    pub bounce: Mutex<Pinned>,
    pub pool: Mutex<Pool>,
    pub kernels: OnceLock<Kernels>,
    pub charts: Mutex<Charts>,
    pub handles: Mutex<ipc::Handles>,
    pub mappings: Mutex<gdrcopy::Mappings>,
    memories: OnceLock<[Memory; Kind::ALL.len()]>,
    /// The contexts to which this one has asked for access.
    peers: Mutex<Vec<ContextHandle>>,
    /// The address and the id of the bounce buffer.
    witness: (Address, Option<u64>),
    is_gone: AtomicBool,
    is_synchronous: AtomicBool,
}

/// Proof that a context is current on this thread.
pub(crate) struct Current<'a> {
    pub driver: &'a Driver,
    _this_thread: PhantomData<*const ()>,
}

impl<'a> Current<'a> {
    fn push(driver: &'a Driver, handle: ContextHandle) -> Result<Self> {
        // SAFETY: the driver named this context.
        unsafe { driver.push_context(handle) }.map(|()| Self { driver, _this_thread: PhantomData })
    }
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        // SAFETY: it pops what `push` pushed. That fails only once the driver has shut down.
        let _ = output(|popped| unsafe { self.driver.pop_context(popped) });
    }
}

impl Context {
    pub fn new(driver: &'static Driver, handle: ContextHandle, ordinal: u32) -> Result<Self> {
        let current = Current::push(driver, handle)?;
        let (device, uuid) = driver.identify(ordinal)?;
        // SAFETY: it only writes the handle.
        let stream = || output(|stream| unsafe { driver.create_stream(stream, driver::CU_STREAM_NON_BLOCKING) });
        let bounce = Pinned::allocate(&current)?;
        Ok(Self {
            driver,
            handle,
            device,
            ordinal,
            uuid,
            streams: [stream()?, stream()?, stream()?],
            spare_events: Mutex::default(),
            witness: (bounce.address(), Allocation::at(driver, bounce.address())?.map(|found| found.id)),
            bounce: Mutex::new(bounce),
            pool: Mutex::default(),
            kernels: OnceLock::new(),
            charts: Mutex::default(),
            handles: Mutex::default(),
            mappings: Mutex::default(),
            memories: OnceLock::new(),
            peers: Mutex::default(),
            is_gone: false.into(),
            is_synchronous: false.into(),
        })
    }

    pub fn memory(&'static self, kind: Kind) -> &'static Memory {
        &self.memories.get_or_init(|| Kind::ALL.map(|kind| Memory { context: self, kind }))[kind as usize]
    }

    pub fn enter(&self) -> Result<Current<'_>> {
        Current::push(self.driver, self.handle)
    }

    /// False once the program has destroyed or reset the context.
    pub fn is_alive(&self) -> bool {
        let (address, id) = self.witness;
        if Allocation::at(self.driver, address).is_ok_and(|found| found.map(|found| found.id) != id) {
            self.is_gone.store(true, Relaxed);
        }
        !self.is_gone.load(Relaxed)
    }

    /// Has the program's `cudaMemcpy` return only when it is done, for memory that cannot be marked so by itself: a
    /// pool's, or what `cuMemMap` has mapped. It waits for the earlier copies.
    pub fn make_copies_synchronous(&self) -> Result<()> {
        if !self.is_synchronous.load(Acquire) {
            let _current = self.enter()?;
            self.driver.synchronize_memory_operations()?;
            // SAFETY: the null stream is the context's default one.
            unsafe { self.driver.finish_stream(StreamHandle(0)) }?;
            self.is_synchronous.store(true, Release);
        }
        Ok(())
    }

    /// Whether the settings let this context's device use that one's memory. `None` is one that this process cannot see.
    pub fn may_reach(&self, ordinal: Option<u32>) -> bool {
        let joins =
            |group: &Vec<u32>| group.contains(&self.ordinal) && ordinal.is_some_and(|other| group.contains(&other));
        ordinal == Some(self.ordinal) || settings().cuda_peers.as_ref().is_none_or(|groups| groups.iter().any(joins))
    }

    /// Says whether copies to another context of this process may go directly, and prepares for them.
    pub fn reach(&self, other: &Self) -> Result<bool> {
        if self.device == other.device || !self.may_reach(Some(other.ordinal)) {
            return Ok(self.device == other.device);
        }
        let mut peers = crate::lock(&self.peers);
        if peers.contains(&other.handle) {
            return Ok(true);
        }
        // SAFETY: it only writes the answer.
        if output(|can| unsafe { self.driver.can_access_peer(can, self.device, other.device) })? == 0 {
            return Ok(false);
        }
        let _current = self.enter()?;
        // SAFETY: the other context is alive. If the program has done this already, or if it fails, copies still work.
        let _ = unsafe { self.driver.enable_peer(other.handle, 0) };
        peers.push(other.handle);
        Ok(true)
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "a context on CUDA device {}", self.ordinal)
    }
}

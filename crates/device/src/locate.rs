//! Finding out where a buffer's memory is. The driver is asked every time, since an address may be freed and come back
//! as another kind of memory.
//!
//! # Safety argument
//!
//! The driver's calls here write their results or set a flag. None touches the program's memory.
#![expect(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rankwire_datatype::{Arrangement, Buffer, Layout, Space};

use crate::allocation::Allocation;
use crate::context::Context;
use crate::driver::{self, Address, Attribute, ContextHandle, Driver, StreamHandle, output};
use crate::memory::{Kind, Memory};
use crate::{Result, lock, watch};

static KNOWN: Mutex<Vec<&'static Context>> = Mutex::new(Vec::new());
static IN_USE: AtomicBool = AtomicBool::new(false);

/// Whether this process has ever passed a GPU's memory.
pub fn is_in_use() -> bool {
    IN_USE.load(Relaxed)
}

impl Allocation {
    /// Its own context; or else the caller's, if that is on its device; or else the device's primary one.
    fn context_handle(&self, driver: &Driver, known: &[&'static Context]) -> Result<ContextHandle> {
        if self.context.0 != 0 {
            return Ok(self.context);
        }
        let (device, _) = driver.identify(self.ordinal)?;
        // SAFETY: each only writes its result.
        unsafe {
            let current = output(|context| driver.current_context(context))?;
            if current.0 != 0 && output(|device| driver.current_device(device))? == device {
                return Ok(current);
            }
            match known.iter().find(|context| context.device == device && context.is_alive()) {
                Some(context) => Ok(context.handle),
                None => output(|context| driver.retain_primary(context, device)),
            }
        }
    }

    fn context(&self, driver: &'static Driver) -> Result<&'static Context> {
        let mut known = lock(&KNOWN);
        let handle = self.context_handle(driver, &known)?;
        // After cudaDeviceReset, a context has its old handle, but nothing that was made in it.
        known.retain(|context| context.handle != handle || context.is_alive());
        if let Some(context) = known.iter().find(|context| context.handle == handle) {
            return Ok(context);
        }
        let context = Box::leak(Box::new(Context::new(driver, handle, self.ordinal)?));
        known.push(context);
        IN_USE.store(true, Relaxed);
        Ok(context)
    }

    /// `cudaMemcpy` to a device may return before its data is there, and our streams would not wait for it. This makes
    /// later copies return only when they are done, and waits for the earlier ones.
    fn make_copies_synchronous(&self, context: &'static Context) -> Result<()> {
        if self.is_synchronous || self.kind != Some(Kind::Device) {
            return Ok(());
        }
        if !self.is_plain() {
            return context.make_copies_synchronous();
        }
        let (_current, driver) = (context.enter()?, context.driver);
        let (yes, attribute) = (1_u32, Attribute(driver::CU_POINTER_ATTRIBUTE_SYNC_MEMOPS));
        // SAFETY: the attribute is a 32-bit flag, and the null stream is the context's default one.
        unsafe {
            match driver.set_attribute((&raw const yes).cast(), attribute, self.range.start) {
                Ok(()) => driver.finish_stream(StreamHandle(0)),
                Err(_) => Ok(()),
            }
        }
    }
}

/// The GPU memory that a buffer is in, wholly or partly, for [`Buffer::in_space`]. `None` for the host's.
pub fn locate(buffer: &Buffer) -> Result<Option<&'static dyn Space>> {
    let Some(driver) = watch::driver().filter(|_| !buffer.is_empty()) else { return Ok(None) };
    let Arrangement { address, layout } = buffer.arrangement();
    let found = match layout {
        None => Allocation::on_gpu(driver, address as Address)?.map(|allocation| (allocation, false)),
        Some(layout) => survey(driver, address as Address, layout, buffer.len())?,
    };
    let Some((allocation @ Allocation { kind: Some(kind), .. }, is_mixed)) = found else { return Ok(None) };
    let context = allocation.context(driver)?;
    allocation.make_copies_synchronous(context)?;
    Ok(Some(context.memory(if is_mixed { Kind::Mixed } else { kind })))
}

/// The same buffer, as one in a GPU's memory if that is where it is.
pub fn located(buffer: Buffer) -> Result<Buffer> {
    Ok(locate(&buffer)?.into_iter().fold(buffer, Buffer::in_space))
}

/// Calls `action` with the address and the device's number, in the buffer's context, if the buffer is contiguous and
/// from `cudaMalloc`: the memory that a network card can be given.
pub fn with_plain_memory<R>(buffer: &Buffer, action: impl FnOnce(*mut u8, u32) -> R) -> Option<R> {
    let (context, start) = (Memory::of(buffer).filter(|memory| memory.kind == Kind::Device)?.context, buffer.start()?);
    Allocation::at(context.driver, start as Address).ok()?.filter(Allocation::is_plain)?;
    let _current = context.enter().ok()?;
    Some(action(start, context.ordinal))
}

/// An allocation on a GPU that holds some of the data, and whether other parts are on the host or in another context.
/// Copies to any other allocation that it meets are made synchronous.
fn survey(driver: &'static Driver, base: Address, layout: &Layout, len: usize) -> Result<Option<(Allocation, bool)>> {
    let address = |displacement: isize| base.wrapping_add_signed(displacement as i64);
    let Some(span) = layout.span(len.div_ceil(layout.size())) else { return Ok(None) };
    let (lowest, highest) = (address(span.start), address(span.end - 1));
    match Allocation::on_gpu(driver, lowest)? {
        Some(allocation) if allocation.range.contains(&highest) => return Ok(Some((allocation, false))),
        // Only a type that is made of addresses is likely to have a GPU's between two of the host's.
        None if base != 0 && Allocation::on_gpu(driver, highest)?.is_none() => return Ok(None),
        _ => {}
    }
    let (mut latest, mut is_mixed) = (None::<Allocation>, false);
    for start in layout.pieces(0, len).map(|piece| address(piece.displacement)) {
        if latest.as_ref().is_some_and(|allocation| allocation.range.contains(&start)) {
            continue;
        }
        match Allocation::on_gpu(driver, start)? {
            Some(next) => {
                let home = |allocation: &Allocation| (allocation.context, allocation.ordinal);
                if let Some(earlier) = &latest {
                    is_mixed |= home(earlier) != home(&next);
                    earlier.make_copies_synchronous(earlier.context(driver)?)?;
                }
                latest = Some(next);
            }
            None => is_mixed = true,
        }
    }
    Ok(latest.map(|allocation| (allocation, is_mixed)))
}

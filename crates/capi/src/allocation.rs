//! The memory of `MPI_Alloc_mem`.
//!
//! Only addresses that [`allocate`] gave out, and that are still in `ALLOCATED`, reach `free`.
#![expect(unsafe_code)]

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use rankwire_engine::Engine;
use rankwire_engine::window::Block;

use crate::failure::fail;
use crate::{Result, lock, process};

/// By address. Those that are no block of the engine's heap are the C library's.
static ALLOCATED: Mutex<BTreeMap<usize, Option<Block>>> = Mutex::new(BTreeMap::new());

/// Longer blocks get their pages when they are touched, as from `malloc`. Programs ask again and again for work space
/// of which they use little, and backing all of that would cost more than their work.
const BACKED_AT_ONCE: usize = 64 << 10;

fn from_heap(engine: &Engine, size: usize, alignment: usize) -> io::Result<Block> {
    let heap = engine.heap();
    if size <= BACKED_AT_ONCE {
        return heap.allocate(size, alignment);
    }
    let block = heap.reserve(size, alignment)?;
    // Backing the last byte makes the file long enough: a page past its end cannot be touched.
    heap.locate(block.address(), size).map_or(Ok(()), |offset| heap.back(offset + size as u64 - 1, 1))?;
    Ok(block)
}

/// Memory for the program to keep, which other ranks can map if MPI has started. `alignment` is a power of two, and at
/// least that of a pointer.
pub fn allocate(size: usize, alignment: usize) -> Result<usize> {
    let mut address = std::ptr::null_mut();
    let block = match process::engine().map(|engine| from_heap(engine, size, alignment)) {
        Ok(Ok(block)) => Some(block),
        Ok(Err(cause)) => fail!(NoMem, "there is no memory for {size} bytes: {cause}"),
        // SAFETY: it only writes `address`.
        Err(_) if unsafe { libc::posix_memalign(&mut address, alignment, size.max(1)) } == 0 => None,
        Err(_) => fail!(NoMem, "there is no memory for {size} bytes"),
    };
    let address = block.as_ref().map_or(address as usize, |block| block.address() as usize);
    lock(&ALLOCATED).insert(address, block);
    Ok(address)
}

/// Takes back memory from [`allocate`].
pub fn deallocate(address: usize) -> Result<()> {
    let allocation = lock(&ALLOCATED).remove(&address);
    match allocation {
        Some(Some(block)) => drop(block),
        // SAFETY: the C library allocated it, and it has now been struck off.
        Some(None) => unsafe { libc::free(address as *mut _) },
        None if address == 0 => {}
        None => fail!(Base, "base is {address:#x}, but it must come from MPI_Alloc_mem, and be freed only once"),
    }
    Ok(())
}

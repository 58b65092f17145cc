//! What the library asks of the program's C library.
//!
//! Only addresses that [`allocate`] gave out, and that are still in `ALLOCATED`, reach `free`.
#![expect(unsafe_code)]

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::Address;
use crate::failure::fail;
use crate::{Result, lock};

static ALLOCATED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// Memory for the program to keep. `alignment` is a power of two, and at least that of a pointer.
pub fn allocate(size: usize, alignment: usize) -> Result<usize> {
    let mut address = std::ptr::null_mut();
    // SAFETY: it only writes `address`.
    if unsafe { libc::posix_memalign(&mut address, alignment, size.max(1)) } != 0 {
        fail!(NoMem, "there is no memory for {size} bytes");
    }
    lock(&ALLOCATED).insert(address as usize);
    Ok(address as usize)
}

/// Takes back memory from [`allocate`].
pub fn deallocate(base: Address) -> Result<()> {
    let address = base.value();
    if address != 0 && !lock(&ALLOCATED).remove(&address) {
        fail!(Base, "base is {address:#x}, but it must come from MPI_Alloc_mem, and be freed only once");
    }
    // SAFETY: the address is null, or was allocated and has now been struck off.
    unsafe { libc::free(address as *mut _) };
    Ok(())
}

/// Writes out what the program has printed, before the job ends without running its exit handlers.
pub fn flush_c_streams() {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

//! Small writes to a device by the processor's own stores, through pages that GDRCopy maps.
//!
//! # Safety argument
//!
//! The signatures are those of `gdrapi.h`, version 2. A page is known by its allocation's id as well as its address, so
//! no write goes through the mapping of memory that has been freed.
#![expect(unsafe_code)]

use std::collections::VecDeque;
use std::ffi::{c_int, c_ulong, c_void};
use std::sync::{Mutex, OnceLock};

use crate::allocation::Allocation;
use crate::context::Context;
use crate::driver::Address;
use crate::driver::library::Library;
use crate::{Error, Result, is_allowed, lock};

/// From about here, the device's copy engine is quicker.
const LONGEST: usize = 8 << 10;
/// GDRCopy maps whole pages of this size.
const PAGE: usize = 64 << 10;
/// Mappings take up the card's window on the bus, which may be small.
const MOST_PAGES: usize = 256;

/// `gdr_t`.
type Session = usize;

/// `gdr_mh_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Pin(c_ulong);

pub(crate) struct Gdrcopy {
    /// Its list of pins has no lock of its own.
    session: Mutex<Session>,
    pin: unsafe extern "C" fn(Session, c_ulong, usize, u64, u32, *mut Pin) -> c_int,
    unpin: unsafe extern "C" fn(Session, Pin) -> c_int,
    map: unsafe extern "C" fn(Session, Pin, *mut usize, usize) -> c_int,
    unmap: unsafe extern "C" fn(Session, Pin, usize, usize) -> c_int,
    copy: unsafe extern "C" fn(Pin, usize, *const c_void, usize) -> c_int,
}

/// A pin, and its address in this process.
type Mapping = (Pin, usize);

/// By allocation and page, oldest first. `None` where GDRCopy has refused.
#[derive(Default)]
pub(crate) struct Mappings(VecDeque<((u64, Address), Option<Mapping>)>);

impl Gdrcopy {
    pub fn open() -> Result<Self> {
        let library = Library::open(c"libgdrapi.so.2")?;
        // SAFETY: see the module's argument.
        unsafe {
            let session = library.function::<unsafe extern "C" fn() -> Session>("gdr_open")?();
            if session == 0 {
                return Err(Error::Missing("/dev/gdrdrv cannot be opened".into()));
            }
            Ok(Self {
                session: Mutex::new(session),
                pin: library.function("gdr_pin_buffer")?,
                unpin: library.function("gdr_unpin_buffer")?,
                map: library.function("gdr_map")?,
                unmap: library.function("gdr_unmap")?,
                copy: library.function("gdr_copy_to_mapping")?,
            })
        }
    }

    fn map_page(&self, page: Address) -> Option<Mapping> {
        let (session, mut pin, mut address) = (lock(&self.session), Pin(0), 0);
        // SAFETY: each only writes its result. The two zeroes stand for tokens that drivers no longer need.
        unsafe {
            if (self.pin)(*session, page, PAGE, 0, 0, &mut pin) != 0 {
                return None;
            }
            if (self.map)(*session, pin, &mut address, PAGE) != 0 {
                (self.unpin)(*session, pin);
                return None;
            }
        }
        Some((pin, address))
    }

    fn find_page(&self, Mappings(known): &mut Mappings, key: (u64, Address)) -> Option<Mapping> {
        if let Some(&(_, mapping)) = known.iter().rfind(|(each, _)| *each == key) {
            return mapping;
        }
        if known.len() == MOST_PAGES
            && let Some((_, Some((pin, address)))) = known.pop_front()
        {
            let session = lock(&self.session);
            // SAFETY: nothing else knows this mapping.
            unsafe {
                (self.unmap)(*session, pin, address, PAGE);
                (self.unpin)(*session, pin);
            }
        }
        known.push_back_mut((key, self.map_page(key.1))).1
    }
}

/// Says whether it has written the bytes: it takes a few, within one page.
///
/// # Safety
/// They must fit at `place`, in memory of that context's device.
pub(crate) unsafe fn write(context: &Context, place: Address, bytes: &[u8]) -> bool {
    static LIBRARY: OnceLock<Option<Gdrcopy>> = OnceLock::new();
    let offset = place as usize % PAGE;
    if bytes.len() > LONGEST.min(PAGE - offset) {
        return false;
    }
    let Some(library) = LIBRARY.get_or_init(|| is_allowed("gdrcopy").then(Gdrcopy::open)?.ok()) else { return false };
    // A pool or `cuMemMap` may put other pages behind an address, and a kept mapping would still lead to the old ones.
    let Some(allocation) = Allocation::at(context.driver, place).ok().flatten().filter(Allocation::is_plain) else {
        return false;
    };
    let mut mappings = lock(&context.mappings);
    library.find_page(&mut mappings, (allocation.id, place - offset as Address)).is_some_and(|(pin, page)| {
        // SAFETY: the caller's promise, and the bytes end within the page.
        unsafe { (library.copy)(pin, page + offset, bytes.as_ptr().cast(), bytes.len()) == 0 }
    })
}

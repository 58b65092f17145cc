//! Memory that the other ranks of the host can map: windows, and what `MPI_Alloc_mem` gives.
//!
//! It comes from the host's file, beyond the [`Segment`](super::Segment). Each rank allocates from a sparse range
//! of its own, so a peer needs only an offset and a length. Pages are taken when they are allocated, so that touching
//! one cannot fail, and are given back when they are freed. Short blocks share slabs, which are kept.
//!
//! # Safety argument
//!
//! This module makes and removes mappings, and hands out their addresses. It never touches the memory. A [`Block`] or
//! a [`View`] keeps its mapping in place.
#![expect(unsafe_code)]

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use rustix::fs::{FallocateFlags, fallocate};
use rustix::mm::{MapFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

use super::{Host, capacity};

/// The size of the file, were all of it used, unless there is a limit on file sizes.
const FILE_SPAN: u64 = 1 << 60;
/// The size of a slab, and the unit of mappings. No page is larger.
const GRAIN: usize = 64 << 10;
/// Slabs are cut into blocks whose sizes are the powers of two between these.
const SMALLEST: usize = 64;
const LARGEST_IN_SLAB: usize = 16 << 10;
const CLASSES: usize = (LARGEST_IN_SLAB / SMALLEST).ilog2() as usize + 1;
/// Asking the system for room takes longer than a small allocation, so it is asked once in this many bytes.
const CHECK_EVERY: usize = 4 << 20;
/// Pages are taken in steps: a signal undoes the whole step, and other processes may be taking them too.
const BACKING_STEP: usize = 16 << 20;

/// One rank's allocator.
pub struct Heap {
    host: Host,
    /// Its part of the file. What does not fit there is private memory.
    range: Range<u64>,
    /// A forked child shares the pages, and must not give them back.
    owner: u32,
    unchecked: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By address.
    extents: BTreeMap<usize, Extent>,
    /// Where the extents start and end in the file.
    offsets: BTreeMap<u64, u64>,
    free: [Vec<usize>; CLASSES],
    /// Peers' memory by offset and length, so that blocks of one slab share a mapping.
    views: HashMap<(u64, usize), Weak<Mapping>>,
}

impl State {
    /// A place for `len` more bytes in `range`. Below the lowest is best: addresses descend too, so the kernel merges
    /// the mappings.
    fn find_gap(&self, range: &Range<u64>, len: u64) -> Option<u64> {
        let starts = [range.start].into_iter().chain(self.offsets.values().copied());
        let ends = self.offsets.keys().copied().chain([range.end]);
        starts.zip(ends).find_map(|(start, end)| end.checked_sub(len).filter(|&offset| offset >= start))
    }
}

struct Extent {
    mapping: Mapping,
    /// `None` for private memory.
    offset: Option<u64>,
}

struct Mapping {
    address: usize,
    len: usize,
}

impl Mapping {
    fn new(len: usize, file: Option<(BorrowedFd<'_>, u64)>) -> io::Result<Self> {
        let (anywhere, access) = (std::ptr::null_mut(), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: a new mapping, at an address that the kernel chooses.
        let start = unsafe {
            match file {
                Some((file, offset)) => rustix::mm::mmap(anywhere, len, access, MapFlags::SHARED, file, offset),
                None => rustix::mm::mmap_anonymous(anywhere, len, access, MapFlags::PRIVATE | MapFlags::POPULATE),
            }
        }?;
        Ok(Self { address: start as usize, len })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: whatever lent its addresses is gone.
        let _ = unsafe { rustix::mm::munmap(self.address as *mut _, self.len) };
    }
}

/// Memory from this rank's heap. Its contents start out undefined.
pub struct Block {
    heap: Arc<Heap>,
    address: usize,
    home: Home,
}

enum Home {
    Slab { class: usize },
    Extent { start: usize },
}

impl Block {
    /// Where it starts.
    pub fn address(&self) -> *mut u8 {
        self.address as *mut u8
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match self.home {
            Home::Slab { class } => self.heap.state().free[class].push(self.address),
            Home::Extent { start } => self.heap.close_extent(start),
        }
    }
}

/// Memory from another rank's heap.
pub struct View {
    mapping: Arc<Mapping>,
    start: usize,
}

impl View {
    /// Where it starts in this process.
    pub fn address(&self) -> *mut u8 {
        (self.mapping.address + self.start) as *mut u8
    }
}

impl Heap {
    /// The heap of the host's rank. There must be only one.
    pub fn new(host: Host) -> Arc<Self> {
        // Going past this limit would raise a signal.
        Self::below(host, getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX))
    }

    /// The ranks' limits may differ, but their ranges must not overlap.
    fn below(host: Host, limit: u64) -> Arc<Self> {
        let whole_grains = |bytes: u64| bytes - bytes % GRAIN as u64;
        let first = host.geometry().size().next_multiple_of(GRAIN) as u64;
        let end = host.agree_on_heaps_end(limit.clamp(first, FILE_SPAN));
        let share = whole_grains((end - first) / u64::from(host.ranks()));
        let start = first + u64::from(host.rank()) * share;
        let range = start..whole_grains(limit).min(start + share);
        Arc::new(Self { host, range, owner: std::process::id(), unchecked: 0.into(), state: Mutex::default() })
    }

    /// `len` bytes, all backed. `alignment` is a power of two.
    pub fn allocate(self: &Arc<Self>, len: usize, alignment: usize) -> io::Result<Block> {
        let size = len.max(alignment).max(SMALLEST);
        if size <= LARGEST_IN_SLAB && alignment <= rustix::param::page_size() {
            return self.allocate_in_slab(size.next_power_of_two());
        }
        let block = self.reserve(len, alignment)?;
        self.locate(block.address(), len).map_or(Ok(()), |offset| self.back(offset, len))?;
        Ok(block)
    }

    /// `len` bytes that fit in the machine now, but are yet to be [backed](Self::back).
    pub fn reserve(self: &Arc<Self>, len: usize, alignment: usize) -> io::Result<Block> {
        self.check_room(len)?;
        let padded = len.max(1).saturating_add(alignment.saturating_sub(rustix::param::page_size()));
        let start = self.open_extent(padded.checked_next_multiple_of(GRAIN).ok_or(io::ErrorKind::OutOfMemory)?)?;
        Ok(Block { heap: self.clone(), address: start.next_multiple_of(alignment), home: Home::Extent { start } })
    }

    /// Takes the pages of a range that any rank has reserved. They come from the memory nearest to the caller.
    pub fn back(&self, offset: u64, len: usize) -> io::Result<()> {
        for done in (0..len).step_by(BACKING_STEP) {
            if done > 0 {
                self.check_room(len - done)?;
            }
            let (start, step) = (offset + done as u64, BACKING_STEP.min(len - done) as u64);
            rustix::io::retry_on_intr(|| fallocate(self.host.file(), FallocateFlags::empty(), start, step))?;
        }
        Ok(())
    }

    /// Refuses `len` more bytes if the machine or a control group could not back them.
    pub fn check_room(&self, len: usize) -> io::Result<()> {
        if self.unchecked.fetch_add(len.min(CHECK_EVERY), Relaxed).saturating_add(len) < CHECK_EVERY {
            return Ok(());
        }
        let room = capacity::room(Path::new("/"));
        if len as u64 > room {
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, format!("only {room} more bytes are available")));
        }
        self.unchecked.store(0, Relaxed);
        Ok(())
    }

    /// The offset at which peers can [map](Self::map) these bytes, if they are this heap's and can be shared.
    pub fn locate(&self, address: *mut u8, len: usize) -> Option<u64> {
        let state = self.state();
        let (start, extent) = state.extents.range(..=address as usize).next_back()?;
        let within = address as usize - start;
        (within.checked_add(len)? <= extent.mapping.len).then_some(extent.offset? + within as u64)
    }

    /// Maps what a rank of this host has [located](Self::locate).
    pub fn map(&self, offset: u64, len: usize) -> io::Result<View> {
        let start = (offset % GRAIN as u64) as usize;
        let (offset, len) = (offset - start as u64, (start + len.max(1)).next_multiple_of(GRAIN));
        let views = &mut self.state().views;
        if let Some(mapping) = views.get(&(offset, len)).and_then(Weak::upgrade) {
            return Ok(View { mapping, start });
        }
        if views.len() == views.capacity() {
            views.retain(|_, mapping| mapping.strong_count() > 0);
        }
        let mapping = Arc::new(Mapping::new(len, Some((self.host.file(), offset)))?);
        views.insert((offset, len), Arc::downgrade(&mapping));
        Ok(View { mapping, start })
    }

    fn allocate_in_slab(self: &Arc<Self>, size: usize) -> io::Result<Block> {
        let class = (size / SMALLEST).ilog2() as usize;
        loop {
            if let Some(address) = self.state().free[class].pop() {
                return Ok(Block { heap: self.clone(), address, home: Home::Slab { class } });
            }
            self.check_room(GRAIN)?;
            let slab = self.open_extent(GRAIN)?;
            if let Some(offset) = self.locate(slab as *mut u8, GRAIN) {
                self.back(offset, GRAIN).inspect_err(|_| self.close_extent(slab))?;
            }
            self.state().free[class].extend((slab..slab + GRAIN).step_by(size).rev());
        }
    }

    fn open_extent(&self, len: usize) -> io::Result<usize> {
        let mut state = self.state();
        let offset = state.find_gap(&self.range, len as u64);
        let mapping = Mapping::new(len, offset.map(|offset| (self.host.file(), offset)))?;
        let address = mapping.address;
        state.offsets.extend(offset.map(|offset| (offset, offset + len as u64)));
        state.extents.insert(address, Extent { mapping, offset });
        Ok(address)
    }

    fn close_extent(&self, address: usize) {
        let Some(Extent { mapping, offset: Some(offset) }) = self.state().extents.remove(&address) else { return };
        if std::process::id() == self.owner {
            let punch = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            // If this fails, the pages stay until the range is used again.
            let _ = rustix::io::retry_on_intr(|| fallocate(self.host.file(), punch, offset, mapping.len as u64));
        }
        self.state().offsets.remove(&offset);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under this lock")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Fence;
    use crate::shm::Segment;

    fn heaps() -> [Arc<Heap>; 2] {
        let segment = Segment::private(2, 1).unwrap();
        [0, 1].map(|rank| Heap::new(Host::join(segment.clone(), rank, Fence::default())))
    }

    fn backed(heap: &Heap) -> usize {
        rustix::fs::fstat(heap.host.file()).unwrap().st_blocks as usize * 512
    }

    #[test]
    fn blocks_are_aligned_apart_and_seen_by_the_peer() {
        let (heaps, mut random, mut live) = (heaps(), fastrand::Rng::with_seed(1), Vec::new());
        for mark in 0..=255u8 {
            let (rank, len, alignment) = (random.usize(..2), 1 + random.usize(..200_000) / 8, 1 << random.u32(..19));
            let block = heaps[rank].allocate(len, alignment).unwrap();
            assert!((block.address() as usize).is_multiple_of(alignment));
            // SAFETY: the block has that length.
            unsafe { block.address().write_bytes(mark, len) };
            let view = heaps[1 - rank].map(heaps[rank].locate(block.address(), len).unwrap(), len).unwrap();
            live.push((block, view, len, mark));
            if random.bool() {
                live.swap_remove(random.usize(..live.len()));
            }
        }
        for (_, view, len, mark) in &live {
            // SAFETY: the view has that length.
            assert!(unsafe { std::slice::from_raw_parts(view.address(), *len) }.iter().all(|byte| byte == mark));
        }
        assert_eq!(heaps[0].locate(&mut 0, 1), None);
    }

    #[test]
    fn pages_are_taken_at_once_and_given_back() {
        let [heap, _] = heaps();
        let before = backed(&heap);
        let block = heap.allocate(BACKING_STEP + GRAIN, 1).unwrap();
        assert!(backed(&heap) >= before + BACKING_STEP + GRAIN);
        drop(block);
        for len in [1 << 46, usize::MAX] {
            assert_eq!(heap.allocate(len, 1).err().map(|error| error.kind()), Some(io::ErrorKind::OutOfMemory));
        }
        assert!(backed(&heap) < before + BACKING_STEP);
    }

    #[test]
    fn a_rank_that_starts_late_does_not_cut_the_file_short() {
        let [heap, _] = heaps();
        let _block = heap.allocate(1, 1).unwrap();
        let before = backed(&heap);
        Segment::map(heap.host.file(), 2, 1).unwrap();
        assert_eq!(backed(&heap), before);
    }
}

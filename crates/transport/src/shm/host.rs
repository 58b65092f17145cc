//! The mapping of a host's segment, and one process's place in it.
//!
//! # Safety argument
//!
//! Every pointer is the segment's base plus an offset from [`Geometry`], for a rank and a lane that were checked, so
//! it is inside the mapping and aligned. What is lent as a reference consists of atomics, valid when zeroed. Whoever
//! keeps a raw pointer also keeps a [`Host`], and so the mapping.
#![expect(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence};
use std::time::Duration;

use rustix::fs::FallocateFlags;
use rustix::mm::{Advice, MapFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

use super::baton::Side;
use super::geometry::{Geometry, PANELS_PER_RANK};
use super::mailbox::{Mailbox, Pair, Shared};
use super::ring::Ring;
use crate::sync::Bytes;
use crate::{Doorbell, Fence, Ticket};

/// How long to sleep when senders skip their fence and the kernel refuses us the barrier that makes up for it.
const UNFENCED_NAP: Duration = Duration::from_millis(1);

/// The memory that the ranks of one host share.
pub struct Segment {
    base: NonNull<u8>,
    geometry: Geometry,
    file: OwnedFd,
}

// SAFETY: the memory is shared by design, and reached only through atomics and the rings' protocols.
unsafe impl Send for Segment {}
// SAFETY: as above.
unsafe impl Sync for Segment {}

impl Segment {
    /// Maps the file that all `ranks` ranks of the host hold. Each of them sizes it alike, so none waits for another.
    pub fn map(file: BorrowedFd<'_>, ranks: u32, lanes: usize) -> io::Result<Arc<Self>> {
        let geometry = Geometry::new(ranks, lanes);
        let size = geometry.size();
        // Going past this limit would raise a signal.
        if let Some(limit) = getrlimit(Resource::Fsize).current.filter(|&limit| limit < size as u64) {
            let cause = format!("it counts as a sparse file of {size} bytes, but `ulimit -f` allows only {limit}");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }
        // Unlike truncating, this never shortens a file in which an earlier rank has a heap already.
        rustix::io::retry_on_intr(|| rustix::fs::fallocate(file, FallocateFlags::empty(), size as u64 - 1, 1))?;
        let file = file.try_clone_to_owned()?;
        let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::NORESERVE);
        // SAFETY: a new mapping, at an address that the kernel chooses.
        let base = unsafe { rustix::mm::mmap(std::ptr::null_mut(), size, access, flags, &file, 0)? };
        // SAFETY: advice on our own mapping. A core dump would otherwise fill in all of its holes.
        let _ = unsafe { rustix::mm::madvise(base, size, Advice::LinuxDontDump) };
        Ok(Arc::new(Self { base: NonNull::new(base.cast()).expect("mmap never gives null"), geometry, file }))
    }

    /// A segment for `ranks` ranks that all live in this process.
    pub fn private(ranks: u32, lanes: usize) -> io::Result<Arc<Self>> {
        let file = rustix::fs::memfd_create("rankwire", rustix::fs::MemfdFlags::CLOEXEC)?;
        Self::map(file.as_fd(), ranks, lanes)
    }

    fn at<T>(&self, offset: usize) -> NonNull<T> {
        // SAFETY: offsets come from the geometry that sized the mapping.
        unsafe { self.base.add(offset).cast() }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: the last `Host` is gone, and with it every pointer into the mapping.
        let _ = unsafe { rustix::mm::munmap(self.base.as_ptr().cast(), self.geometry.size()) };
    }
}

/// What a rank shows to the others. It is written when the rank starts, and around its sleeps.
#[repr(C)]
pub(super) struct Seat {
    pub doorbell: Doorbell,
    /// The core on which it last waited for a panel of a crowded host. Written when that changes.
    pub core: AtomicU32,
    pub pid: AtomicU32,
    /// Where the rank itself sees `token`: reading that through `pid` proves that we reach the right process.
    pub token_address: AtomicU64,
    pub token: AtomicU64,
}

/// A request to be woken.
#[derive(Clone, Copy)]
pub struct Alarm {
    ticket: Ticket,
    reliable: bool,
}

impl Alarm {
    /// The same for two alarms if the bell did not ring between them.
    pub fn rings(self) -> u32 {
        self.ticket.rings()
    }

    /// Whether everybody who has work for this process is sure to ring.
    pub fn is_reliable(self) -> bool {
        self.reliable
    }
}

/// One rank's view of its host.
#[derive(Clone)]
pub struct Host {
    segment: Arc<Segment>,
    rank: u32,
    doorbell: NonNull<Doorbell>,
    fence: Fence,
}

// SAFETY: `doorbell` points into `segment`.
unsafe impl Send for Host {}
// SAFETY: as above.
unsafe impl Sync for Host {}

impl Host {
    /// Takes the seat of the host's rank number `rank`.
    ///
    /// # Panics
    /// If somebody has taken it already.
    pub fn join(segment: Arc<Segment>, rank: u32, fence: Fence) -> Self {
        let doorbell = segment.at(segment.geometry.seat(rank as usize));
        let host = Self { segment, rank, doorbell, fence };
        let seat = host.seat(rank);
        assert_eq!(seat.pid.swap(std::process::id(), Relaxed), 0, "two processes claim one rank");
        let random = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), rank);
        seat.token.store(random, Relaxed);
        seat.token_address.store(seat.token.as_ptr() as u64, Release);
        if fence.is_asymmetric() {
            host.any_light_sender().store(true, Relaxed);
            std::sync::atomic::fence(SeqCst);
        }
        host
    }

    /// This process's number among the ranks of the host.
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// How many ranks share the segment.
    pub fn ranks(&self) -> u32 {
        self.segment.geometry.ranks as u32
    }

    /// How this process fences.
    pub fn fence(&self) -> Fence {
        self.fence
    }

    /// The bell on which this process sleeps.
    #[inline(always)]
    pub fn own_doorbell(&self) -> &Doorbell {
        // SAFETY: the first field of our seat, which `join` checked.
        unsafe { self.doorbell.as_ref() }
    }

    /// Wakes a rank of this host, if it sleeps. The caller has fenced after publishing what it should see.
    pub fn wake(&self, rank: u32) {
        self.seat(rank).doorbell.ring();
    }

    /// Asks to be woken by whoever next has work for this process. The caller must then look for work once more,
    /// before it [`sleep`](Self::sleep)s.
    pub fn set_alarm(&self) -> Alarm {
        Alarm { ticket: self.own_doorbell().arm(), reliable: self.heavy_fence() }
    }

    /// Sleeps until the alarm goes, which it may have done already, or for `limit`.
    #[cold]
    pub fn sleep(&self, alarm: Alarm, limit: Option<Duration>) {
        self.own_doorbell().sleep(alarm.ticket, if alarm.reliable { limit } else { Some(UNFENCED_NAP) });
    }

    /// Whether the alarm has gone.
    pub fn has_rung(&self, alarm: Alarm) -> bool {
        self.own_doorbell().has_rung(alarm.ticket)
    }

    /// Pairs with the light fence of every rank of the host. False if the kernel refused.
    pub(super) fn heavy_fence(&self) -> bool {
        fence(SeqCst);
        !self.any_light_sender().load(Relaxed) || Fence::heavy_for_host()
    }

    pub(super) fn file(&self) -> BorrowedFd<'_> {
        self.segment.file.as_fd()
    }

    pub(super) fn geometry(&self) -> &Geometry {
        &self.segment.geometry
    }

    /// Where the ranks' heaps end in the file. The first rank to ask decides for all.
    pub(super) fn agree_on_heaps_end(&self, proposal: u64) -> u64 {
        // SAFETY: see the module's argument.
        let end: &AtomicU64 = unsafe { self.segment.at(Geometry::HEAPS_END).as_ref() };
        end.compare_exchange(0, proposal, Relaxed, Relaxed).err().unwrap_or(proposal)
    }

    fn any_light_sender(&self) -> &AtomicBool {
        // SAFETY: the first byte of the segment, which only ever holds 0 or 1.
        unsafe { self.segment.at(0).as_ref() }
    }

    pub(super) fn seat(&self, rank: u32) -> &Seat {
        assert!(rank < self.ranks());
        // SAFETY: see the module's argument.
        unsafe { self.segment.at(self.geometry().seat(rank as usize)).as_ref() }
    }

    /// The words in which senders flag their mailboxes to `receiver`.
    pub(super) fn signals(&self, lane: usize, receiver: u32) -> &[AtomicU64] {
        assert!(lane < self.geometry().lanes && receiver < self.ranks());
        let first = self.segment.at(self.geometry().signals(lane, receiver as usize));
        // SAFETY: see the module's argument.
        unsafe { NonNull::slice_from_raw_parts(first, self.geometry().signal_words()).as_ref() }
    }

    /// The mailboxes between this process and the host's rank number `other`.
    pub(super) fn pair(&self, lane: usize, other: u32) -> Pair {
        let (outgoing, incoming) = (self.mailbox(lane, other, self.rank), self.mailbox(lane, self.rank, other));
        let (lower, upper) = (self.rank.min(other) as usize, self.rank.max(other) as usize);
        let batons = self.segment.at(self.geometry().mailbox(lane, lower, upper) + Geometry::BATONS);
        Pair { outgoing, incoming, batons, bell: Shared(NonNull::from(&self.seat(other).doorbell)), fence: self.fence }
    }

    pub(super) fn parcels(&self, lane: usize) -> Bytes {
        assert!(lane < self.geometry().lanes);
        Bytes::at(self.segment.at(self.geometry().parcels(lane)))
    }

    fn mailbox(&self, lane: usize, receiver: u32, sender: u32) -> Mailbox {
        assert!(sender < self.ranks());
        let (segment, geometry) = (&self.segment, self.geometry());
        let signal = Shared(NonNull::from(&self.signals(lane, receiver)[sender as usize / 64]));
        let start = geometry.mailbox(lane, receiver as usize, sender as usize);
        let size = geometry.mailbox_size(lane);
        let ring = Ring {
            credit: segment.at(start),
            slots: segment.at(start + Geometry::SLOTS),
            slot_count: size.slot_count,
            bytes: Bytes::at(segment.at(start + size.ring_bytes())),
            byte_count: size.byte_count,
            side: Side::of(sender, receiver),
        };
        let watched = Shared(segment.at(start + Geometry::WATCHED));
        Mailbox { ring, watched, signal, signal_bit: 1 << (sender % 64) }
    }

    pub(super) fn panel(&self, rank: u32, id: u32) -> NonNull<u8> {
        assert!(rank < self.ranks() && (id as usize) < PANELS_PER_RANK);
        self.segment.at(self.geometry().panel(rank as usize, id as usize))
    }
}

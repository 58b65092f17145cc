//! A rail: what a window has under way on the endpoint of one lane. Its lock is taken before the lane's.
//!
//! # Safety argument
//!
//! A rail keeps each region that it has registered. An operation's range was checked against its target's size, or is
//! part of a control block. Its local memory is a [`Buffer`], which MPI has the program leave alone until the operation
//! is complete, or a [`Stage`], which is kept until then, and for ever if the window is dropped first.
#![expect(unsafe_code)]

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, MutexGuard, OnceLock};

use rankwire_datatype::Buffer;
use rankwire_transport::{Atomic, Completion, Registration, Remote, Sent};
use rustc_hash::FxHashMap;

use super::order::{Footprint, Unordered};
use super::{Area, Card};
use crate::mutex::locked;
use crate::window::memory::Region;
use crate::{Engine, Error, ErrorClass, Result};

/// An operation waits while its target has this many stages, or this many bytes in them.
const MOST_STAGES: usize = 1024;
const MOST_STAGED_BYTES: usize = 4 << 20;

#[repr(align(128))]
pub struct Rail {
    pub lane: usize,
    /// By [`Area::index`], once the rail has been used. They change under the lock, and other threads read them.
    counts: OnceLock<Box<[Counts]>>,
    state: Mutex<State>,
}

/// How many operations on one area have been issued, and how many of the first are known to be complete.
#[derive(Default)]
pub struct Counts {
    pub issued: AtomicU64,
    local: AtomicU64,
    remote: AtomicU64,
    pub atomics: Unordered,
}

#[derive(Default)]
pub struct State {
    registered: Vec<(Registration, Region)>,
    links: FxHashMap<Area, Link>,
    /// The areas with operations that are not known to be complete there.
    pub busy: Vec<Area>,
}

struct Link {
    remote: Remote,
    is_busy: bool,
    /// Each with the number of its operation.
    stages: VecDeque<(u64, Stage)>,
    staged_bytes: usize,
}

/// Contiguous and aligned memory that stands in for a part of a buffer.
struct Stage {
    words: Vec<u64>,
    /// Where it goes when its operation is complete.
    result: Option<(Buffer, Range<usize>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Write,
    /// The same through a stage, for memory that the device cannot take.
    WriteCopy,
    Read,
    Atomic(Atomic),
}

/// One operation of a transport.
pub struct Job<'a> {
    pub area: Area,
    pub offset: usize,
    pub action: Action,
    /// The packed bytes that are written, or that take what is fetched. An atomic operation need have none.
    pub local: Option<(&'a Buffer, Range<usize>)>,
}

impl Counts {
    pub fn complete(&self, completion: Completion) -> u64 {
        if completion == Completion::Local { &self.local } else { &self.remote }.load(Acquire)
    }
}

impl Rail {
    pub fn new(lane: usize) -> Self {
        Self { lane, counts: OnceLock::new(), state: Mutex::default() }
    }

    pub fn is_used(&self) -> bool {
        self.counts.get().is_some()
    }

    pub(super) fn counts(&self, area: Area) -> Option<&Counts> {
        self.counts.get().map(|all| &all[area.index()])
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    /// Gives the key, which is empty for no bytes. `None` if the device refuses, or the memory is a GPU's.
    pub fn register(&self, engine: &Engine, region: Option<&Region>) -> Option<Vec<u8>> {
        let (mut state, mut lane) = (self.state(), engine.lane(self.lane));
        let endpoint = lane.remote_memory()?;
        let Some(region) = region.filter(|region| region.bounds().1 != 0) else { return Some(Vec::new()) };
        let (address, size) = Some(region).filter(|region| !region.is_foreign())?.bounds();
        let memory = NonNull::slice_from_raw_parts(NonNull::new(address)?, size);
        // SAFETY: see the module's argument.
        let (registration, key) = unsafe { endpoint.register(memory) }.ok()?;
        state.registered.push((registration, region.clone()));
        Some(key)
    }

    pub fn close(&self, engine: &Engine) {
        let (state, mut lane) = (&mut *self.state(), engine.lane(self.lane));
        let Some(endpoint) = lane.remote_memory() else { return };
        for (_, link) in state.links.drain() {
            if link.is_busy { std::mem::forget(link) } else { endpoint.forget(link.remote) }
        }
        state.registered.drain(..).for_each(|(registration, _region)| endpoint.deregister(registration));
    }

    /// Whether the first `count` operations on an area have come that far. If not, they are hurried.
    pub(super) fn has_reached(&self, engine: &Engine, area: Area, count: u64, completion: Completion) -> bool {
        let Some(counts) = self.counts(area).filter(|counts| counts.complete(completion) < count) else { return true };
        let State { links, busy, .. } = &mut *self.state();
        let link = links.get_mut(&area).expect("an area with operations has been imported");
        let mut lane = engine.lane(self.lane);
        if !lane.remote_memory().expect(OPEN).flush(link.remote, count, completion) {
            return false;
        }
        drop(lane);
        link.release_stages(count);
        counts.local.store(count.max(counts.local.load(Acquire)), Release);
        if completion == Completion::Remote && count > counts.remote.load(Acquire) {
            counts.remote.store(count, Release);
            if count == counts.issued.load(Acquire) {
                link.is_busy = false;
                // Areas are completed from the last to the first.
                busy.swap_remove(busy.iter().rposition(|&each| each == area).expect("it was busy"));
            }
        }
        true
    }
}

const OPEN: &str = "an endpoint with registered memory stays open";

impl Link {
    fn release_stages(&mut self, count: u64) {
        while let Some((_, stage)) = self.stages.pop_front_if(|(number, _)| *number <= count) {
            let bytes: &[u8] = bytemuck::cast_slice(&stage.words);
            self.staged_bytes -= bytes.len();
            if let Some((buffer, part)) = stage.result {
                buffer.unpack(part.start, &bytes[..part.len()]);
            }
        }
    }
}

impl Job<'_> {
    /// The memory that the device is to use, and the stage that this is part of, if it needs one.
    fn memory(&self) -> (Option<NonNull<[u8]>>, Option<Stage>) {
        use rankwire_transport::Operation::{Swap, SwapIf};
        let len = match (&self.local, self.action) {
            (Some((_, part)), _) => part.len(),
            (None, Action::Atomic(Atomic { operation: Swap | SwapIf(_), width, .. })) => width as usize,
            (None, _) => return (None, None),
        };
        if let (Some((buffer, part)), Action::Write | Action::Read) = (&self.local, self.action)
            && let Some(address) = buffer.slice(part.start, len).and_then(|part| part.contiguous_address())
        {
            return (NonNull::new(std::ptr::slice_from_raw_parts_mut(address, len)), None);
        }
        let mut stage = Stage { words: vec![0; len.div_ceil(size_of::<u64>())], result: None };
        let bytes = &mut bytemuck::cast_slice_mut(&mut stage.words)[..len];
        match &self.local {
            Some((buffer, part)) if matches!(self.action, Action::Write | Action::WriteCopy) => {
                buffer.pack(part.start, bytes)
            }
            local => stage.result = local.clone().map(|(buffer, part)| (buffer.clone(), part)),
        }
        (Some(bytes.into()), Some(stage))
    }
}

impl Card {
    /// Starts an operation. It waits only for room, and at first for the target's address.
    pub(super) fn issue(&self, rail: usize, job: &Job<'_>) -> Result<()> {
        let (memory, mut stage) = job.memory();
        let mut attempt = || self.try_issue(rail, job, memory, &mut stage).transpose();
        let is_congested = attempt().unwrap_or_else(|| self.wait_on(rail, attempt))?;
        if is_congested {
            self.complete_on(rail, job.area, Completion::Local);
        }
        Ok(())
    }

    /// If the operation has started, says whether the area has too many stages.
    fn try_issue(
        &self,
        number: usize,
        &Job { area, offset, action, ref local }: &Job<'_>,
        memory: Option<NonNull<[u8]>>,
        stage: &mut Option<Stage>,
    ) -> Result<Option<bool>> {
        let rail = &self.rails[number];
        let State { links, busy, .. } = &mut *rail.state();
        let link = match links.get_mut(&area) {
            Some(link) => link,
            None => match self.import(number, area)? {
                Some(link) => links.entry(area).or_insert(link),
                None => return Ok(None),
            },
        };
        let mut lane = self.engine().lane(rail.lane);
        let (endpoint, bytes) = (lane.remote_memory().expect(OPEN), || memory.expect("a copy has bytes"));
        // SAFETY: see the module's argument.
        let sent = unsafe {
            match action {
                Action::Write | Action::WriteCopy => {
                    endpoint.write(link.remote, offset, bytes()).map_err(|cause| out_of_reach(area, cause))?
                }
                Action::Read => endpoint.read(link.remote, offset, bytes()),
                Action::Atomic(atomic) => endpoint.atomic(link.remote, offset, atomic, memory.map(NonNull::cast)),
            }
        };
        if sent == Sent::Busy {
            return Ok(None);
        }
        let all = rail.counts.get_or_init(|| (0..2 * self.comm.group().size()).map(|_| Counts::default()).collect());
        let counts = &all[area.index()];
        let count = counts.issued.load(Acquire) + 1;
        counts.issued.store(count, Release);
        if let Action::Atomic(atomic) = action {
            counts.atomics.add(Footprint::of(offset, atomic, local.is_some()), count, counts.remote.load(Acquire));
        }
        if !std::mem::replace(&mut link.is_busy, true) {
            busy.push(area);
        }
        if let Some(stage) = stage.take() {
            link.staged_bytes += size_of_val(&stage.words[..]);
            link.stages.push_back((count, stage));
        }
        Ok(Some(link.stages.len() >= MOST_STAGES || link.staged_bytes >= MOST_STAGED_BYTES))
    }

    /// `None` until the lane knows the owner's address.
    #[cold]
    fn import(&self, rail: usize, area: Area) -> Result<Option<Link>> {
        let (mut lane, owner) = (self.engine().lane(self.rails[rail].lane), self.comm.group().peer(area.rank()));
        if !lane.knows_network_address(owner) {
            return Ok(None);
        }
        let imported = lane.remote_memory().expect(OPEN).import(owner.0, self.keys.get(rail, area));
        let remote = imported.map_err(|cause| out_of_reach(area, cause))?;
        Ok(Some(Link { remote, is_busy: false, stages: VecDeque::new(), staged_bytes: 0 }))
    }
}

#[cold]
fn out_of_reach(area: Area, cause: std::io::Error) -> Error {
    Error::new(ErrorClass::Other, format!("the network cannot reach the window of rank {}: {cause}", area.rank()))
}

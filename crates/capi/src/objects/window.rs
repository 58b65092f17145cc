//! Windows as the program sees them.

use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::AtomicI32;

use rankwire_engine::ContextId;
use rankwire_engine::window::{Flavor, Window};

use super::attributes::Reading;
use super::info::Info;
use super::memory_kinds::MemoryKinds;
use super::{Holds, Object, kind};
use crate::abi::Constant;
use crate::abi::constants::*;
use crate::{Abi, Result, lock};

/// What an `MPI_Win` stands for.
pub type WinObject = Object<kind::Win>;

/// The hints that a window records, and their defaults. It keeps the default's guarantees whatever they are.
const HINTS: [(&str, &str); 7] = [
    ("no_locks", "false"),
    ("accumulate_ordering", "rar,raw,war,waw"),
    ("accumulate_ops", "same_op_no_op"),
    ("mpi_accumulate_granularity", "0"),
    ("same_size", "false"),
    ("same_disp_unit", "false"),
    ("alloc_shared_noncontig", "false"),
];

/// A window, with what only its handle knows.
pub struct Win {
    window: Window,
    hints: Mutex<Info>,
    /// The kinds of memory that it takes.
    pub memory_kinds: Mutex<MemoryKinds>,
    /// The predefined attributes, of which C gets the addresses.
    base: i64,
    size: i64,
    unit: AtomicI32,
    flavor: AtomicI32,
    model: AtomicI32,
}

impl Holds for kind::Win {
    type Value = Win;

    fn context(value: &Win) -> Option<ContextId> {
        Some(value.comm().context())
    }
}

impl Deref for Win {
    type Target = Window;

    #[inline(always)]
    fn deref(&self) -> &Window {
        &self.window
    }
}

impl Win {
    /// A window that was made with these hints.
    pub fn new(abi: &Abi, window: Window, info: &Info) -> Result<Self> {
        let own = window.part(Some(window.comm().rank()))?;
        let flavor = match window.flavor() {
            Flavor::Created => MPI_WIN_FLAVOR_CREATE,
            Flavor::Allocated => MPI_WIN_FLAVOR_ALLOCATE,
            Flavor::Shared => MPI_WIN_FLAVOR_SHARED,
            Flavor::Dynamic => MPI_WIN_FLAVOR_DYNAMIC,
        };
        let win = Self {
            window,
            hints: Mutex::new(HINTS.into_iter().collect()),
            memory_kinds: Mutex::default(),
            base: own.address as i64,
            size: own.size as i64,
            unit: i32::try_from(own.unit).unwrap_or(abi.value(MPI_UNDEFINED) as i32).into(),
            flavor: (abi.value(flavor) as i32).into(),
            model: (abi.value(MPI_WIN_UNIFIED) as i32).into(),
        };
        win.set_hints(info);
        Ok(win)
    }

    /// Where this process's memory starts.
    pub fn base(&self) -> usize {
        self.base as usize
    }

    /// The value of a predefined attribute.
    pub fn predefined_attribute(&self, name: Constant) -> Option<Reading> {
        let all = [
            (MPI_WIN_BASE, Reading::pointer(self.base)),
            (MPI_WIN_SIZE, Reading::address_sized(&self.size)),
            (MPI_WIN_DISP_UNIT, Reading::int(&self.unit)),
            (MPI_WIN_CREATE_FLAVOR, Reading::int(&self.flavor)),
            (MPI_WIN_MODEL, Reading::int(&self.model)),
        ];
        all.into_iter().find(|&(each, _)| each == name).map(|(_, reading)| reading)
    }

    /// Takes up the hints that it knows.
    pub fn set_hints(&self, info: &Info) {
        let known = HINTS.into_iter().filter_map(|(key, _)| Some((key, info.value(key.as_bytes())?)));
        known.for_each(|(key, value)| lock(&self.hints).set(key, value));
        lock(&self.memory_kinds).set_hints(info);
    }

    /// The hints in force.
    pub fn hints(&self) -> Info {
        lock(&self.memory_kinds).describe(lock(&self.hints).clone())
    }
}

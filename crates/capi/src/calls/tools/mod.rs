//! `MPI_T`, the interface for tools. It works with or without the rest of MPI, and its errors are only ever returned.

pub mod categories;
pub mod control;
pub mod events;
pub mod performance;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Mutex, MutexGuard};

use rankwire_bootstrap::settings::Setting;
use rankwire_engine::ThreadLevel;

use super::environment::THREAD_LEVELS;
use super::prelude::*;
use crate::{Abi, Frame};

struct State {
    /// The calls to `MPI_T_init_thread` that no `MPI_T_finalize` has answered.
    users: usize,
    /// Whether the first of them came before the engine started. Tools are told of this, so it must never change.
    in_time_for_settings: Option<bool>,
    control_handles: Handles<&'static Setting>,
    sessions: Handles<performance::Session>,
}

static STATE: Mutex<State> = Mutex::new(State {
    users: 0,
    in_time_for_settings: None,
    control_handles: Handles::new(),
    sessions: Handles::new(),
});

pub fn t_init_thread(required: Choice, provided: Out<i32>) -> Result<()> {
    // Reading a counter enters the engine, which another thread may be in.
    if required.among(ErrorClass::Arg, &THREAD_LEVELS)? >= ThreadLevel::Serialized {
        process::allow_threads()?;
    }
    let mut state = lock(&STATE);
    state.users += 1;
    state.in_time_for_settings.get_or_insert(process::started_engine().is_none());
    provided.give(required.number()?)
}

pub fn t_finalize(mut tool: Tool) -> Result<()> {
    tool.state.users -= 1;
    if tool.state.users == 0 {
        (tool.state.control_handles, tool.state.sessions) = (Handles::new(), Handles::new());
    }
    Ok(())
}

/// The interface, which has been initialized. As an argument it stands for no parameter, and makes calls take turns.
pub struct Tool {
    abi: &'static Abi,
    state: MutexGuard<'static, State>,
}

impl Argument<()> for Tool {
    fn take(frame: &Frame, _: u8) -> Result<Self> {
        let tool = Self { abi: frame.abi, state: lock(&STATE) };
        if tool.state.users == 0 { Err(tool.error(MPI_T_ERR_NOT_INITIALIZED)) } else { Ok(tool) }
    }
}

impl Tool {
    fn error(&self, code: Constant) -> Failure {
        error(self.abi, code)
    }

    /// The variable or category that has this index.
    fn at<T>(&self, all: &'static [T], index: i32) -> Result<&'static T> {
        usize::try_from(index).ok().and_then(|index| all.get(index)).ok_or_else(|| self.error(MPI_T_ERR_INVALID_INDEX))
    }

    /// The index of the variable or category that `is_named` accepts.
    fn index_of<T>(&self, all: &[T], is_named: impl Fn(&T) -> bool) -> Result<usize> {
        all.iter().position(is_named).ok_or_else(|| self.error(MPI_T_ERR_INVALID_NAME))
    }
}

/// A failure that the boundary returns as exactly this code.
fn error(abi: &Abi, code: Constant) -> Failure {
    Failure::new(ErrorClass::User(abi.value(code) as i32), format_args!("{code}"))
}

/// Objects by their handles. No handle is used twice, even for another kind, so a stale one is always caught.
struct Handles<T>(BTreeMap<i64, T>);

/// The handle that stands for no object, of any kind.
const NULL: Word = Word(0);

impl<T> Handles<T> {
    const fn new() -> Self {
        Self(BTreeMap::new())
    }

    fn add(&mut self, object: T) -> Word {
        /// It starts clear of the predefined handles.
        static NEXT: AtomicI64 = AtomicI64::new(4096);
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.0.insert(handle, object);
        Word(handle)
    }

    fn get(&mut self, handle: Word) -> Option<&mut T> {
        self.0.get_mut(&handle.0)
    }

    fn all(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut()
    }

    /// Leaves the null handle in the program's variable, if that held a live one.
    fn free(&mut self, handle: InOut<Word>) -> Option<()> {
        self.0.remove(&handle.value.0).map(|_| handle.set(NULL))
    }
}

/// A result that the program may decline.
type Wanted<T> = Option<Out<T>>;

/// The room for a string, which becomes the room that all of it needs.
type Room = Option<InOut<usize>>;

fn tell<T: Encode>(place: Wanted<T>, value: T) {
    if let Some(place) = place {
        place.set(value);
    }
}

/// Gives as much of `text` as fits. With no string to store into, it only measures.
fn tell_text(place: TextOut, room: Room, text: &str) -> Result<()> {
    match room {
        Some(room) if place.is_null() => room.set(text.len() + 1),
        Some(room) => place.set_and_measure(text.as_bytes(), room)?,
        None => {}
    }
    Ok(())
}

fn store(buffer: Address, bytes: &[u8]) -> Result<()> {
    buffer.bytes(0, bytes.len())?.unpack(0, bytes);
    Ok(())
}

fn load<const N: usize>(buffer: Address, offset: usize) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    buffer.bytes(offset, N)?.pack(0, &mut bytes);
    Ok(bytes)
}

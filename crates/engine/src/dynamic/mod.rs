//! Dynamic processes: meeting other jobs, starting them, and parting from them.
//!
//! Two groups meet at a [`port`], where their roots learn each other's names. [`spawn`] and [`join`] are ways to
//! arrive there, and [`names`] a way to find one. From then on messages go through [`sockets`], and [`bonds`] know which
//! jobs depend on each other. None of it exists until a process first needs it.

mod bonds;
mod join;
mod names;
mod port;
mod root;
mod sockets;
mod soft;
mod spawn;
mod waiting;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rankwire_bootstrap::control::Listener;

pub use self::spawn::{Command, Spawned};
use crate::Engine;

/// What an engine keeps for dealing with other jobs.
#[derive(Default)]
pub(crate) struct State {
    sockets: sockets::Sockets,
    bonds: Mutex<bonds::Bonds>,
    ports: Mutex<HashMap<String, Arc<Listener>>>,
    services: Mutex<HashMap<String, names::Service>>,
}

impl Engine {
    /// Leaves nothing for which another process could wait.
    pub(crate) fn withdraw(self: &Arc<Self>) -> crate::Result<()> {
        lock(&self.dynamic.ports).clear();
        lock(&self.dynamic.services).clear();
        self.part_from_all()?;
        self.flush_sockets();
        Ok(())
    }
}

/// What these locks guard is whole between any two statements.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

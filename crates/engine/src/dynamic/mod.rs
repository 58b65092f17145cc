//! Dynamic processes: meeting other jobs, starting them, and parting from them.
//!
//! Two groups meet at a [`port`], where their roots learn each other's names. [`spawn`] and [`join`] are ways to
//! arrive there, and [`names`] a way to find one. From then on messages go through [sockets](crate::sockets), and
//! [`bonds`] know which jobs depend on each other. None of it exists until a process first needs it.

mod bonds;
mod join;
mod names;
mod port;
mod root;
mod soft;
mod spawn;
mod waiting;

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use rankwire_bootstrap::control::Listener;

pub use self::spawn::{Command, Spawned};
use crate::Engine;
use crate::mutex::locked;

/// What an engine keeps for dealing with other jobs.
#[derive(Default)]
pub(crate) struct State {
    bonds: Mutex<bonds::Bonds>,
    ports: Mutex<HashMap<String, Arc<Listener>>>,
    services: Mutex<HashMap<OsString, names::Service>>,
}

impl Engine {
    /// Leaves nothing for which another process could wait.
    pub(crate) fn withdraw(self: &Arc<Self>) -> crate::Result<()> {
        locked(&self.dynamic.ports).clear();
        locked(&self.dynamic.services).clear();
        self.part_from_all()?;
        self.flush_sockets();
        Ok(())
    }
}

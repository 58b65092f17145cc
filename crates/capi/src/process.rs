//! What `MPI_Init` starts and `MPI_Finalize` ends.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use rankwire_engine::{Comm, Engine, ErrorClass, ThreadLevel};

use crate::failure::fail;
use crate::{Failure, Result};

/// The state of the world model.
pub struct World {
    pub engine: Arc<Engine>,
    pub comm: Arc<Comm>,
    pub level: ThreadLevel,
    pub main_thread: ThreadId,
}

static WORLD: OnceLock<World> = OnceLock::new();
static FINALIZED: AtomicBool = AtomicBool::new(false);

/// Starts the engine, once in a process's life.
pub fn start(level: ThreadLevel) -> Result<&'static World> {
    if is_initialized() {
        fail!(Other, "MPI has been initialized before, but that may happen only once");
    }
    let engine = Engine::start(level)?;
    Ok(WORLD.get_or_init(|| World { comm: engine.world(), engine, level, main_thread: thread::current().id() }))
}

/// Waits for the other ranks, and lets the process exit.
pub fn finish(world: &World) -> Result<()> {
    FINALIZED.store(true, Ordering::Release);
    Ok(world.engine.finish(&world.comm)?)
}

pub fn is_initialized() -> bool {
    WORLD.get().is_some()
}

pub fn is_finalized() -> bool {
    FINALIZED.load(Ordering::Acquire)
}

/// The world model, if it is running.
pub fn world() -> Result<&'static World> {
    WORLD.get().filter(|_| !is_finalized()).ok_or_else(not_running)
}

/// The engine, for calls that have only a request to go by.
#[inline(always)]
pub fn engine() -> Result<&'static Arc<Engine>> {
    WORLD.get().map(|world| &world.engine).ok_or_else(not_running)
}

#[cold]
#[inline(never)]
pub fn not_running() -> Failure {
    let when = if is_finalized() { "after MPI_Finalize" } else { "before MPI_Init" };
    Failure::new(ErrorClass::Other, format_args!("called {when}"))
}

/// Prints `message` and ends the job.
pub fn abort(code: i32, message: &str) -> ! {
    let world = WORLD.get();
    let rank = world.map(|world| format!("rank {}: ", world.comm.rank())).unwrap_or_default();
    // One write, so that ranks' lines do not mix. There is nobody to tell if it fails.
    let _ = std::io::stderr().write_all(format!("rankwire: {rank}{message}\n").as_bytes());
    crate::arguments::flush_c_streams();
    match world {
        Some(world) => world.engine.abort(code),
        None => std::process::exit(rankwire_bootstrap::abort_status(code).into()),
    }
}

//! The process's one engine, and its users: the world model from `MPI_Init` to `MPI_Finalize`, and each session.
//!
//! The first user starts the engine. It then lives as long as the process, and rests while it has no user.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, ThreadId};

use rankwire_bootstrap::Settings;
use rankwire_engine::{Comm, Engine, ErrorClass, ThreadLevel};

use crate::arguments::Argument;
use crate::failure::fail;
use crate::{Failure, Frame, Result, lock, objects, profile};

/// The state of the world model.
pub struct World {
    pub engine: Arc<Engine>,
    pub comm: Arc<Comm>,
    pub level: ThreadLevel,
    pub main_thread: ThreadId,
}

struct Users {
    count: usize,
    /// The lowest level that the engine may run at.
    threads: ThreadLevel,
    /// The settings, if a tool has changed those of the environment.
    settings: Option<Settings>,
}

static USERS: Mutex<Users> = Mutex::new(Users { count: 0, threads: ThreadLevel::Single, settings: None });
static ENGINE: OnceLock<Arc<Engine>> = OnceLock::new();
/// The same, for hot calls. It stays empty while a profile is being taken.
static HOT_ENGINE: OnceLock<&Engine> = OnceLock::new();
static WORLD: OnceLock<World> = OnceLock::new();
static FINALIZED: AtomicBool = AtomicBool::new(false);

impl Users {
    fn settings(&self) -> Result<Settings> {
        let chosen = ENGINE.get().map(|engine| engine.settings()).or(self.settings.as_ref()).cloned();
        let settings = chosen.map_or_else(Settings::from_env, Ok);
        settings.map_err(|error| Failure::new(ErrorClass::Other, format_args!("{error}")))
    }
}

/// Counts one more user of the engine, and starts or resumes that.
pub fn enter(level: ThreadLevel) -> Result<&'static Arc<Engine>> {
    let mut users = lock(&USERS);
    let level = level.max(users.threads);
    match ENGINE.get() {
        Some(engine) => engine.resume(level)?,
        None => _ = ENGINE.set(Engine::start_with(users.settings()?, level)?),
    }
    users.count += 1;
    let engine = engine()?;
    engine.name_contexts_with(objects::known);
    profile::open(engine);
    if !profile::is_on() {
        HOT_ENGINE.get_or_init(|| engine);
    }
    Ok(engine)
}

/// Counts one user less. The last has its `last_words`, and then the process may exit.
pub fn leave(last_words: impl FnOnce(&Engine)) -> Result<()> {
    let (engine, mut users) = (engine()?, lock(&USERS));
    users.count -= 1;
    if users.count == 0 {
        // This may wait for other processes, and they for a session that another thread is about to start.
        drop(users);
        last_words(engine);
        users = lock(&USERS);
    }
    if users.count == 0 {
        profile::close();
        engine.suspend()?;
    }
    Ok(())
}

/// Whether the world model or a session is running.
pub fn is_in_use() -> bool {
    lock(&USERS).count > 0
}

/// The engine, if it has ever had a user.
pub fn started_engine() -> Option<&'static Engine> {
    ENGINE.get().map(Arc::as_ref)
}

/// Lets any thread into the engine from now on, whatever level its users ask for.
pub fn allow_threads() -> Result<()> {
    let mut users = lock(&USERS);
    users.threads = ThreadLevel::Multiple;
    match ENGINE.get() {
        Some(engine) if users.count > 0 => Ok(engine.resume(users.threads)?),
        _ => Ok(()),
    }
}

/// The settings that the engine has, or will start with.
pub fn settings() -> Result<Settings> {
    lock(&USERS).settings()
}

/// Changes the settings that the engine will start with. `None` if it has started.
pub fn change_settings(change: impl FnOnce(&mut Settings) -> Result<()>) -> Option<Result<()>> {
    let mut users = lock(&USERS);
    ENGINE.get().is_none().then(|| {
        let settings = users.settings()?;
        change(users.settings.insert(settings))
    })
}

/// Starts the world model, once in a process's life.
pub fn start(level: ThreadLevel) -> Result<&'static World> {
    if is_initialized() {
        fail!(Other, "MPI has been initialized before, but that may happen only once");
    }
    let engine = enter(level)?.clone();
    Ok(WORLD.get_or_init(|| World { comm: engine.world(), engine, level, main_thread: thread::current().id() }))
}

/// Waits for the other ranks, and lets the process exit unless it has a session.
pub fn finish(world: &World) -> Result<()> {
    FINALIZED.store(true, Ordering::Release);
    world.engine.finish(&world.comm)?;
    leave(|_| ())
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
    ENGINE.get().ok_or_else(not_running)
}

/// The same as an argument, which stands for no parameter: hot calls that have no handle to look up take this.
pub struct Running(Option<&'static Engine>);

impl Running {
    #[inline(always)]
    pub fn engine(&self) -> Result<&'static Engine> {
        self.0.ok_or_else(not_running)
    }
}

impl Argument<()> for Running {
    fn take(_: &Frame, _: u8) -> Result<Self> {
        Ok(Self(started_engine()))
    }

    #[inline(always)]
    fn take_ordinary(_: &Frame, _: u8) -> Option<Self> {
        Some(Self(Some(HOT_ENGINE.get()?)))
    }
}

#[cold]
#[inline(never)]
pub fn not_running() -> Failure {
    let when = if is_finalized() { "after MPI_Finalize" } else { "before MPI_Init" };
    Failure::new(ErrorClass::Other, format_args!("called {when}"))
}

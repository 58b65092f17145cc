//! CUDA memory: finding, copying, packing, reducing and sharing it.
//!
//! [`locate`] says whether a buffer is on a GPU. One that is then moves like any other, through
//! [`Buffer`](rankwire_datatype::Buffer)'s methods, which wait for the device. The other types here do the same work
//! without waiting. The driver is used only once the program has loaded it. `docs/gpus.md` has the whole picture.

mod allocation;
mod context;
mod describe;
mod driver;
mod error;
mod gdrcopy;
mod ipc;
mod locate;
mod memory;
mod packing;
mod pipeline;
mod pool;
mod reduce;
mod stream;
mod watch;

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use describe::{Accelerator, describe, is_supported};
pub use error::{Error, Result, take_failure};
pub use ipc::{Export, Landing, Push};
pub use locate::{is_in_use, locate, located, with_plain_memory};
pub use pipeline::{Download, Upload};
pub use pool::Scratch;
use rankwire_bootstrap::Settings;
pub use reduce::Reducer;
pub use stream::Work;
pub use watch::{is_loaded, may_be_loaded};

static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// Starts to watch for the driver, unless the settings rule CUDA out. A process keeps the first settings that it gives.
pub fn start(settings: &Settings) -> Result<()> {
    let is_known = |name: &&String| ["cuda", "gdrcopy", "gpudirect", "none"].contains(&name.as_str());
    if let Some(name) = settings.accelerators.iter().find(|name| !is_known(name)) {
        return Err(Error::UnknownAccelerator(name.clone()));
    }
    if SETTINGS.set(settings.clone()).is_ok() && is_allowed("cuda") {
        watch::start();
    }
    Ok(())
}

/// Before [`start`], those of the environment.
fn settings() -> &'static Settings {
    static EARLY: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get().unwrap_or_else(|| EARLY.get_or_init(|| Settings::from_env().unwrap_or_default()))
}

fn is_allowed(accelerator: &str) -> bool {
    settings().accelerators.iter().any(|name| name == accelerator)
}

/// What these locks guard is whole after each statement, so a panic leaves it usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

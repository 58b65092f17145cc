//! Ending the job, for `MPI_Abort` and for a fatal error.
//!
//! The one foreign call here takes no memory of the library's.
#![expect(unsafe_code)]

use std::io::Write;

use crate::process;

/// Prints `message` and ends the job.
pub fn abort(code: i32, message: &str) -> ! {
    let engine = process::started_engine();
    let rank = engine.map(|engine| format!("rank {}: ", engine.process(engine.me()).rank)).unwrap_or_default();
    // One write, so that ranks' lines do not mix. There is nobody to tell if it fails.
    let _ = std::io::stderr().write_all(format!("rankwire: {rank}{message}\n").as_bytes());
    // The job ends without running the exit handlers, which would write out what the program has printed.
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    match engine {
        Some(engine) => engine.abort(code),
        None => std::process::exit(rankwire_bootstrap::abort_status(code).into()),
    }
}

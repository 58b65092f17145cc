//! Why a job did not succeed, as the user will read it.

use std::time::Duration;

use rankwire_bootstrap::{abort_status, host};
use rustix::process::Signal;

use crate::error::Error;

/// The status that `timeout(1)` uses.
const TIMED_OUT: u8 = 124;

#[derive(Debug)]
pub enum Failure {
    Rank(u32, Fault),
    TimeLimit(Duration),
    Interrupted(Signal),
    /// The launcher itself could not go on.
    Launcher(Error),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Killed(i32),
    Exited(u8),
    Aborted(i32),
    /// It exited with this status, or with one that a wrapper has not passed on, between MPI_Init and MPI_Finalize.
    NotFinalized(Option<u8>),
    /// It exited without joining ranks that would wait for it.
    NotInitialized,
}

impl Failure {
    pub fn to_error(&self) -> Error {
        match self {
            Self::Rank(rank, fault) => {
                let (status, what) = fault.describe();
                Error::new(status, format!("rank {rank} on {} {what}", host::name()))
            }
            Self::TimeLimit(limit) => Error::new(
                TIMED_OUT,
                format!("the job reached its time limit of {} s (--timeout or MPIEXEC_TIMEOUT)", limit.as_secs_f64()),
            ),
            Self::Interrupted(signal) => {
                let signal = signal.as_raw();
                Error::new(signal_status(signal), format!("the job was interrupted by {}", signal_name(signal)))
            }
            Self::Launcher(error) => error.clone(),
        }
    }
}

impl Fault {
    fn describe(self) -> (u8, String) {
        match self {
            Self::Killed(signal) => (signal_status(signal), format!("was killed by {}", signal_name(signal))),
            Self::Exited(status) => (status, format!("exited with status {status}")),
            Self::Aborted(code) => (abort_status(code), format!("aborted the job with code {code}")),
            Self::NotFinalized(None | Some(0)) => (1, "exited without calling MPI_Finalize".into()),
            Self::NotFinalized(Some(status)) => {
                (status, format!("exited with status {status}, without calling MPI_Finalize"))
            }
            Self::NotInitialized => (1, "exited without calling MPI_Init, which other ranks have called".into()),
        }
    }
}

/// What a shell reports for a process that this signal ended.
pub fn signal_status(signal: i32) -> u8 {
    u8::try_from(128 + signal).unwrap_or(u8::MAX)
}

fn signal_name(signal: i32) -> String {
    macro_rules! names {
        ($($name:ident)+) => {
            match signal {
                $(libc::$name => format!("{} (signal {signal})", stringify!($name)),)+
                _ => format!("signal {signal}"),
            }
        };
    }
    names!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
        SIGTERM SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGIO SIGPWR SIGSYS)
}

//! Why a job did not succeed, as the user will read it.

use std::time::Duration;

use rankwire_bootstrap::{abandoned, abort_status, host};
use rustix::process::Signal;

use super::tree::Report;
use crate::error::Error;

/// The status that `timeout(1)` uses.
const TIMED_OUT: u8 = 124;

#[derive(Debug, Clone)]
pub enum Failure {
    Rank(u32, Fault),
    TimeLimit(Duration),
    Interrupted(Signal),
    /// No rank can go on, as this report shows.
    Deadlock(String),
    /// The launcher itself could not go on.
    Launcher(Error),
    /// Any of these on a host below, or the loss of that host.
    Elsewhere(Report),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fault {
    Killed(i32),
    Exited(u8),
    Aborted(i32),
    /// It exited with this status, or with one that a wrapper has not passed on, between MPI_Init and MPI_Finalize.
    NotFinalized(Option<u8>),
    /// It exited without joining ranks that would wait for it.
    NotInitialized,
    /// It gave up, because this process of another job ended while they were connected.
    Abandoned(String),
}

impl Failure {
    /// Whether it only follows from the failure of another job.
    pub fn is_consequence(&self) -> bool {
        matches!(self, Self::Rank(_, Fault::Abandoned(_)))
    }

    /// Whether it is the same for every job.
    pub fn is_of_all_jobs(&self) -> bool {
        matches!(self, Self::TimeLimit(_) | Self::Interrupted(_) | Self::Deadlock(_))
    }

    /// Whether a signal has killed a rank.
    pub fn is_death(&self) -> bool {
        matches!(self, Self::Rank(_, Fault::Killed(_)) | Self::Elsewhere(Report { is_death: true, .. }))
    }

    /// Whether a rank has given up, perhaps because it saw another die.
    pub fn is_surrender(&self) -> bool {
        matches!(
            self,
            Self::Rank(_, Fault::Aborted(_) | Fault::Abandoned(_)) | Self::Elsewhere(Report { is_surrender: true, .. })
        )
    }

    /// What an agent tells its parent.
    pub fn to_report(&self, can_wait: bool) -> Report {
        let error = self.to_error(None);
        let message = match self {
            Self::Rank(..) | Self::Elsewhere(_) => error.to_string(),
            _ => format!("on {}: {error}", host::name()),
        };
        Report {
            status: error.status(),
            message,
            is_death: self.is_death(),
            is_surrender: self.is_surrender(),
            can_wait,
        }
    }

    /// `job` says whose rank is meant, if that is not plain.
    pub fn to_error(&self, job: Option<&str>) -> Error {
        match self {
            Self::Rank(rank, fault) => {
                let (status, what) = fault.describe();
                let job = job.map(|job| format!(" of {job}")).unwrap_or_default();
                Error::new(status, format!("rank {rank}{job} on {} {what}", host::name()))
            }
            Self::TimeLimit(limit) => Error::new(
                TIMED_OUT,
                format!("the job reached its time limit of {} s (--timeout or MPIEXEC_TIMEOUT)", limit.as_secs_f64()),
            ),
            Self::Interrupted(signal) => {
                let signal = signal.as_raw();
                Error::new(signal_status(signal), format!("the job was interrupted by {}", signal_name(signal)))
            }
            Self::Deadlock(report) => Error::new(1, report.clone()),
            Self::Launcher(error) => error.clone(),
            Self::Elsewhere(report) => Error::new(report.status, report.message.clone()),
        }
    }
}

impl Fault {
    fn describe(&self) -> (u8, String) {
        match *self {
            Self::Killed(signal) => (signal_status(signal), format!("was killed by {}", signal_name(signal))),
            Self::Exited(status) => (status, format!("exited with status {status}")),
            Self::Aborted(code) => (abort_status(code), format!("aborted the job with code {code}")),
            Self::NotFinalized(None | Some(0)) => (1, "exited without calling MPI_Finalize".into()),
            Self::NotFinalized(Some(status)) => {
                (status, format!("exited with status {status}, without calling MPI_Finalize"))
            }
            Self::NotInitialized => (1, "exited without calling MPI_Init, which other ranks have called".into()),
            Self::Abandoned(ref by) => (1, abandoned(by)),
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

//! One job in the launcher's care: how it fails, and how it is brought to an end.
//!
//! A failure ends only the job in which it happens. Jobs that are connected to it notice, and end themselves.

use std::time::{Duration, Instant};

use rankwire_bootstrap::control::{Channel, Facts, Listener};
use rustix::process::{Pid, Rlimit, Signal, WaitStatus};

use super::failure::{Failure, Fault};
use super::orders::Parents;
use super::processes::Processes;
use super::program::Program;
use super::roster::Roster;
use super::tree::Letter;
use crate::error::{Context, Result};

/// How long ranks have between `SIGTERM` and `SIGKILL` after another has failed.
pub const KILL_DELAY: Duration = Duration::from_millis(250);
/// How long output may still come after the last rank has ended, from a `tee` that a script started, say.
pub const LINGER: Duration = Duration::from_secs(1);

pub struct Job {
    pub processes: Processes,
    pub roster: Roster,
    /// Who spawned it, if anybody did.
    parents: Option<Parents>,
    grace_period: Duration,
    stage: Stage,
    failure: Option<Failure>,
    /// Its failure is an error of its parents' call, and so nothing for the launcher to report.
    is_refused: bool,
    concluded_at: Option<Instant>,
}

/// How far the ending of the job has got. Each stage holds the time at which the next begins.
#[derive(Clone, Copy)]
enum Stage {
    Running,
    /// A rank has failed after MPI_Finalize. The others do not depend on it, and may be writing their results.
    Finishing(Option<Instant>),
    Signalled(Signal, Option<Instant>),
    Killed,
}

impl Job {
    pub fn new(
        socket: &str,
        programs: &[Program],
        facts: Facts,
        grace_period: Duration,
        open_files: Option<Rlimit>,
        parents: Option<Parents>,
    ) -> Result<Self> {
        Ok(Self {
            processes: Processes::new(open_files)?,
            roster: Roster::new(Listener::bind(socket).context("cannot listen for the ranks")?, programs, facts),
            parents,
            grace_period,
            stage: Stage::Running,
            failure: None,
            is_refused: false,
            concluded_at: None,
        })
    }

    /// What to call it in a report, if it was spawned.
    pub fn name(&self) -> Option<&str> {
        self.parents.as_ref().map(Parents::job_name)
    }

    pub fn admit(&mut self) {
        self.roster.admit(&mut self.processes).unwrap_or_else(|failure| self.fail(failure));
    }

    pub fn hear(&mut self, rank: u32) {
        self.roster.hear(rank).unwrap_or_else(|failure| self.fail(failure));
    }

    pub fn open(&mut self, letter: Letter) {
        self.roster.open(letter).unwrap_or_else(|failure| self.fail(failure));
    }

    /// Judges the end of a child of the launcher, if it is one of this job's.
    pub fn depart(&mut self, pid: Pid, status: WaitStatus) {
        if let Some(rank) = self.processes.forget(pid) {
            self.roster.depart(rank, status).unwrap_or_else(|failure| self.fail(failure));
        }
    }

    /// What its ranks have asked for. A job that is being ended gets nothing more.
    pub fn take_errands(&mut self) -> Vec<Channel> {
        let errands = self.roster.take_errands();
        if matches!(self.stage, Stage::Running) { errands } else { Vec::new() }
    }

    /// When [`Self::do_what_is_due`] or [`Self::has_lingered`] has news.
    pub fn deadline(&self) -> Option<Instant> {
        let next_stage = match self.stage {
            Stage::Finishing(at) | Stage::Signalled(_, at) => at,
            Stage::Running | Stage::Killed => None,
        };
        [next_stage, self.roster.deadline(), self.end_of_lingering()].into_iter().flatten().min()
    }

    pub fn do_what_is_due(&mut self, now: Instant) {
        match self.stage {
            Stage::Finishing(Some(at)) if at <= now => self.stop_ranks(Signal::TERM, KILL_DELAY),
            Stage::Signalled(_, Some(at)) if at <= now => self.kill(),
            _ => {}
        }
        self.roster.check_wrappers(now).unwrap_or_else(|failure| self.fail(failure));
    }

    /// Gives the failure to report, once, when the last rank has ended.
    pub fn conclude(&mut self, now: Instant) -> Option<Failure> {
        if self.is_concluded() || self.processes.running() > 0 {
            return None;
        }
        self.concluded_at = Some(now);
        self.failure.take().filter(|_| !self.is_refused)
    }

    pub fn is_concluded(&self) -> bool {
        self.concluded_at.is_some()
    }

    /// Whether it is time to drop the job, which kills whatever its ranks have left running.
    pub fn has_lingered(&self, now: Instant) -> bool {
        self.end_of_lingering().is_some_and(|at| at <= now)
    }

    /// The first job stays for as long as the launcher does.
    fn end_of_lingering(&self) -> Option<Instant> {
        self.concluded_at.filter(|_| self.parents.is_some()).map(|at| at + LINGER)
    }

    /// What [`Self::conclude`] would give, as things stand.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    /// Whether this is the failure of a rank that had finalized, so that no other depends on it.
    pub fn can_wait(&self, failure: &Failure) -> bool {
        match failure {
            Failure::Rank(rank, Fault::Exited(_) | Fault::Killed(_)) => self.roster.has_finalized(*rank),
            Failure::Elsewhere(report) => report.can_wait,
            _ => false,
        }
    }

    /// The last signal that its ranks were sent to end them.
    pub fn ending(&self) -> Option<Signal> {
        match self.stage {
            Stage::Running | Stage::Finishing(_) => None,
            Stage::Signalled(signal, _) => Some(signal),
            Stage::Killed => Some(Signal::KILL),
        }
    }

    /// Follows the [`Self::ending`] of the launcher above, which keeps the time.
    pub fn obey(&mut self, signal: Signal) {
        if signal == Signal::KILL {
            self.kill();
        } else if self.ending().is_none() {
            self.stop_ranks(signal, Duration::MAX);
        }
    }

    /// Starts to end the job. Only the first failure is reported, since the rest mostly follow from it.
    pub fn fail(&mut self, failure: Failure) {
        let stage = self.stage;
        match (stage, &failure) {
            (Stage::Signalled(..) | Stage::Killed, _) => {}
            _ if self.can_wait(&failure) => {
                if matches!(stage, Stage::Running) {
                    self.stage = Stage::Finishing(after(self.grace_period));
                }
            }
            (_, Failure::Interrupted(signal)) => self.stop_ranks(*signal, self.grace_period),
            (_, Failure::TimeLimit(_)) => self.stop_ranks(Signal::TERM, self.grace_period),
            (_, Failure::Rank(..) | Failure::Deadlock(_) | Failure::Launcher(_) | Failure::Elsewhere(_)) => {
                self.stop_ranks(Signal::TERM, KILL_DELAY)
            }
        }
        let is_our_doing = matches!(
            (stage, &failure),
            (Stage::Signalled(..), Failure::Rank(_, Fault::Killed(libc::SIGTERM))) | (Stage::Killed, Failure::Rank(..))
        );
        // A rank can notice that a peer is dying, and give up, before the kernel has told us.
        let is_first = self.failure.as_ref().is_none_or(|earlier| earlier.is_surrender() && failure.is_death());
        if is_first && !is_our_doing {
            if let Some(parents) = &self.parents {
                self.is_refused |= parents.refuse(&failure.to_error(self.name())) && !self.roster.is_complete();
            }
            self.failure = Some(failure);
        }
    }

    /// Ends the job through no fault of its own. Ranks that have finalized get time to write their results.
    pub fn dismiss(&mut self) {
        match self.stage {
            Stage::Running if self.roster.have_all_finalized() => {
                self.stage = Stage::Finishing(after(self.grace_period))
            }
            Stage::Running => self.stop_ranks(Signal::TERM, KILL_DELAY),
            _ => {}
        }
    }

    pub fn kill(&mut self) {
        self.processes.kill_all();
        self.stage = Stage::Killed;
    }

    fn stop_ranks(&mut self, signal: Signal, patience: Duration) {
        self.processes.signal(signal);
        self.stage = Stage::Signalled(signal, after(patience));
    }
}

/// `None` stands for a time too far off to count.
pub fn after(delay: Duration) -> Option<Instant> {
    Instant::now().checked_add(delay)
}

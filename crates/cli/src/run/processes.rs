//! The launcher's children, one for each rank of a job. They and their descendants form one process group.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use rankwire_bootstrap::environment;
use rustix::process::{self, Pid, Rlimit, Signal, WaitOptions, WaitStatus};
use rustix::thread::CpuSet;

use super::os::lifeline::Lifeline;
use super::os::signals::Signals;
use super::os::spawn::{self, Spawn, SpawnError};
use super::program::{Program, assignment};
use crate::error::{Context, Error, Result};

pub struct Processes {
    running: HashMap<Pid, u32>,
    group: Pid,
    /// MPI processes that a wrapper such as `timeout` has put in another group.
    strays: HashMap<u32, (Pid, Lifeline)>,
    lifeline: Option<Lifeline>,
    /// The limit that the launcher started with, if it has raised its own.
    open_files: Option<Rlimit>,
    no_input: File,
}

/// A rank's standard streams.
pub struct Streams {
    pub input: Input,
    pub output: OwnedFd,
    pub errors: OwnedFd,
}

pub enum Input {
    Nothing,
    Shared,
    From(OwnedFd),
}

impl Input {
    /// The same input, for the launcher to read on a rank's behalf.
    pub fn into_file(self) -> io::Result<OwnedFd> {
        match self {
            Self::Nothing => File::open("/dev/null").map(Into::into),
            Self::Shared => io::stdin().as_fd().try_clone_to_owned(),
            Self::From(file) => Ok(file),
        }
    }
}

impl Processes {
    pub fn new(open_files: Option<Rlimit>) -> Result<Self> {
        let group = spawn::new_group().context("cannot start the ranks")?;
        Ok(Self {
            running: HashMap::new(),
            group,
            strays: HashMap::new(),
            lifeline: Some(Lifeline::to_group(group).context("cannot watch the ranks")?),
            open_files,
            no_input: File::open("/dev/null").context("cannot open /dev/null")?,
        })
    }

    pub fn start(
        &mut self,
        (rank, seat): (u32, usize),
        program: &Program,
        streams: &Streams,
        cpus: Option<&[usize]>,
        signals: &Signals,
    ) -> Result<()> {
        let spawn = Spawn {
            path: &program.path,
            arguments: &program.arguments,
            environment: &program.environment,
            extra_variables: &[
                assignment(environment::RANK, rank.to_string()),
                assignment(environment::LOCAL_RANK, seat.to_string()),
            ],
            directory: program.directory.as_deref(),
            stdin: match &streams.input {
                Input::Nothing => Some(self.no_input.as_fd()),
                Input::Shared => None,
                Input::From(pipe) => Some(pipe.as_fd()),
            },
            stdout: streams.output.as_fd(),
            stderr: streams.errors.as_fd(),
            group: self.group,
            cpus: cpus.map(cpu_set),
            open_files: self.open_files,
            signals,
        };
        let pid = match spawn.start() {
            Ok(pid) => pid,
            Err(SpawnError::Create(cause)) => return Err(cause).context(format_args!("cannot start rank {rank}")),
            Err(SpawnError::Exec(cause)) => return Err(cannot_exec(program, cause)),
        };
        self.running.insert(pid, rank);
        Ok(())
    }

    pub fn running(&self) -> u32 {
        self.running.len() as u32
    }

    pub fn is_child(&self, pid: Pid) -> bool {
        self.running.contains_key(&pid)
    }

    /// Makes sure that the process which joined as `rank` gets the job's signals, and ends with it.
    pub fn adopt(&mut self, rank: u32, pid: Pid) {
        if !self.is_child(pid)
            && self.has_left_group(pid)
            && self.strays.get(&rank).is_none_or(|&(known, _)| known != pid)
            && let Ok(lifeline) = Lifeline::to_process(pid)
        {
            self.strays.insert(rank, (pid, lifeline));
        }
    }

    /// Takes note that a child has ended, and gives its rank if it was one of these.
    pub fn forget(&mut self, pid: Pid) -> Option<u32> {
        self.running.remove(&pid).inspect(|rank| drop(self.strays.remove(rank)))
    }

    /// Sends a signal to every process of the job. Those that have gone already are no error.
    pub fn signal(&self, signal: Signal) {
        let known = self.running.keys().chain(self.strays.values().map(|(pid, _)| pid));
        let (outside, inside): (Vec<Pid>, Vec<Pid>) = known.partition(|&&pid| self.has_left_group(pid));
        // The number of a group that has emptied may have gone to somebody else.
        if inside.iter().any(|&pid| self.is_child(pid)) {
            let _ = process::kill_process_group(self.group, signal);
        }
        for pid in outside {
            let _ = process::kill_process(pid, signal);
        }
    }

    pub fn kill_all(&mut self) {
        self.signal(Signal::KILL);
        self.lifeline = None;
        self.strays.clear();
    }

    fn has_left_group(&self, pid: Pid) -> bool {
        process::getpgid(Some(pid)).is_ok_and(|group| group != self.group)
    }
}

/// A child that has ended: `first` if it is one, since the kernel keeps no order among the rest.
pub fn reap(first: Option<Pid>) -> Option<(Pid, WaitStatus)> {
    let named = first.and_then(|pid| process::waitpid(Some(pid), WaitOptions::NOHANG).ok()?);
    named.or_else(|| process::wait(WaitOptions::NOHANG).ok()?)
}

fn cpu_set(cpus: &[usize]) -> CpuSet {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    set
}

/// The file is known to exist and to be executable, so the system's own words would mislead.
fn cannot_exec(program: &Program, cause: io::Error) -> Error {
    let cause = match cause.raw_os_error() {
        Some(libc::ENOENT) => io::Error::new(cause.kind(), "the interpreter that it names does not exist"),
        Some(libc::ENOEXEC) => io::Error::other("it is neither a program for this machine nor a script with #!"),
        _ => cause,
    };
    Error::cannot_run(OsStr::from_bytes(program.path.to_bytes()), &cause)
}

//! This process's place in its job.

use std::env;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Mutex, MutexGuard};

use rustix::process::{PTracer, Pid, getpid, set_ptracer};

use crate::assistant::Assistant;
use crate::control::diagnosis::{Inquiry, Notice};
use crate::control::{Channel, Facts, Message, Order, PROTOCOL_VERSION, Program};
use crate::launcher::{Launcher, Own, lock};
use crate::{HostMap, environment, exit, host, pmi};

/// Why a process could not take its place.
#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    /// The environment names a launcher that does not answer.
    #[error(
        "cannot reach the launcher that {variable}={name} names: {source}. A rank must run as the launcher's user and \
         in its network namespace; to run as a job of one, unset {variable}",
        variable = environment::LAUNCHER
    )]
    Unreachable {
        /// The name of its socket.
        name: String,
        /// What went wrong.
        source: io::Error,
    },
    /// The environment names a launcher, but no rank.
    #[error("{variable} is \"{0}\", but it must be the rank that the launcher put there", variable = environment::RANK)]
    BadRank(String),
    /// The launcher turned this process away.
    #[error("the launcher refused this process: {0}")]
    Refused(String),
    /// Another launcher started this process, and cannot be reached or understood.
    #[error("cannot join the job of the launcher that set {sign}: {source}. Rankwire's mpiexec can start it too")]
    ForeignLauncher {
        /// The variable that gives the launcher away, with its value.
        sign: String,
        /// What went wrong.
        source: io::Error,
    },
    /// The system refused something that every job needs.
    #[error("cannot set up the job: {0}")]
    System(#[from] io::Error),
}

/// Membership of a job.
#[derive(Debug)]
pub struct Job {
    rank: u32,
    facts: Facts,
    host_name: String,
    host_memory: OwnedFd,
    host_ranks: Vec<u32>,
    launcher: Launcher,
    /// Stands in for the launcher, once a process that has none, or a foreign one, spawns.
    assistant: Mutex<Option<Assistant>>,
    /// The process that joined. A forked child shares the channel, but does not speak for the rank.
    member: Pid,
}

impl Job {
    /// Joins the job that this process was started in, or makes a job of one. Only under a launcher that is not
    /// Rankwire's does it wait for the other ranks.
    pub fn join() -> Result<Self, JoinError> {
        match env::var(environment::LAUNCHER) {
            Ok(name) if !name.is_empty() => {
                let rank = env::var(environment::RANK).unwrap_or_default();
                Self::join_as(&name, rank.parse().map_err(|_| JoinError::BadRank(rank))?)
            }
            _ => pmi::join()?.map_or_else(Self::alone, |pmi::Membership { rank, facts, host_memory, launcher }| {
                Ok(Self::new(rank, facts, host_memory, Launcher::Foreign(launcher)))
            }),
        }
    }

    /// A job of one rank, whatever the environment says.
    pub fn alone() -> Result<Self, JoinError> {
        let cores = host::cores();
        let id = host::random_id()?;
        let facts = Facts {
            id,
            universe_size: cores,
            hosts: HostMap::single(1),
            host_cores: cores,
            lineage: id,
            ..Facts::default()
        };
        Ok(Self::new(0, facts, host::new_memory()?, Launcher::None(Mutex::default())))
    }

    fn join_as(name: &str, rank: u32) -> Result<Self, JoinError> {
        let unreachable = |source: io::Error| match source.raw_os_error() {
            Some(libc::EMFILE | libc::ENFILE) => JoinError::System(source),
            _ => JoinError::Unreachable { name: name.to_owned(), source },
        };
        let launcher = Channel::connect(name).map_err(unreachable)?;
        launcher.send(&Message::Hello { version: PROTOCOL_VERSION, rank }, None).map_err(unreachable)?;
        match launcher.receive().map_err(unreachable)? {
            (Message::Welcome { facts }, Some(memory)) => {
                Ok(Self::new(rank, facts, memory, Launcher::Own(Own::new(launcher))))
            }
            (Message::Alone, _) => Self::alone(),
            (Message::Refused { reason }, _) => Err(JoinError::Refused(reason)),
            (other, _) => Err(unreachable(io::Error::other(format!("it answered {other:?}")))),
        }
    }

    fn new(rank: u32, facts: Facts, host_memory: OwnedFd, launcher: Launcher) -> Self {
        Self {
            rank,
            host_ranks: facts.hosts.ranks_on(facts.hosts.host_of(rank)).collect(),
            facts,
            host_name: host::name(),
            host_memory,
            launcher,
            assistant: Mutex::default(),
            member: getpid(),
        }
    }

    /// A random number that names the job.
    pub fn id(&self) -> u64 {
        self.facts.id
    }

    /// This process's rank in the job.
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// How many ranks the job has.
    pub fn size(&self) -> u32 {
        self.facts.hosts.size()
    }

    /// Which of the programs in `a : b` this is, from 0.
    pub fn app_number(&self) -> u32 {
        self.facts.app_number
    }

    /// How many processes could usefully run in all.
    pub fn universe_size(&self) -> u32 {
        self.facts.universe_size
    }

    /// A random number that the job shares with all that it spawns, and all that spawned it.
    pub fn lineage(&self) -> u64 {
        self.facts.lineage
    }

    /// Where the processes that spawned this job are waiting for it.
    pub fn parent_port(&self) -> Option<&str> {
        self.facts.parent_port.as_deref()
    }

    /// This machine's name.
    pub fn host_name(&self) -> &str {
        &self.host_name
    }

    /// Which host each rank is on.
    pub fn hosts(&self) -> &HostMap {
        &self.facts.hosts
    }

    /// Whether some ranks are on other hosts.
    pub fn spans_hosts(&self) -> bool {
        self.host_ranks.len() < self.size() as usize
    }

    /// The job's ranks on this host, in ascending order.
    pub fn host_ranks(&self) -> &[u32] {
        &self.host_ranks
    }

    /// How many cores this host's ranks may use together. All of them get the same answer.
    pub fn host_cores(&self) -> u32 {
        self.facts.host_cores
    }

    /// The file of shared memory that this host's ranks have in common. It starts empty, and closes on exec.
    pub fn host_memory(&self) -> BorrowedFd<'_> {
        self.host_memory.as_fd()
    }

    /// Lets the launcher's other descendants copy to and from this process, which Yama forbids by default.
    pub fn allow_single_copy(&self) {
        if let Some(launcher) = self.launcher.process() {
            // This fails where there is no Yama, and there it is not needed.
            let _ = set_ptracer(PTracer::ProcessID(launcher));
        }
    }

    /// What only the job's ranks know. It comes through the launcher, never by a command line or a variable.
    pub fn secret(&self) -> [u64; 2] {
        self.facts.secret.into()
    }

    /// Leaves a value, such as an address, for the job's other ranks to [`fetch`](Self::fetch).
    pub fn publish(&self, key: &str, value: &[u8]) -> io::Result<()> {
        self.launcher.publish(key, value)
    }

    /// Makes sure that what has been published can be fetched. Every rank calls this once, since some launchers
    /// show nothing until all have.
    pub fn commit(&self) -> io::Result<()> {
        self.launcher.commit()
    }

    /// What a rank has published under `key`, or `None` if it has not done so yet. This may ask another host.
    pub fn fetch(&self, rank: u32, key: &str) -> io::Result<Option<Vec<u8>>> {
        self.launcher.fetch(rank, key)
    }

    /// Asks for a new job that will connect to `parent_port`. The channel says `Refused` if that job fails.
    pub fn spawn(&self, programs: Vec<Program>, parent_port: String) -> io::Result<Channel> {
        let (origin, variables) = (env::current_dir()?.into(), env::vars_os().collect());
        let Facts { universe_size, lineage, .. } = self.facts;
        let order = Order { programs, origin, variables, universe_size, lineage, parent_port };
        let (ours, theirs) = Channel::pair()?;
        ours.send(&Message::Spawn { order }, None)?;
        let mut assistant = self.assistant();
        let launcher = match (self.launcher.channel(), &mut *assistant) {
            (Some(launcher), _) => launcher,
            (None, Some(assistant)) => assistant.channel(),
            (None, none) => none.insert(Assistant::start()?).channel(),
        };
        launcher.send(&Message::Errand, Some(theirs.as_fd()))?;
        Ok(ours)
    }

    /// Tells the launcher whether this process may now exit without that being a failure. At first it may not.
    pub fn set_finalized(&self, finalized: bool) {
        if getpid() == self.member {
            self.launcher.tell(&Message::Finalized { finalized });
            if finalized {
                self.dismiss_assistant(&Message::Finalized { finalized });
            }
        }
    }

    /// Tells the launcher that this process will wait for all the others. Until some rank says so, ranks may exit
    /// without joining, as they may when a session involves only a few.
    pub fn expect_everyone(&self) {
        self.launcher.tell(&Message::NeedsAll);
    }

    /// Whether the launcher is Rankwire's own, and so has a use for [`notify`](Self::notify).
    pub fn is_watched(&self) -> bool {
        self.launcher.channel().is_some()
    }

    /// What the launcher has asked since the last call.
    pub fn inquiries(&self) -> Vec<Inquiry> {
        match &self.launcher {
            Launcher::Own(own) if getpid() == self.member => own.inquiries(),
            _ => Vec::new(),
        }
    }

    /// Tells the launcher about this rank.
    pub fn notify(&self, notice: Notice) {
        if self.is_watched() && getpid() == self.member {
            self.launcher.tell(&Message::Notice { notice: Box::new(notice) });
        }
    }

    /// Ends the whole job, with `code` as its exit status.
    pub fn abort(&self, code: i32) -> ! {
        self.leave(&Message::Abort { code }, exit::abort_status(code))
    }

    /// Ends the whole job, because the process `by` of another job has ended while connected to it.
    pub fn abandon(&self, by: String) -> ! {
        if !self.is_watched() {
            // One write keeps the line whole, and there is nowhere to report that it has failed.
            let _ = io::stderr().write_all(format!("rankwire: this process {}\n", exit::abandoned(&by)).as_bytes());
        }
        self.leave(&Message::Abandoned { by }, 1)
    }

    fn leave(&self, last_words: &Message, status: u8) -> ! {
        exit::flush_output();
        self.launcher.tell(last_words);
        if getpid() == self.member {
            self.dismiss_assistant(last_words);
        }
        exit::immediately(status)
    }

    fn assistant(&self) -> MutexGuard<'_, Option<Assistant>> {
        lock(&self.assistant)
    }

    fn dismiss_assistant(&self, last_words: &Message) {
        let assistant = self.assistant().take();
        if let Some(assistant) = assistant {
            assistant.dismiss(last_words);
        }
    }
}

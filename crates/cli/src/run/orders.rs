//! The launcher's side of `MPI_Comm_spawn`: orders for new jobs, and those who give them.

use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{env, io};

use rankwire_bootstrap::control::{self, Channel, Facts, Message};

use super::options::{App, Layout, MAX_RANKS, Options, hosts};
use super::placement::Binding;
use crate::error::{Context, Error, Result, usage};

/// A job that a process has asked for.
pub struct Order {
    pub options: Result<Options>,
    /// Those that the order fixes.
    pub facts: Facts,
    pub parents: Parents,
}

/// The way to the process that is waiting for a job.
#[derive(Clone)]
pub struct Parents {
    channel: Rc<Channel>,
    job_name: String,
}

impl Order {
    /// The order for job `number`, if that is what the channel holds.
    pub fn read(errand: Channel, number: u32) -> Option<Self> {
        let Ok(Message::Spawn { order }) = errand.try_receive() else { return None };
        let control::Order { programs, origin, variables, universe_size, lineage, parent_port } = order;
        let job_name = format!("spawned job {number} ({})", programs.first()?.command.first()?.display());
        let options = options(programs, origin.into(), variables);
        // The universe holds a parent too. Were it no larger than the job, a program could think spawning impossible.
        let universe_size = options.as_ref().map_or(0, |options| universe_size.max(options.size() + 1));
        Some(Self {
            options,
            facts: Facts { universe_size, lineage, parent_port: Some(parent_port), ..Facts::default() },
            parents: Parents { channel: Rc::new(errand), job_name },
        })
    }
}

fn options(programs: Vec<control::Program>, origin: PathBuf, variables: Vec<(OsString, OsString)>) -> Result<Options> {
    let apps = programs.into_iter().map(|program| app(program, &origin)).collect::<Result<_>>()?;
    // The cores have been shared out among the first job's ranks, so the kernel had better place these.
    let options = Options { apps, binding: Binding::None, origin: Some((origin, variables)), ..Options::default() };
    match options.size() {
        size @ 1..=MAX_RANKS => Ok(Options { layout: Layout::local(size), ..options }),
        size => Err(usage!("the job would have {size} ranks, but one machine can run 1 to {MAX_RANKS}")),
    }
}

fn app(program: control::Program, origin: &Path) -> Result<App> {
    let control::Program { ranks, app_number, command, variables, directory, search_path, hosts } = program;
    let texts = command.iter().chain(variables.iter().flat_map(|(name, value)| [name, value]));
    if command.is_empty() || texts.flat_map(|text| text.as_bytes()).any(|&byte| byte == 0) {
        return Err(usage!("a command must name a program, and no word of it may hold a zero byte"));
    }
    let hosts = hosts.as_deref().map(hosts::in_list).transpose()?;
    if let Some(name) = hosts.into_iter().flatten().find_map(|entry| entry.name) {
        return Err(usage!("host \"{name}\" is not this machine, and a spawned job runs on its parent's machine"));
    }
    let folders = search_path.as_ref().map(|list| env::split_paths(list).map(|folder| origin.join(folder)));
    let search_path = folders.and_then(|folders| env::join_paths(folders).ok()).or(search_path);
    let directory = Some(origin.join(directory.unwrap_or_default()));
    Ok(App { number: app_number, ranks, command, variables, directory, search_path })
}

impl Parents {
    pub fn job_name(&self) -> &str {
        &self.job_name
    }

    /// Tells them that the job has failed, and says whether they were still waiting for it.
    pub fn refuse(&self, error: &Error) -> bool {
        self.channel.send(&Message::Refused { reason: error.to_string() }, None).is_ok()
    }
}

/// A process with no launcher, which has started this one to spawn for it.
pub struct Patron(Channel);

impl Patron {
    pub fn on_standard_input() -> Result<Self> {
        let channel = io::stdin().as_fd().try_clone_to_owned().and_then(Channel::to_same_user);
        channel.map(Self).context("only the library runs this command; standard input must be its socket")
    }

    /// Its next errand, or `None` once it has finalized. An error means that it has failed.
    pub fn hear(&self) -> io::Result<Option<Channel>> {
        match self.0.receive()? {
            (Message::Errand, Some(file)) => Channel::to_same_user(file).map(Some),
            (Message::Finalized { .. }, _) => Ok(None),
            _ => Err(io::ErrorKind::ConnectionAborted.into()),
        }
    }
}

impl AsFd for Patron {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

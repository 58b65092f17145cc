//! `mpiexec`: starts the ranks of a job, and stays until they have all gone.
//!
//! The command line becomes [`options`], and those become one [`program`] for each part of `a : b`. Together they are
//! the first [`job`], which may give [`orders`] for others. The [`supervisor`] starts each job's [`processes`] and runs
//! the only event loop, with no threads. It carries [`keyboard`] input and [`output`], lets each job's [`roster`]
//! answer ranks that join, and ends a job at its first [`failure`]. Ranks on other hosts are left to a [`tree`] of
//! agents. The [`watch`] looks into the ranks, for deadlocks and for whoever asks.

mod elf;
mod failure;
mod job;
mod keyboard;
mod open_files;
mod options;
mod orders;
mod os;
mod output;
mod placement;
mod processes;
mod program;
mod redirect;
mod roster;
mod supervisor;
mod tree;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::error::Result;
use options::Request;
pub use options::split_at_equals;
pub use supervisor::{assist, serve};

/// Makes `rankwire` an agent, whose standard streams lead to its launcher.
pub const AGENT_COMMAND: &str = "--agent";

pub const HELP: &str = include_str!("help.txt");

pub fn main(arguments: &[OsString]) -> Result<ExitCode> {
    match options::parse(arguments, |name| std::env::var_os(name))? {
        Request::Help => crate::print(HELP),
        Request::Version => crate::print(format!("mpiexec ({})\n", crate::VERSION)),
        Request::Run(options) => supervisor::run(&options),
    }
}

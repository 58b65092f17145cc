//! `mpiexec`: starts the ranks of a job on this machine, and stays until they have all gone.
//!
//! The command line becomes [`options`], and those become one [`program`] for each part of `a : b`. The
//! [`supervisor`] starts the [`processes`] and runs the only event loop, with no threads. It carries [`input`] and
//! [`output`], lets the [`roster`] answer ranks that join, and ends the job at the first [`failure`].

mod elf;
mod failure;
mod input;
mod options;
mod os;
mod output;
mod placement;
mod processes;
mod program;
mod redirect;
mod roster;
mod supervisor;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::error::Result;
use options::Request;

pub fn main(arguments: &[OsString]) -> Result<ExitCode> {
    match options::parse(arguments, |name| std::env::var_os(name))? {
        Request::Help => crate::print(include_str!("help.txt")),
        Request::Version => crate::print(format!("mpiexec ({})\n", crate::VERSION)),
        Request::Run(options) => supervisor::run(&options),
    }
}

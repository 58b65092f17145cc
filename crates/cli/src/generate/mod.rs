//! `rankwire generate`: manual pages and shell completions, made from the help texts and the table of settings.

mod completion;
mod help;
mod man;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::error::{Result, usage};

pub const HELP: &str = "\
Usage: rankwire generate WHAT

Prints the manual page rankwire.1, mpiexec.1 or mpicc.1, or the completions for bash, zsh or fish.
";

pub fn main(arguments: &[OsString]) -> Result<ExitCode> {
    let name = if let [name] = arguments { name.to_str() } else { None };
    crate::print(match name {
        Some("-h" | "--help") => HELP.to_owned(),
        Some("rankwire.1") => man::rankwire(),
        Some("mpiexec.1") => man::mpiexec(),
        Some("mpicc.1") => man::mpicc(),
        Some("bash") => completion::bash(),
        Some("zsh") => completion::zsh(),
        Some("fish") => completion::fish(),
        _ => return Err(usage!("generate takes one of rankwire.1, mpiexec.1, mpicc.1, bash, zsh and fish")),
    })
}

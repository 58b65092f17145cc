//! The description of a job, which the [`parser`] makes of a command line.

mod flag;
pub mod hosts;
mod layout;
mod parser;
pub mod slurm;
#[cfg(test)]
mod tests;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::flag::split_at_equals;
pub use self::layout::Layout;
pub use self::parser::{Request, parse};
use super::output::Label;
use super::placement::Binding;
use super::program::Environment;

/// The largest job. Linux cannot have more processes than this on one machine.
pub const MAX_RANKS: u32 = 1 << 22;

#[derive(Debug, Default)]
pub struct Options {
    pub apps: Vec<App>,
    pub layout: Layout,
    pub variables: Vec<(OsString, OsString)>,
    pub directory: Option<PathBuf>,
    pub binding: Binding,
    pub report_bindings: bool,
    pub label: Label,
    pub timeout: Option<Duration>,
    pub universe_size: Option<u32>,
    /// What stands in for the launcher's own working directory and environment, in an agent or a spawned job.
    pub origin: Option<(PathBuf, Vec<(OsString, OsString)>)>,
}

/// One part of `a : b`.
#[derive(Debug, Default)]
pub struct App {
    pub number: u32,
    pub ranks: u32,
    /// The program and its arguments; never empty.
    pub command: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
    pub directory: Option<PathBuf>,
    pub search_path: Option<OsString>,
}

impl Options {
    pub fn size(&self) -> u32 {
        self.apps.iter().fold(0, |size, app| size.saturating_add(app.ranks))
    }

    fn set(&mut self, setting: &str, value: OsString) {
        self.variables.push((setting.into(), value));
    }

    /// Where relative paths start.
    pub fn origin(&self) -> &Path {
        self.origin.as_ref().map_or(Path::new("."), |(directory, _)| directory)
    }

    /// The variables that the job inherits.
    pub fn environment(&self) -> Environment {
        self.origin
            .as_ref()
            .map_or_else(|| env::vars_os().collect(), |(_, variables)| variables.iter().cloned().collect())
    }
}

//! Why a command could not do its work: a sentence for the user, and an exit status.

use std::ffi::OsStr;
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone)]
pub struct Error {
    message: String,
    status: u8,
}

/// A mistake on the command line or in the environment.
macro_rules! usage {
    ($($format:tt)+) => {
        $crate::error::Error::new(2, format!($($format)+))
    };
}
pub(crate) use usage;

impl Error {
    pub fn new(status: u8, message: String) -> Self {
        Self { message, status }
    }

    /// A program that could not start, with the status that a shell would give.
    pub fn cannot_run(program: &OsStr, cause: &io::Error) -> Self {
        let status = if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        Self::new(status, format!("cannot run {}: {}", program.display(), describe(cause)))
    }

    pub fn status(&self) -> u8 {
        self.status
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl From<rankwire_bootstrap::SettingsError> for Error {
    fn from(error: rankwire_bootstrap::SettingsError) -> Self {
        usage!("{error}")
    }
}

/// Says what was being attempted when the system refused.
pub trait Context<T> {
    fn context(self, attempt: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn context(self, attempt: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::new(1, format!("{attempt}: {}", describe(&cause.into()))))
    }
}

/// The system's words for an error, without its number.
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    let words = text.split(" (os error").next().unwrap_or_default();
    match error.raw_os_error() {
        Some(libc::EMFILE) => format!("{words}; raise the limit with `ulimit -n`"),
        _ => words.to_owned(),
    }
}

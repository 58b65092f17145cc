//! Joining a job that another launcher has started, by PMI-1, PMI-2 or PMIx.
//!
//! All three offer the same few things, which are [`Client`]. The ranks work out the rest among themselves.

mod assembly;
mod claim;
mod detect;
mod foreign;
mod pmix;
mod wire;

use std::os::fd::OwnedFd;
use std::{env, fmt, io};

use crate::JoinError;
use crate::control::{Facts, Field};
use claim::Claim;
use detect::{Sign, Way};
pub use foreign::Foreign;

/// What a launcher says about a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Place {
    rank: u32,
    size: u32,
    app_number: Option<u32>,
    universe_size: Option<u32>,
}

trait Client: fmt::Debug + Send {
    fn put(&mut self, key: &str, value: &[u8]) -> io::Result<()>;

    /// Waits for all ranks, after which they can get what each has put.
    fn fence(&mut self) -> io::Result<()>;

    fn get(&mut self, rank: u32, key: &str) -> io::Result<Vec<u8>>;

    fn abort(&mut self, status: u8) -> io::Result<()>;

    fn finalize(&mut self) -> io::Result<()>;
}

pub struct Membership {
    pub rank: u32,
    pub facts: Facts,
    pub host_memory: OwnedFd,
    pub launcher: &'static Foreign,
}

/// Waits for the job's other ranks. `None` if this process is a job of one.
pub fn join() -> Result<Option<Membership>, JoinError> {
    let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
    let Some(Sign { assignment, way }) = detect::launcher(variable) else { return Ok(None) };
    let failure = |source| JoinError::ForeignLauncher { sign: assignment.clone(), source };
    let identity = detect::identity(variable);
    // A rank's children do not inherit its socket. One that has a socket all the same got it from a nested launcher.
    let has_socket = matches!(way, Ok(Way::Socket { descriptor, .. }) if wire::is_inherited_socket(descriptor));
    if !has_socket && Claim::is_held_by_ancestor(identity) {
        return Ok(None);
    }
    let (mut client, place) = way.and_then(connect).map_err(failure)?;
    let (facts, host_memory) = assembly::assemble(&mut *client, place).map_err(failure)?;
    let launcher = Foreign::keep(client, Claim::stake(identity)?)?;
    Ok(Some(Membership { rank: place.rank, facts, host_memory, launcher }))
}

fn connect(way: Way) -> io::Result<(Box<dyn Client>, Place)> {
    let (client, place) = match way {
        Way::Socket { descriptor, rank, size, job } => wire::by_socket(descriptor, rank, size, job.as_deref()),
        Way::Port { address, id } => wire::by_port(&address, id),
        Way::Pmix => pmix::connect(),
    }?;
    if place.rank >= place.size {
        return Err(invalid(format_args!("the launcher calls it rank {} of {}", place.rank, place.size)));
    }
    Ok((client, place))
}

fn decode<T: Field>(bytes: &[u8]) -> io::Result<T> {
    T::decode(bytes).ok_or_else(|| invalid("another rank's data is malformed; all must run the same Rankwire"))
}

fn invalid(problem: impl fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.to_string())
}

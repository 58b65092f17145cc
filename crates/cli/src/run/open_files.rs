//! The launcher's limit on open files, which a large job exceeds.

use rustix::process::{self, Resource, Rlimit};

use crate::error::{Context, Error, Result};

/// Two streams of output and the control channel.
const FILES_PER_RANK: u64 = 3;
/// The socket, the lifeline, the null device and the channel to whoever spawned it. An agent below takes as many.
const FILES_PER_JOB: u64 = 5;
const FILES_BESIDES: u64 = 10;

/// Raises the launcher's limit on open files if it is at all tight. Returns the old one, for the ranks.
pub fn make_room(ranks: u32, jobs: usize) -> Result<Option<Rlimit>> {
    let needed = FILES_PER_RANK * u64::from(ranks) + FILES_PER_JOB * jobs as u64 + FILES_BESIDES;
    let limit = process::getrlimit(Resource::Nofile);
    if let Some(maximum) = limit.maximum.filter(|&maximum| maximum < needed) {
        let shortage = format!("{ranks} ranks need {needed} open files, but the limit is {maximum}");
        return Err(Error::new(1, format!("{shortage}; raise it with `ulimit -n`")));
    }
    if limit.current.is_none_or(|current| current >= 4 * needed) || limit.current == limit.maximum {
        return Ok(None);
    }
    process::setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })
        .context("cannot raise the limit on open files")?;
    Ok(Some(limit))
}

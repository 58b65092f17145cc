//! What a job needs from the machine that it runs on.

use std::os::fd::OwnedFd;
use std::{io, thread};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::rand::{GetRandomFlags, getrandom};

/// This machine's name.
pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The user that this process runs as.
pub fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// How many cores this process and its children can keep busy, counting its affinity mask and any cgroup quota.
pub fn cores() -> u32 {
    thread::available_parallelism().map_or(1, |cores| u32::try_from(cores.get()).unwrap_or(u32::MAX))
}

/// An empty file of shared memory. It has no name, so it goes when its last user does.
pub fn new_memory() -> io::Result<OwnedFd> {
    Ok(memfd_create(c"rankwire", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?)
}

/// A number that no other job has.
pub fn random_id() -> io::Result<u64> {
    let mut bytes = [0; 8];
    rustix::io::retry_on_intr(|| getrandom(&mut bytes, GetRandomFlags::empty()))?;
    Ok(u64::from_ne_bytes(bytes))
}

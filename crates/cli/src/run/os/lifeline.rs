//! Has the kernel kill processes when the launcher ends, even by `SIGKILL`, with no help from them.
//!
//! When one end of a pipe closes, the kernel sends the other end's owner a signal of our choice. The launcher holds
//! both ends and arms both, so whichever closes first sets off the other. Unlike a parent-death signal, this reaches
//! the programs behind a wrapper script, and their children. It cannot hit a later process with the same number.
//!
//! Safety: these `fcntl` commands take an integer and touch no memory.
#![expect(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::Pid;

use super::check;

const F_SETSIG: libc::c_int = 10;

/// Kills its target when it is dropped.
pub struct Lifeline {
    _ends: [OwnedFd; 2],
}

impl Lifeline {
    pub fn to_group(leader: Pid) -> io::Result<Self> {
        Self::new(-leader.as_raw_pid())
    }

    pub fn to_process(process: Pid) -> io::Result<Self> {
        Self::new(process.as_raw_pid())
    }

    fn new(owner: libc::pid_t) -> io::Result<Self> {
        let ends: [OwnedFd; 2] = pipe_with(PipeFlags::CLOEXEC)?.into();
        for end in &ends {
            for (command, value) in [(libc::F_SETOWN, owner), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)]
            {
                // SAFETY: see the module's argument.
                check(unsafe { libc::fcntl(end.as_raw_fd(), command, value) })?;
            }
        }
        Ok(Self { _ends: ends })
    }
}

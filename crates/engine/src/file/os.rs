//! The system calls on files that the standard library lacks.
//!
//! # Safety argument
//!
//! Each call gets a descriptor that is borrowed or owned for its duration, and at most a pointer to a local value.
#![expect(unsafe_code)]

use std::fs::File;
use std::io::{Error, ErrorKind, Result};
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};

/// What to do with a range of bytes.
#[derive(Clone, Copy)]
pub enum Lock {
    Shared,
    Exclusive,
    Release,
}

/// Waits for a lock that belongs to the open file description, so that closing another descriptor cannot drop it.
pub fn lock(file: &File, kind: Lock, bytes: &Range<u64>) -> Result<()> {
    let kind = match kind {
        Lock::Shared => libc::F_RDLCK,
        Lock::Exclusive => libc::F_WRLCK,
        Lock::Release => libc::F_UNLCK,
    };
    let request = libc::flock {
        l_type: kind as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: bytes.start.cast_signed(),
        l_len: (bytes.end - bytes.start).cast_signed(),
        l_pid: 0,
    };
    // SAFETY: see the module's argument.
    uninterrupted(|| checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLKW, &raw const request) }))
}

/// Reserves storage for the first `len` bytes, and extends the file to that many.
pub fn allocate(file: &File, len: u64) -> Result<()> {
    // SAFETY: see the module's argument.
    uninterrupted(|| match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, len.cast_signed()) } {
        0 => Ok(()),
        code => Err(Error::from_raw_os_error(code)),
    })
}

/// Closes a file, and reports the errors that a network file system delays until then.
pub fn close(file: File) -> Result<()> {
    // SAFETY: see the module's argument.
    checked(unsafe { libc::close(file.into_raw_fd()) })
}

/// Repeats a call that a signal cut short.
pub fn uninterrupted<T>(mut call: impl FnMut() -> Result<T>) -> Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

fn checked(returned: libc::c_int) -> Result<()> {
    if returned == -1 { Err(Error::last_os_error()) } else { Ok(()) }
}

//! The system calls that have no safe wrapper.
//!
//! # Safety argument
//!
//! Each only touches the locals that it is lent, which have the right types, and for which zeroes are valid.
#![expect(unsafe_code)]

use std::os::fd::{AsRawFd, BorrowedFd};

/// `SIOCOUTQNSD`, which is the same on every architecture.
const COUNT_UNTRANSMITTED: u16 = 0x894b;

/// How many bytes a TCP socket has taken and not yet put on the wire.
pub fn untransmitted(socket: BorrowedFd<'_>) -> libc::c_int {
    let mut bytes: libc::c_int = 0;
    // SAFETY: see the module's argument. A call that fails leaves the zero.
    unsafe { libc::ioctl(socket.as_raw_fd(), COUNT_UNTRANSMITTED.into(), &raw mut bytes) };
    bytes
}

/// A thread that starts meanwhile inherits the mask, and so never takes a signal that the program is waiting for.
pub fn with_signals_blocked<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: see the module's argument.
    let before = unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        before
    };
    let started = start();
    // SAFETY: see the module's argument.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    started
}

//! The one system call that has no safe wrapper.
//!
//! # Safety argument
//!
//! It only writes the local that it is lent, which has the right type.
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

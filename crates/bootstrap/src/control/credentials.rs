//! Who is at the other end of a socket. rustix's version cannot express a process outside our PID namespace.
//!
//! Safety: `getsockopt` writes at most `len` bytes, into a local of that size for which any bits are valid.
#![expect(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use rustix::process::{Pid, Uid};

/// The peer's user, and its process if that is visible from here.
pub(super) fn of_peer(socket: BorrowedFd<'_>) -> io::Result<(Uid, Option<Pid>)> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut len = size_of_val(&peer) as libc::socklen_t;
    let out = (&raw mut peer).cast();
    // SAFETY: see the module's argument.
    if unsafe { libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, out, &mut len) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((Uid::from_raw(peer.uid), Pid::from_raw(peer.pid)))
}

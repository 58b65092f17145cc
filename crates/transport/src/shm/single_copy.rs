//! Reading another process's memory with one copy, by cross-memory attach.
//!
//! # Safety argument
//!
//! The kernel writes only into the slice that we lend it, and checks the remote range itself.
#![expect(unsafe_code)]

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::Host;

/// Whether this process may read that of `rank`, which must have joined. Yama, a seccomp filter or another PID
/// namespace can forbid it, and in the last case the number may even name a stranger.
pub fn probe(host: &Host, rank: u32) -> Option<u32> {
    let seat = host.seat(rank);
    let address = seat.token_address.load(Acquire);
    let (pid, mut token) = (seat.pid.load(Relaxed), [0; 8]);
    (read(pid, address, &mut token) && u64::from_ne_bytes(token) == seat.token.load(Relaxed)).then_some(pid)
}

/// Whether the system call is allowed at all.
pub fn is_available() -> bool {
    let sample = [1u8];
    read(std::process::id(), sample.as_ptr() as u64, &mut [0])
}

/// Fills `into` from `address` in the process `pid`.
pub fn read(pid: u32, mut address: u64, mut into: &mut [u8]) -> bool {
    while !into.is_empty() {
        let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: into.len() };
        // SAFETY: see the module's argument.
        let copied = unsafe { libc::process_vm_readv(pid as libc::pid_t, &local, 1, &remote, 1, 0) };
        if copied <= 0 {
            return false;
        }
        address += copied as u64;
        into = &mut into[copied as usize..];
    }
    true
}

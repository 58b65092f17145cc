//! The system calls on files that the standard library lacks.
//!
//! # Safety argument
//!
//! Each call gets a descriptor that is borrowed or owned for its duration, and pointers to values that outlive it.
//! The one mapping is this module's own, and only the kernel touches it.
#![expect(unsafe_code)]

use std::fs::File;
use std::io::{Error, ErrorKind, Result};
use std::ops::Range;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::ptr::null_mut;

/// The most pieces that one vectored call takes.
pub const MOST_PIECES: usize = libc::UIO_MAXIOV as usize;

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

/// Whether the file lives in this host's page cache alone, where stores to a mapping and writes cannot undo each other.
pub fn is_local(file: &File) -> bool {
    let kind = rustix::fs::fstatfs(file).map(|facts| facts.f_type);
    matches!(kind, Ok(libc::EXT4_SUPER_MAGIC | libc::XFS_SUPER_MAGIC | libc::TMPFS_MAGIC))
}

/// Copies `bytes` to `pieces` of the file, which ascend, and says whether all of them got there.
pub fn write_mapped(file: &File, pieces: &[Range<u64>], bytes: &[u8]) -> bool {
    /// A multiple of every page size.
    const ALIGNMENT: u64 = 256 << 10;
    let (Some(first), Some(last)) = (pieces.first(), pieces.last()) else { return bytes.is_empty() };
    assert!(pieces.iter().all(|piece| first.start <= piece.start && piece.start <= piece.end && piece.end <= last.end));
    let start = first.start / ALIGNMENT * ALIGNMENT;
    let (len, fd) = ((last.end - start) as usize, file.as_raw_fd());
    // SAFETY: see the module's argument.
    let mapping = unsafe { libc::mmap(null_mut(), len, libc::PROT_WRITE, libc::MAP_SHARED, fd, start.cast_signed()) };
    if mapping == libc::MAP_FAILED {
        return false;
    }
    let place = |piece: &Range<u64>| libc::iovec {
        iov_base: mapping.wrapping_byte_add((piece.start - start) as usize),
        iov_len: (piece.end - piece.start) as usize,
    };
    let places: Vec<_> = pieces.iter().map(place).collect();
    let source = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    // SAFETY: the places were checked to lie inside the mapping, and the source is only read.
    unsafe {
        let copied = libc::process_vm_readv(libc::getpid(), places.as_ptr(), places.len() as _, &source, 1, 0);
        libc::munmap(mapping, len);
        copied == bytes.len() as isize
    }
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

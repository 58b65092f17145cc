//! Signals as events to read, so that the launcher needs no handlers.
//!
//! Safety: every pointer given to the C library is to a live local of the right type, and all-zero bits are valid for
//! each of those types. Only `SIG_DFL` and `SIG_IGN` are ever installed, so no code runs in a handler.
#![expect(unsafe_code)]

use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::{io, mem, ptr};

use rustix::process::{Pid, Signal, getpid, kill_process};

use super::check;

const WATCHED: [Signal; 9] = [
    Signal::CHILD,
    Signal::CONT,
    Signal::HUP,
    Signal::INT,
    Signal::QUIT,
    Signal::TERM,
    Signal::TSTP,
    Signal::USR1,
    Signal::USR2,
];

pub struct Signals {
    queue: OwnedFd,
    original_mask: libc::sigset_t,
}

impl Signals {
    pub fn watch() -> io::Result<Self> {
        set_action(Signal::CHILD, libc::SIG_DFL);
        // Ranks inherit these. Outside the terminal's foreground, reading it then fails instead of stopping the reader.
        set_action(Signal::TTIN, libc::SIG_IGN);
        set_action(Signal::TTOU, libc::SIG_IGN);
        // What the caller ignores, as `nohup` does, stays ignored.
        let watched = set_of(WATCHED.into_iter().filter(|&signal| !is_ignored(signal)));
        let mut original_mask = set_of([]);
        // SAFETY: see the module's argument; `signalfd` returns a descriptor that nothing else owns.
        let queue = unsafe {
            check(libc::sigprocmask(libc::SIG_BLOCK, &watched, &mut original_mask))?;
            OwnedFd::from_raw_fd(check(libc::signalfd(-1, &watched, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?)
        };
        Ok(Self { queue, original_mask })
    }

    /// A pending signal and its sender. For `SIGCHLD` that is the first child to change since the last one was taken.
    pub fn take(&self) -> Option<(Signal, Option<Pid>)> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        rustix::io::read(&self.queue, &mut record).ok()?;
        let field = |offset: usize| record[offset..].first_chunk().copied().map(i32::from_ne_bytes);
        let signal = Signal::from_named_raw(field(mem::offset_of!(libc::signalfd_siginfo, ssi_signo))?)?;
        Some((signal, Pid::from_raw(field(mem::offset_of!(libc::signalfd_siginfo, ssi_pid))?)))
    }

    /// Undoes, in a child that is about to exec, what this module and Rust's runtime did.
    pub(super) fn restore(&self) {
        set_action(Signal::PIPE, libc::SIG_DFL);
        // SAFETY: see the module's argument.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.original_mask, ptr::null_mut()) };
    }

    /// Lets a watched signal have its usual effect on the launcher, which is how a shell learns of it.
    pub fn suffer(&self, signal: Signal) {
        let set = set_of([signal]);
        if kill_process(getpid(), signal).is_ok() {
            // SAFETY: see the module's argument.
            unsafe {
                libc::sigprocmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
                libc::sigprocmask(libc::SIG_BLOCK, &set, ptr::null_mut());
            }
        }
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

fn set_of(signals: impl IntoIterator<Item = Signal>) -> libc::sigset_t {
    // SAFETY: see the module's argument.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal.as_raw());
        }
        set
    }
}

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: see the module's argument.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal.as_raw(), ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

fn set_action(signal: Signal, action: libc::sighandler_t) {
    // SAFETY: see the module's argument.
    unsafe { libc::signal(signal.as_raw(), action) };
}

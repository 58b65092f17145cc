//! Carries what is typed at a terminal to rank 0.
//!
//! The ranks are not the terminal's foreground group, so they cannot read it. Any other kind of standard input is
//! simply shared with rank 0.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::pipe::{PIPE_BUF, PipeFlags, pipe_with};
use rustix::stdio::stdin;

/// A shell does not tell a running job that it has come to the foreground, so one in the background tries again.
const BACKGROUND_PAUSE: Duration = Duration::from_millis(200);

pub struct Keyboard {
    to_rank: OwnedFd,
    typed: Vec<u8>,
    paused_until: Option<Instant>,
}

impl Keyboard {
    /// Also gives the end that rank 0 reads.
    pub fn new() -> io::Result<(Self, OwnedFd)> {
        let (rank_end, to_rank) = pipe_with(PipeFlags::CLOEXEC)?;
        Ok((Self { to_rank, typed: Vec::new(), paused_until: None }, rank_end))
    }

    /// What must be ready before [`Self::advance`] is called.
    pub fn interest(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        match self.paused_until {
            Some(_) => None,
            None if self.typed.is_empty() => Some((stdin(), PollFlags::IN)),
            None => Some((self.to_rank.as_fd(), PollFlags::OUT)),
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.paused_until
    }

    pub fn resume_if_due(&mut self, now: Instant) {
        self.paused_until.take_if(|until| *until <= now);
    }

    /// Moves one piece along. Gives `None` when the input has ended or rank 0 has closed it.
    pub fn advance(mut self) -> Option<Self> {
        if !self.typed.is_empty() {
            // A pipe that is ready takes this much whole, without blocking.
            rustix::io::write(&self.to_rank, &self.typed).ok()?;
            self.typed.clear();
            return Some(self);
        }
        let mut piece = [0; PIPE_BUF];
        match rustix::io::read(stdin(), &mut piece) {
            Ok(len @ 1..) => self.typed.extend(&piece[..len]),
            Err(Errno::IO) => self.paused_until = Some(Instant::now() + BACKGROUND_PAUSE),
            Err(Errno::AGAIN | Errno::INTR) => {}
            Ok(0) | Err(_) => return None,
        }
        Some(self)
    }
}

//! One connection, and the bytes that it has taken but the kernel has not.
//!
//! The kernel may take part of a message. The rest waits here, where the lane or the watcher sends it, whichever is
//! first. Until then the stream is busy, so it never holds more than one message.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};

use rustix::io::Errno;
use rustix::net::{SendFlags, send};

use super::{Switchboard, lock};
use crate::{Peer, Sent};

pub struct Stream {
    pub peer: Peer,
    socket: OwnedFd,
    outgoing: Mutex<Outgoing>,
}

#[derive(Default)]
struct Outgoing {
    buffer: Vec<u8>,
    unsent: Range<usize>,
    /// Whether the watcher is waiting for room. It is, whenever anything is unsent.
    watched: bool,
}

impl Stream {
    pub fn new(peer: Peer, socket: OwnedFd) -> Arc<Self> {
        Arc::new(Self { peer, socket, outgoing: Mutex::default() })
    }

    /// Sends the `len` bytes that `fill` writes.
    pub fn send(self: &Arc<Self>, board: &Arc<Switchboard>, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        let mut outgoing = lock(&self.outgoing);
        if !self.flush(&mut outgoing, board) {
            return Sent::Busy;
        }
        if outgoing.buffer.len() < len {
            outgoing.buffer.resize(len, 0);
        }
        fill(&mut outgoing.buffer[..len]);
        outgoing.unsent = 0..len;
        if !self.flush(&mut outgoing, board) && !std::mem::replace(&mut outgoing.watched, true) {
            board.begin_flush();
            self.flush_when_writable(board);
        }
        Sent::Done
    }

    /// Says whether nothing is left. What was meant for a process that has gone is dropped.
    fn flush(&self, outgoing: &mut Outgoing, board: &Switchboard) -> bool {
        while !outgoing.unsent.is_empty() {
            match send(&self.socket, &outgoing.buffer[outgoing.unsent.clone()], SendFlags::NOSIGNAL) {
                Ok(taken) => outgoing.unsent.start += taken,
                Err(Errno::INTR) => {}
                Err(Errno::AGAIN) => return false,
                Err(error) if means_gone(error) => outgoing.unsent = 0..0,
                Err(error) => board.fail("send to", self.peer, &io::Error::from(error)),
            }
        }
        true
    }

    #[cold]
    fn flush_when_writable(self: &Arc<Self>, board: &Arc<Switchboard>) {
        let stream = self.clone();
        let resume = board.action(move |board| {
            let mut outgoing = lock(&stream.outgoing);
            if stream.flush(&mut outgoing, board) {
                outgoing.watched = false;
                board.end_flush();
            } else {
                stream.flush_when_writable(board);
            }
        });
        board.insist(board.watcher().when_writable(self.clone(), resume));
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// Whether the error says that the other process has ended. Whether it was entitled to is for others to judge.
pub fn means_gone(error: Errno) -> bool {
    matches!(error, Errno::PIPE | Errno::CONNRESET | Errno::CONNREFUSED)
}

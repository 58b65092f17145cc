//! One connection, and the bytes that it has taken but the kernel has not.
//!
//! The kernel may take part of a message. The rest waits here, where the lane or the watcher sends it, whichever is
//! first. Until then the stream is busy. Short messages may also be held here on purpose, to share a system call.

use std::io::IoSlice;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::io::Errno;
use rustix::net::{SendAncillaryBuffer, SendFlags, send, sendmsg};

use super::{Switchboard, lock};
use crate::{Peer, Sent};

/// The most bytes that are held back, and for how long at most.
const MOST_HELD: usize = 16 << 10;
const HOLD_FOR: Duration = Duration::from_micros(600);

pub struct Stream {
    pub peer: Peer,
    socket: OwnedFd,
    outgoing: Mutex<Outgoing>,
}

#[derive(Default)]
struct Outgoing {
    buffer: Vec<u8>,
    unsent: Range<usize>,
    /// Whether the kernel has refused what is unsent. The watcher is then waiting for room.
    is_stuck: bool,
    awaits_room: bool,
    awaits_timer: bool,
}

impl Outgoing {
    fn append(&mut self, len: usize) -> &mut [u8] {
        let start = if self.unsent.is_empty() { 0 } else { self.unsent.end };
        self.unsent = self.unsent.start.min(start)..start + len;
        if self.buffer.len() < self.unsent.end {
            self.buffer.resize(self.unsent.end, 0);
        }
        &mut self.buffer[start..start + len]
    }
}

impl Stream {
    pub fn new(peer: Peer, socket: OwnedFd) -> Arc<Self> {
        Arc::new(Self { peer, socket, outgoing: Mutex::default() })
    }

    /// Sends the `len` bytes that `fill` writes, and then `tail`, of which only what the kernel refuses is copied.
    pub fn send(
        self: &Arc<Self>,
        board: &Arc<Switchboard>,
        len: usize,
        fill: impl FnOnce(&mut [u8]),
        tail: &[u8],
    ) -> Sent {
        let mut outgoing = lock(&self.outgoing);
        if outgoing.is_stuck && !self.flush(&mut outgoing, board) {
            return Sent::Busy;
        }
        fill(outgoing.append(len));
        if !tail.is_empty() {
            self.send_with_tail(&mut outgoing, tail, board);
        }
        self.push(&mut outgoing, board);
        Sent::Done
    }

    /// Takes a message, if it is short, that leaves with the next send, at [`release`](Self::release), or soon.
    pub fn hold(self: &Arc<Self>, board: &Arc<Switchboard>, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        let mut outgoing = lock(&self.outgoing);
        if outgoing.is_stuck || outgoing.unsent.len() + len > MOST_HELD {
            return Sent::Busy;
        }
        fill(outgoing.append(len));
        if !std::mem::replace(&mut outgoing.awaits_timer, true) {
            let stream = self.clone();
            let release = board.action(move |board| {
                let mut outgoing = lock(&stream.outgoing);
                outgoing.awaits_timer = false;
                stream.push(&mut outgoing, board);
            });
            board.insist(board.watcher().after(HOLD_FOR, release));
        }
        Sent::Done
    }

    pub fn release(self: &Arc<Self>, board: &Arc<Switchboard>) {
        self.push(&mut lock(&self.outgoing), board);
    }

    fn send_with_tail(&self, outgoing: &mut Outgoing, tail: &[u8], board: &Switchboard) {
        let parts = [&outgoing.buffer[outgoing.unsent.clone()], tail].map(IoSlice::new);
        let taken = match sendmsg(&self.socket, &parts, &mut SendAncillaryBuffer::default(), SendFlags::NOSIGNAL) {
            Ok(taken) => taken,
            Err(error) if matches!(error, Errno::AGAIN | Errno::INTR) || means_gone(error) => 0,
            Err(error) => board.fail("send to", self.peer, &error.into()),
        };
        let of_head = taken.min(outgoing.unsent.len());
        outgoing.unsent.start += of_head;
        let rest = &tail[taken - of_head..];
        outgoing.append(rest.len()).copy_from_slice(rest);
    }

    /// Sends what is unsent, or has the watcher do it.
    fn push(self: &Arc<Self>, outgoing: &mut Outgoing, board: &Arc<Switchboard>) {
        if self.flush(outgoing, board) || std::mem::replace(&mut outgoing.awaits_room, true) {
            return;
        }
        board.begin_flush();
        let stream = self.clone();
        let resume = board.action(move |board| {
            let mut outgoing = lock(&stream.outgoing);
            outgoing.awaits_room = false;
            stream.push(&mut outgoing, board);
            board.end_flush();
        });
        board.insist(board.watcher().when_writable(self.clone(), resume));
    }

    /// Says whether nothing is left. What was meant for a process that has gone is dropped.
    fn flush(&self, outgoing: &mut Outgoing, board: &Switchboard) -> bool {
        while !outgoing.unsent.is_empty() {
            match send(&self.socket, &outgoing.buffer[outgoing.unsent.clone()], SendFlags::NOSIGNAL) {
                Ok(taken) => outgoing.unsent.start += taken,
                Err(Errno::INTR) => {}
                Err(Errno::AGAIN) => break,
                Err(error) if means_gone(error) => outgoing.unsent = 0..0,
                Err(error) => board.fail("send to", self.peer, &error.into()),
            }
        }
        outgoing.is_stuck = !outgoing.unsent.is_empty();
        !outgoing.is_stuck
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

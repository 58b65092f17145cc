//! `MPI_Comm_join`. The program's socket only carries the name of a port, and is left with nothing in it.

use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use rustix::net::{RecvFlags, SendFlags, recv, send};

use super::port::{self, Port};
use crate::{Comm, Engine, Error, ErrorClass, Result};

impl Engine {
    /// The intercommunicator to the process at the other end of `socket`, unless that cannot be reached.
    pub fn join(self: &Arc<Self>, socket: BorrowedFd<'_>) -> Result<Option<Arc<Comm>>> {
        // All ports' names have one length. The end with the lower one accepts, once it knows that the other can call.
        let ours = Port::open()?;
        let theirs = self.swap(socket, ours.name.as_bytes())?;
        let theirs = String::from_utf8_lossy(&theirs);
        let call = (*theirs < *ours.name).then(|| port::call(&theirs).ok()).flatten();
        let is_called = self.swap(socket, &[call.is_some().into()])? == [1];
        if call.is_none() && !is_called {
            return Ok(None);
        }
        let find_bridge = || match &call {
            Some(call) => self.await_invitation(call, None),
            None => self.invite(&ours.listener, None),
        };
        self.self_comm().meet(0, find_bridge).map(Some)
    }

    /// Writes a few bytes, and reads as many.
    fn swap(&self, socket: BorrowedFd<'_>, ours: &[u8]) -> Result<Vec<u8>> {
        let (mut theirs, mut len) = (vec![0; ours.len()], 0);
        let read = || {
            while len < theirs.len() {
                match recv(socket, &mut theirs[len..], RecvFlags::DONTWAIT)? {
                    (0, _) => return Err(io::Error::new(ErrorKind::UnexpectedEof, "the other end has closed it")),
                    (more, _) => len += more,
                }
            }
            Ok(())
        };
        // The standard wants the socket quiet, so it has room.
        let sent = rustix::io::retry_on_intr(|| send(socket, ours, SendFlags::NOSIGNAL)).map_err(io::Error::from);
        let swapped = sent.and_then(|_| self.retry(&[socket], None, read));
        swapped
            .map(|()| theirs)
            .map_err(|cause| Error::new(ErrorClass::Arg, format!("fd must be a connected socket: {cause}")))
    }
}

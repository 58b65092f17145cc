//! The program's receives. A tag of `None` is any tag.

use std::sync::Arc;

use rankwire_datatype::Buffer;

use super::Comm;
use crate::lane::Begun;
use crate::matching::{ANY, Key};
use crate::{Channel, Completion, Request, Result, Source, Status};

/// A longer message probably comes in pieces.
const LONGEST_DIRECT: usize = 8 << 10;

impl Comm {
    /// Waits for a message. `Err` means that the receive did not start.
    pub fn recv(&self, buffer: Buffer, source: Source, tag: Option<u32>) -> Result<Completion> {
        let Some(pattern) = self.pattern(source, tag)? else { return Ok(Completion::new(Status::FROM_NOBODY)) };
        let begun = self.lane().receive_now(buffer, pattern)?;
        Ok(match begun {
            Begun::Finished { envelope, size } => Completion::new(Status::of(envelope, size)),
            Begun::Pending(request) => self.engine.wait_for_transfer(request),
        })
    }

    /// Does a whole receive from one rank, if its message is waiting or the very next thing to happen, and otherwise nothing.
    #[inline(always)]
    pub fn recv_directly(&self, into: &mut [u8], source: Source, tag: Option<u32>) -> Option<Status> {
        let Source::Rank(rank) = source else { return None };
        if rank >= self.targets.size() || into.len() > LONGEST_DIRECT || self.engine.crowding.is_crowded() {
            return None;
        }
        let pattern = Key::new(self.context.on(Channel::User), rank, tag.unwrap_or(ANY));
        let (envelope, size) = self.free_lane()?.intercept(into, self.targets.peer(rank), pattern)?;
        Some(Status::of(envelope, size))
    }

    /// Starts a receive.
    pub fn irecv(&self, buffer: Buffer, source: Source, tag: Option<u32>) -> Result<Request> {
        match self.pattern(source, tag)? {
            Some(pattern) => self.lane().receive(buffer, pattern, false),
            None => self.engine.completed(self.context, Ok(Status::FROM_NOBODY)),
        }
    }

    /// Starts a receive if that takes no search, no new memory and no wait for a lock, and otherwise does nothing.
    #[inline(always)]
    pub fn post_simply(&self, buffer: impl FnOnce() -> Buffer, source: Source, tag: Option<u32>) -> Option<Request> {
        let source = match source {
            Source::Rank(rank) if rank < self.targets.size() => rank,
            Source::Any => ANY,
            _ => return None,
        };
        self.free_lane()?.post_simply(buffer, Key::new(self.context.on(Channel::User), source, tag.unwrap_or(ANY)))
    }

    /// A persistent receive.
    pub fn recv_init(self: &Arc<Self>, buffer: Buffer, source: Source, tag: Option<u32>) -> Result<Request> {
        self.pattern(source, tag)?;
        let comm = self.clone();
        self.persistent(move || comm.irecv(buffer.clone(), source, tag))
    }

    /// What to match, unless the source is nobody.
    #[inline(always)]
    pub(crate) fn pattern(&self, source: Source, tag: Option<u32>) -> Result<Option<Key>> {
        let source = match source {
            Source::Rank(rank) if rank < self.targets.size() => rank,
            Source::Rank(rank) => return Err(self.no_such_rank("source", rank)),
            Source::Any => ANY,
            Source::Null => return Ok(None),
        };
        Ok(Some(Key::new(self.context.on(Channel::User), source, tag.unwrap_or(ANY))))
    }
}

//! Reads and writes in all their forms.

use std::ops::Range;
use std::sync::Arc;

use rankwire_datatype::Typed;

use super::collective::Together;
use super::descriptor::Descriptor;
use super::stream::Stream;
use super::view::View;
use super::{Converter, File, Hints, Mode};
use crate::mutex::locked;
use crate::{Request, Result, Status, fail};

/// Which way data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the file.
    Read,
    /// To the file.
    Write,
}

/// Where in the view an access starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// After this many etypes.
    At(u64),
    /// At this rank's file pointer, which moves on by the amount asked for.
    Individual,
    /// At the shared file pointer, likewise. In a collective access, the ranks take their turns in order.
    Shared,
}

/// A read or a write, as the program asks for it.
pub struct Access {
    /// Which of the two.
    pub direction: Direction,
    /// Where in the view.
    pub position: Position,
    /// Where in memory.
    pub data: Typed,
    /// Only for a view in one of the program's representations. Without it, the bytes move unchanged.
    pub converter: Option<Converter>,
}

/// An access that has been checked and placed, with all that it needs of the file.
pub(super) struct Task {
    pub access: Access,
    pub descriptor: Arc<Descriptor>,
    pub view: Arc<View>,
    /// Of the view's stream.
    pub range: Range<usize>,
    pub hints: Hints,
    pub atomic: bool,
}

/// A split collective access that has begun.
pub(super) struct Split {
    direction: Direction,
    position: Position,
    pub request: Request,
}

impl Task {
    pub fn open_stream(&self) -> Result<Stream> {
        self.access.open_stream(&self.view.representation, self.range.len())
    }

    pub fn close_stream(&self, stream: Stream, moved: usize) -> Result<Status> {
        Ok(Status { bytes: self.access.close_stream(&self.view.representation, stream, moved)?, ..Status::EMPTY })
    }

    pub fn run_alone(&self) -> Result<Status> {
        let mut stream = self.open_stream()?;
        let moved = self.move_alone(&mut stream)?;
        self.close_stream(stream, moved)
    }
}

impl File {
    /// An independent access. The status counts the bytes of memory that it filled or used.
    pub fn access(&self, access: Access) -> Result<Status> {
        self.place(access, false)?.run_alone()
    }

    /// The nonblocking form. It moves the data at once, and leaves any failure of the file for the request to report.
    pub fn begin(&self, access: Access) -> Result<Request> {
        let outcome = self.place(access, false)?.run_alone();
        self.comm.engine().completed(self.context(), outcome)
    }

    /// A collective access.
    pub fn access_all(&self, access: Access) -> Result<Status> {
        self.comm.block_on(self.comm.perform(&self.together(access)))
    }

    /// The nonblocking form.
    pub fn begin_all(&self, access: Access) -> Result<Request> {
        let (comm, together) = (self.comm.clone(), self.together(access));
        self.comm.spawn(async move { comm.perform(&together).await })
    }

    /// The first half of a split collective access.
    pub fn begin_split(&self, access: Access) -> Result<()> {
        if locked(&self.state).split.is_some() {
            fail!(Io, "a split collective access to {} has begun already: end that one first", self.descriptor);
        }
        let split = Split { direction: access.direction, position: access.position, request: self.begin_all(access)? };
        locked(&self.state).split = Some(split);
        Ok(())
    }

    /// The second half. The offset in `position` does not matter.
    pub fn end_split(&self, direction: Direction, position: Position) -> Result<Status> {
        let kind = std::mem::discriminant::<Position>;
        let matches = |split: &mut Split| split.direction == direction && kind(&split.position) == kind(&position);
        let Some(split) = locked(&self.state).split.take_if(matches) else {
            fail!(Io, "no split collective access of this kind to {} has begun", self.descriptor);
        };
        self.comm.engine().wait(split.request)?.into_result()
    }

    fn together(&self, access: Access) -> Together {
        Together { direction: access.direction, task: self.place(access, true) }
    }

    /// Checks an access, and moves the file pointer that it uses.
    fn place(&self, access: Access, is_collective: bool) -> Result<Task> {
        let (view, hints, atomic) = {
            let state = locked(&self.state);
            (state.view.clone(), state.hints, state.atomic)
        };
        let len = self.measure(&access, &view);
        let etypes = len.clone().and_then(|len| view.etypes_in(len));
        let offset = match access.position {
            Position::At(offset) => etypes.map(|_| offset),
            Position::Individual => Ok(self.advance(etypes?)),
            Position::Shared if is_collective => self.advance_in_order(etypes),
            Position::Shared => self.shared.advance(etypes?),
        };
        let range = view.select(offset?, len?)?;
        Ok(Task { access, descriptor: self.descriptor.clone(), view, range, hints, atomic })
    }

    /// The bytes that an access takes in the file, if it is allowed.
    fn measure(&self, access: &Access, view: &View) -> Result<usize> {
        match access.direction {
            Direction::Write => self.check_writable()?,
            Direction::Read if self.mode.has(Mode::WRITE_ONLY) => {
                fail!(Access, "{} cannot be read, since it was opened with MPI_MODE_WRONLY", self.descriptor)
            }
            Direction::Read => {}
        }
        if access.position != Position::Shared {
            self.check_seekable()?;
        }
        let len = access.len_in(&view.representation)?;
        if len > 0 && view.is_empty() && access.direction == Direction::Write {
            fail!(Type, "{len} bytes cannot be written to {}, since its filetype holds no data", self.descriptor);
        }
        Ok(len)
    }
}

//! The individual and the shared file pointer, and the view whose etypes they count.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::SeekFrom;
use std::sync::Arc;

use rankwire_datatype::Datatype;

use super::agreement::{agree, agree_on, collect, delegate};
use super::view::View;
use super::{File, Mode, Representation, locked};
use crate::{Result, fail};

/// The arguments of `MPI_File_set_view`.
pub struct NewView<'a> {
    /// In bytes; `None` is `MPI_DISPLACEMENT_CURRENT`.
    pub displacement: Option<u64>,
    /// What offsets count.
    pub etype: &'a Datatype,
    /// What tiles the file.
    pub filetype: &'a Datatype,
    /// What the file holds.
    pub representation: Representation,
    /// The representation's name, which all ranks must agree on.
    pub name: &'a str,
}

impl File {
    /// Collectively changes the view, and rewinds both pointers. If any rank has no good view to give, none changes.
    pub fn set_view(&self, new: Result<NewView<'_>>) -> Result<()> {
        let made = new.and_then(|new| Ok((self.make_view(&new)?, fingerprint(new.name))));
        agree_on(&self.comm, "datarep", made.as_ref().map(|&(_, name)| name).map_err(Clone::clone))?;
        let (mut view, _) = made?;
        let current = delegate(&self.comm, || self.shared.replace(0))?;
        if self.mode.has(Mode::SEQUENTIAL) {
            view.displacement = agree(&self.comm, self.byte_offset(current))?;
        }
        let mut state = locked(&self.state);
        (state.view, state.position) = (Arc::new(view), 0);
        Ok(())
    }

    fn make_view(&self, new: &NewView<'_>) -> Result<View> {
        match (new.displacement, self.mode.has(Mode::SEQUENTIAL)) {
            (Some(given), true) => {
                fail!(Arg, "disp is {given}, but MPI_MODE_SEQUENTIAL needs MPI_DISPLACEMENT_CURRENT")
            }
            (None, false) => fail!(Arg, "disp is MPI_DISPLACEMENT_CURRENT, which needs MPI_MODE_SEQUENTIAL"),
            _ => {}
        }
        let writable = !self.mode.has(Mode::READ_ONLY);
        View::new(new.displacement.unwrap_or(0), new.etype, new.filetype, new.representation.clone(), writable)
    }

    fn view(&self) -> Arc<View> {
        locked(&self.state).view.clone()
    }

    /// Where the view starts, in bytes.
    pub fn displacement(&self) -> u64 {
        self.view().displacement
    }

    /// The extent of `datatype` in the view's representation.
    pub fn extent_of(&self, datatype: &Datatype) -> Result<isize> {
        Ok(self.view().representation.scale(datatype)?.extent())
    }

    /// Where in the file the etype `offset` of the view starts.
    pub fn byte_offset(&self, offset: u64) -> Result<u64> {
        self.view().byte_offset(offset)
    }

    /// The individual pointer.
    pub fn position(&self) -> Result<u64> {
        self.check_seekable()?;
        Ok(locked(&self.state).position)
    }

    /// Moves the individual pointer, in etypes.
    pub fn seek(&self, to: SeekFrom) -> Result<()> {
        self.check_seekable()?;
        let mut state = locked(&self.state);
        state.position = self.resolve(to, &state.view, state.position)?;
        Ok(())
    }

    /// The shared pointer.
    pub fn shared_position(&self) -> Result<u64> {
        self.shared.advance(0)
    }

    /// Collectively moves the shared pointer, after all earlier accesses through it and before all later ones.
    pub fn seek_shared(&self, to: SeekFrom) -> Result<()> {
        let arguments = match to {
            SeekFrom::Start(offset) => (0, offset.cast_signed()),
            SeekFrom::Current(offset) => (1, offset),
            SeekFrom::End(offset) => (2, offset),
        };
        agree_on(&self.comm, "offset or whence", self.check_seekable().map(|()| fingerprint(arguments)))?;
        let seek = || self.shared.replace(self.resolve(to, &self.view(), self.shared_position()?)?);
        delegate(&self.comm, seek).map(drop)
    }

    fn resolve(&self, to: SeekFrom, view: &View, current: u64) -> Result<u64> {
        let (base, offset) = match to {
            SeekFrom::Start(offset) => (offset, 0),
            SeekFrom::Current(offset) => (current, offset),
            SeekFrom::End(offset) => (view.end_of_file(self.size()?), offset),
        };
        match base.checked_add_signed(offset).filter(|&position| i64::try_from(position).is_ok()) {
            Some(position) => Ok(position),
            None => fail!(Arg, "an offset of {offset} from position {base} is outside the view of {}", self.descriptor),
        }
    }

    /// Moves the individual pointer on, and says where it was.
    pub(super) fn advance(&self, etypes: u64) -> u64 {
        let position = &mut locked(&self.state).position;
        std::mem::replace(position, position.saturating_add(etypes))
    }

    /// Moves the shared pointer past the etypes of all ranks, and says where this rank's start.
    pub(super) fn advance_in_order(&self, etypes: Result<u64>) -> Result<u64> {
        let all = collect(&self.comm, etypes)?;
        let sum = |start: u64, counts: &[u64]| counts.iter().fold(start, |sum, &count| sum.saturating_add(count));
        let start = delegate(&self.comm, || self.shared.advance(sum(0, &all)))?;
        Ok(sum(start, &all[..self.comm.rank() as usize]))
    }
}

/// Stands for a value when ranks compare theirs.
fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

//! Changing a file's view, and asking about it.

use std::ffi::OsStr;
use std::sync::Arc;

use rankwire_datatype::Datatype;

use super::agreement::{agree, agree_on, delegate};
use super::view::View;
use super::{File, Mode, Representation};
use crate::fingerprint::fingerprint;
use crate::mutex::locked;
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
    pub name: &'a OsStr,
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

    pub(super) fn view(&self) -> Arc<View> {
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
}

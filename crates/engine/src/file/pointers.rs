//! The individual and the shared file pointer, which count the etypes of the view.

use std::io::SeekFrom;

use super::File;
use super::agreement::{agree_on, collect, delegate};
use super::view::View;
use crate::fingerprint::fingerprint;
use crate::mutex::locked;
use crate::{Result, fail};

impl File {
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

//! Files: MPI-IO on ordinary POSIX files, which hold the program's bytes and nothing else.
//!
//! A [`File`] turns an [`Access`] into a task: a range of its view. A rank carries that out alone, or together with the
//! others, which may merge their pieces. `docs/files.md` has the whole picture.

mod access;
mod agreement;
mod collective;
mod conversion;
mod coverage;
mod dense;
mod descriptor;
mod hints;
mod independent;
mod mode;
mod os;
mod pointers;
mod representation;
mod runs;
mod set_view;
mod shared_pointer;
mod stream;
#[cfg(test)]
mod tests;
mod two_phase;
mod view;

use std::path::Path;
use std::sync::{Arc, Mutex};

use self::access::Split;
pub use self::access::{Access, Direction, Position};
use self::agreement::{agree, agree_on, delegate};
pub use self::conversion::Converter;
use self::descriptor::Descriptor;
pub use self::descriptor::delete;
pub use self::hints::Hints;
pub use self::mode::Mode;
pub use self::representation::Representation;
pub use self::set_view::NewView;
use self::shared_pointer::SharedPointer;
use self::view::View;
use crate::mutex::locked;
use crate::{Comm, ContextId, Group, Result, fail};

/// A file that the ranks of a communicator have opened together.
pub struct File {
    /// Its own, so that its collectives are in no order with the program's.
    comm: Arc<Comm>,
    descriptor: Arc<Descriptor>,
    mode: Mode,
    shared: SharedPointer,
    /// Never locked while waiting for a rank, moving data, or calling the program.
    state: Mutex<State>,
}

struct State {
    view: Arc<View>,
    /// The individual pointer, in etypes.
    position: u64,
    hints: Hints,
    atomic: bool,
    split: Option<Split>,
}

impl File {
    /// Collectively opens a file. It succeeds on all ranks or on none.
    pub fn open(comm: &Comm, name: &Path, mode: Result<Mode>, hints: Hints) -> Result<Self> {
        comm.check_intra()?;
        let comm = comm.dup()?;
        agree_on(&comm, "amode", mode.clone().and_then(|mode| mode.check().map(|()| mode.bits())))?;
        let mode = mode?;
        let shared = SharedPointer::new(&comm)?;
        // Rank 0 goes first, so that only one rank creates the file, and only one can find that it exists.
        let mut first = None;
        let start = delegate(&comm, || {
            let descriptor = first.insert(Descriptor::open(name, mode, Some(hints.permissions))?);
            let start = if mode.has(Mode::APPEND) { descriptor.size()? } else { 0 };
            shared.replace(start).map(|_| start)
        })?;
        let descriptor = agree(&comm, first.map_or_else(|| Descriptor::open(name, mode, None), Ok))?;
        let state = State { view: Arc::default(), position: start, hints, atomic: false, split: None };
        Ok(Self { comm, descriptor: Arc::new(descriptor), mode, shared, state: Mutex::new(state) })
    }

    /// Collectively closes it. When this returns, all ranks' writes are visible to whoever opens the file.
    pub fn close(&self) -> Result<()> {
        let unended = locked(&self.state).split.take();
        let ended = unended.map_or(Ok(()), |split| self.comm.engine().wait(split.request)?.into_result().map(drop));
        let mut outcome = agree(&self.comm, ended.and(self.descriptor.flush()));
        if self.mode.has(Mode::DELETE_ON_CLOSE) {
            outcome = outcome.and(self.once(Descriptor::delete));
        }
        outcome
    }

    /// The ranks that opened it.
    pub fn group(&self) -> &Group {
        self.comm.group()
    }

    /// The context of its requests.
    pub fn context(&self) -> ContextId {
        self.comm.context()
    }

    /// What it was opened for.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Its size in bytes.
    pub fn size(&self) -> Result<u64> {
        self.descriptor.size()
    }

    /// Collectively cuts or extends it.
    pub fn set_size(&self, size: u64) -> Result<()> {
        self.agree_to_resize(size)?;
        self.once(|descriptor| descriptor.set_size(size))
    }

    /// Collectively reserves storage for its first `size` bytes.
    pub fn preallocate(&self, size: u64) -> Result<()> {
        self.agree_to_resize(size)?;
        self.once(|descriptor| descriptor.allocate(size))
    }

    /// Collectively sends all that has been written to the storage device.
    pub fn sync(&self) -> Result<()> {
        agree(&self.comm, self.descriptor.sync())
    }

    /// Whether it is in atomic mode.
    pub fn is_atomic(&self) -> bool {
        locked(&self.state).atomic
    }

    /// Collectively enters or leaves atomic mode.
    pub fn set_atomic(&self, atomic: bool) -> Result<()> {
        agree_on(&self.comm, "flag", Ok(atomic.into()))?;
        locked(&self.state).atomic = atomic;
        Ok(())
    }

    /// Takes up the hints that it knows.
    pub fn set_hints<'a>(&self, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) {
        let hints = &mut locked(&self.state).hints;
        *hints = hints.with(pairs);
    }

    /// The hints in force, as keys and values.
    pub fn hints(&self) -> Vec<(&'static str, String)> {
        let hints = locked(&self.state).hints;
        let mut pairs = hints.describe(two_phase::aggregators(&self.comm, hints.aggregators).len());
        pairs.push(("filename", self.descriptor.name().to_string_lossy().into_owned()));
        pairs
    }

    /// Also keeps the change from overtaking another rank's earlier accesses.
    fn agree_to_resize(&self, size: u64) -> Result<()> {
        agree_on(&self.comm, "size", self.check_writable().and(self.check_seekable()).map(|()| size))
    }

    fn once(&self, action: impl FnOnce(&Descriptor) -> Result<()>) -> Result<()> {
        delegate(&self.comm, || action(&self.descriptor).map(|()| 0)).map(drop)
    }

    fn check_writable(&self) -> Result<()> {
        if self.mode.has(Mode::READ_ONLY) {
            fail!(ReadOnly, "{} cannot be changed, since it was opened with MPI_MODE_RDONLY", self.descriptor);
        }
        Ok(())
    }

    fn check_seekable(&self) -> Result<()> {
        if self.mode.has(Mode::SEQUENTIAL) {
            let name = &self.descriptor;
            fail!(UnsupportedOperation, "{name} was opened with MPI_MODE_SEQUENTIAL: use the shared file pointer");
        }
        Ok(())
    }
}

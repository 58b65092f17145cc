//! Files that ranks read and write together.

use std::fmt;
use std::path::Path;

use bytemuck::Pod;
use rankwire_datatype::{Datatype, Order};
use rankwire_engine::file::{self as engine, Access, Direction, Hints, Mode, NewView, Position, Representation};

use crate::data::item_size;
use crate::memory::{self, Region};
use crate::{Comm, Data, DataMut, Error, Result};

/// An ordinary file that the ranks of a communicator have opened together. It holds the items' bytes and nothing else.
///
/// Offsets count bytes: of the file, or of the [view](Self::set_view) once there is one. The collective calls take
/// `&mut self`, which keeps them in one order. Dropping a file closes it without waiting for the other ranks.
///
/// ```
/// # rankwire::test(3, |world| {
/// # let path = std::env::temp_dir().join("data");
/// let mut file = rankwire::File::create(world, &path)?;
/// file.write_at_all(&[b'a' + world.rank() as u8; 2], 2 * world.rank() as u64)?;
/// file.close()?;
/// assert_eq!(std::fs::read(&path)?, b"aabbcc");
/// # Ok(()) });
/// ```
pub struct File(engine::File);

impl File {
    /// Collectively opens a file for reading. It succeeds on all ranks or on none.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// let (file, mut magic) = (rankwire::File::open(world, std::env::current_exe()?)?, [0u8; 4]);
    /// file.read_at(&mut magic, 0)?;
    /// assert_eq!(&magic, b"\x7fELF");
    /// # Ok(()) });
    /// ```
    pub fn open(comm: &Comm, path: impl AsRef<Path>) -> Result<Self> {
        Self::with_mode(comm, path.as_ref(), Mode::READ_ONLY)
    }

    /// Collectively creates a file, or empties one that exists, for reading and writing.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// # let path = std::env::temp_dir().join("data");
    /// assert_eq!(rankwire::File::create(world, &path)?.size()?, 0);
    /// # Ok(()) });
    /// ```
    pub fn create(comm: &Comm, path: impl AsRef<Path>) -> Result<Self> {
        let mut file = Self::with_mode(comm, path.as_ref(), Mode::READ_WRITE | Mode::CREATE)?;
        file.set_size(0).map(|()| file)
    }

    /// Collectively opens a file that exists for reading and writing, and keeps what it holds.
    ///
    /// ```
    /// # rankwire::test(1, |world| {
    /// # let path = std::env::temp_dir().join("data");
    /// std::fs::write(&path, "cat")?;
    /// rankwire::File::edit(world, &path)?.write_at(b"u", 1)?;
    /// assert_eq!(std::fs::read(&path)?, b"cut");
    /// # Ok(()) });
    /// ```
    pub fn edit(comm: &Comm, path: impl AsRef<Path>) -> Result<Self> {
        Self::with_mode(comm, path.as_ref(), Mode::READ_WRITE)
    }

    /// Fills `into` from `offset` on, and gives the number of items read, which is less at the end of the file.
    ///
    /// ```
    /// # rankwire::test(1, |world| {
    /// # let path = std::env::temp_dir().join("data");
    /// std::fs::write(&path, [0; 24])?;
    /// assert_eq!(rankwire::File::open(world, &path)?.read_at(&mut [1.0f64; 5], 8)?, 2);
    /// # Ok(()) });
    /// ```
    pub fn read_at<D: DataMut + ?Sized>(&self, into: &mut D, offset: u64) -> Result<usize> {
        let status = self.0.access(access(Direction::Read, &into.region_mut()?, offset)?).map_err(Error)?;
        Ok(status.bytes / item_size::<D::Item>())
    }

    /// Writes all of `data` from `offset` on.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// # let path = std::env::temp_dir().join("data");
    /// let file = rankwire::File::create(world, &path)?;
    /// if world.rank() == 0 {
    ///     file.write_at(b"header", 0)?;
    /// }
    /// file.close()?;
    /// assert_eq!(std::fs::read(&path)?, b"header");
    /// # Ok(()) });
    /// ```
    pub fn write_at(&self, data: &(impl Data + ?Sized), offset: u64) -> Result<()> {
        self.0.access(access(Direction::Write, &data.region()?, offset)?).map(drop).map_err(Error)
    }

    /// The collective [`read_at`](Self::read_at), which merges the ranks' small pieces into large reads.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// let (mut file, mut half) = (rankwire::File::open(world, std::env::current_exe()?)?, [0u8; 2]);
    /// file.read_at_all(&mut half, 2 * world.rank() as u64)?;
    /// assert_eq!(&half, [b"\x7fE", b"LF"][world.rank()]);
    /// # Ok(()) });
    /// ```
    pub fn read_at_all<D: DataMut + ?Sized>(&mut self, into: &mut D, offset: u64) -> Result<usize> {
        let status = self.0.access_all(access(Direction::Read, &into.region_mut()?, offset)?).map_err(Error)?;
        Ok(status.bytes / item_size::<D::Item>())
    }

    /// The collective [`write_at`](Self::write_at), which merges the ranks' small pieces into large writes.
    ///
    /// ```
    /// # rankwire::test(3, |world| {
    /// # let path = std::env::temp_dir().join("data");
    /// let line = "x".repeat(world.rank()) + "\n";
    /// let offset = world.exclusive_scan(line.len() as u64, rankwire::Op::SUM)?.unwrap_or(0);
    /// let mut file = rankwire::File::create(world, &path)?;
    /// file.write_at_all(line.as_bytes(), offset)?;
    /// file.close()?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "\nx\nxx\n");
    /// # Ok(()) });
    /// ```
    pub fn write_at_all(&mut self, data: &(impl Data + ?Sized), offset: u64) -> Result<()> {
        self.0.access_all(access(Direction::Write, &data.region()?, offset)?).map(drop).map_err(Error)
    }

    /// Collectively gives each rank a view of its block of an array, whose bytes then seem to follow each other.
    ///
    /// After `header` bytes, the file holds an array of `T` of this `shape`, with its last axis fastest, and perhaps
    /// more such arrays after that. The `block` has a range of indices for each axis.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// # let path = std::env::temp_dir().join("data");
    /// // Each rank has two columns of a matrix of 2 by 4.
    /// let mut file = rankwire::File::create(world, &path)?;
    /// file.set_view::<u8>(0, &[2, 4], &[0..2, 2 * world.rank()..2 * world.rank() + 2])?;
    /// file.write_at_all([b"abef", b"cdgh"][world.rank()], 0)?;
    /// file.close()?;
    /// assert_eq!(std::fs::read(&path)?, b"abcdefgh");
    /// # Ok(()) });
    /// ```
    pub fn set_view<T: Pod>(&mut self, header: u64, shape: &[usize], block: &[std::ops::Range<usize>]) -> Result<()> {
        let (starts, lens): (Vec<_>, Vec<_>) = block.iter().map(|range| (range.start, range.len())).unzip();
        let tile = Datatype::subarray(shape, &lens, &starts, Order::C, &memory::item_datatype::<T>()?);
        // The engine tells the other ranks of a mistake, so that none is left waiting.
        let view = tile.as_ref().map_err(|error| error.clone().into()).map(|filetype| NewView {
            displacement: Some(header),
            etype: memory::bytes(),
            filetype,
            representation: Representation::Native,
            name: "native".as_ref(),
        });
        self.0.set_view(view).map_err(Error)
    }

    /// The size of the whole file in bytes.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// let path = std::env::current_exe()?;
    /// assert_eq!(rankwire::File::open(world, &path)?.size()?, path.metadata()?.len());
    /// # Ok(()) });
    /// ```
    pub fn size(&self) -> Result<u64> {
        self.0.size().map_err(Error)
    }

    /// Collectively cuts the file, or extends it with zeros.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// # let path = std::env::temp_dir().join("data");
    /// let mut file = rankwire::File::create(world, &path)?;
    /// file.set_size(1000)?;
    /// assert_eq!(file.size()?, 1000);
    /// # Ok(()) });
    /// ```
    pub fn set_size(&mut self, size: u64) -> Result<()> {
        self.0.set_size(size).map_err(Error)
    }

    /// Collectively sends all that has been written to the storage device, where every rank can read it.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// # let path = std::env::temp_dir().join("data");
    /// let mut file = rankwire::File::create(world, &path)?;
    /// file.write_at(&1u8, world.rank() as u64)?;
    /// file.sync()?;
    /// assert_eq!(file.read_at(&mut [0u8; 9], 0)?, 2);
    /// # Ok(()) });
    /// ```
    pub fn sync(&mut self) -> Result<()> {
        self.0.sync().map_err(Error)
    }

    /// Collectively closes the file. When this returns, all ranks' writes are visible to whoever opens it.
    ///
    /// ```
    /// # rankwire::test(2, |world| {
    /// # let path = std::env::temp_dir().join("data");
    /// let file = rankwire::File::create(world, &path)?;
    /// file.write_at(&0u32, 4 * world.rank() as u64)?;
    /// file.close()?;
    /// assert_eq!(std::fs::read(&path)?.len(), 8);
    /// # Ok(()) });
    /// ```
    pub fn close(self) -> Result<()> {
        self.0.close().map_err(Error)
    }

    fn with_mode(comm: &Comm, path: &Path, mode: Mode) -> Result<Self> {
        comm.collectively(|comm| engine::File::open(comm, path, Ok(mode), Hints::default())).map(Self)
    }
}

fn access(direction: Direction, data: &Region, offset: u64) -> Result<Access> {
    Ok(Access { direction, position: Position::At(offset), data: data.typed()?, converter: None })
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("File").finish_non_exhaustive()
    }
}

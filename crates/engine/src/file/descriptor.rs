//! One process's open file. Every failure here has the standard's class and the file's name.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Release};
use std::{fmt, fs, io};

use super::os::{self, Lock};
use super::{Direction, Mode};
use crate::mutex::locked;
use crate::{Error, ErrorClass, Result};

/// Programs written for ROMIO choose its driver with one of these. Any other colon is part of the name.
const PREFIXES: [&str; 8] = ["ufs:", "nfs:", "xfs:", "gpfs:", "lustre:", "panfs:", "pvfs2:", "beegfs:"];

pub struct Descriptor {
    file: fs::File,
    /// As the program gave it, less any prefix.
    name: PathBuf,
    /// The same file, even after the program changes its directory.
    absolute: PathBuf,
    is_regular: bool,
    is_mappable: bool,
    /// Whether anything has changed since the last sync.
    dirty: AtomicBool,
    /// Byte-range locks do not keep the threads of one process apart, so this does.
    locker: Mutex<()>,
}

impl Descriptor {
    /// Opens the file; only with `permissions` may it create it.
    pub fn open(name: &Path, mode: Mode, permissions: Option<u32>) -> Result<Self> {
        let name = without_prefix(name);
        let open = || {
            let mut options = fs::OpenOptions::new();
            options.read(true).write(!mode.has(Mode::READ_ONLY));
            if let Some(permissions) = permissions.filter(|_| mode.has(Mode::CREATE)) {
                options.create(true).create_new(mode.has(Mode::EXCLUSIVE)).mode(permissions);
            }
            // Mapping a file needs the right to read it, so a writer asks for that too, but can do without.
            let file = match options.open(name) {
                Err(cause) if mode.has(Mode::WRITE_ONLY) && cause.kind() == io::ErrorKind::PermissionDenied => {
                    options.read(false).open(name)
                }
                opened => opened,
            }?;
            let kind = file.metadata()?.file_type();
            if kind.is_dir() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            Ok(Self {
                is_mappable: kind.is_file() && os::is_local(&file),
                file,
                name: name.to_owned(),
                absolute: std::path::absolute(name).unwrap_or_else(|_| name.to_owned()),
                is_regular: kind.is_file(),
                dirty: false.into(),
                locker: Mutex::default(),
            })
        };
        open().map_err(|cause| failure("open", name, &cause))
    }

    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Whether its size says where reads end, which a device's does not.
    pub fn is_regular(&self) -> bool {
        self.is_regular
    }

    /// Fills `out`, or as much of it as the file has, and says how much that was.
    pub fn read(&self, offset: u64, out: &mut [u8]) -> Result<usize> {
        let (mut done, len) = (0, out.len());
        while done < len {
            let read = os::uninterrupted(|| self.file.read_at(&mut out[done..], offset + done as u64));
            match self.check(format_args!("read {len} bytes at offset {offset} of"), read)? {
                0 => break,
                more => done += more,
            }
        }
        Ok(done)
    }

    /// Writes all of `bytes`, or fails.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let written = self.file.write_all_at(bytes, offset);
        self.check_change(format_args!("write {} bytes at offset {offset} of", bytes.len()), written)
    }

    /// Tries to write `bytes` to ascending pieces that the file already reaches past. If it fails, some may be written.
    pub fn write_mapped(&self, pieces: &[Range<u64>], bytes: &[u8]) -> bool {
        let is_written = self.is_mappable && os::write_mapped(&self.file, pieces, bytes);
        self.dirty.store(true, Release);
        is_written
    }

    /// Runs `access` while no other atomic access, from any process, conflicts with it on `bytes`.
    pub fn atomically<T>(
        &self,
        direction: Direction,
        bytes: Range<u64>,
        access: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let _alone = locked(&self.locker);
        let kind = if direction == Direction::Read { Lock::Shared } else { Lock::Exclusive };
        self.check("take the lock that atomic mode needs on", os::lock(&self.file, kind, &bytes))?;
        let outcome = access();
        let released = self.check("unlock", os::lock(&self.file, Lock::Release, &bytes));
        outcome.and_then(|value| released.map(|()| value))
    }

    pub fn size(&self) -> Result<u64> {
        Ok(self.check("find the size of", self.file.metadata())?.len())
    }

    pub fn set_size(&self, size: u64) -> Result<()> {
        self.check_change(format_args!("set a size of {size} bytes for"), self.file.set_len(size))
    }

    pub fn allocate(&self, size: u64) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        self.check_change(format_args!("allocate {size} bytes for"), os::allocate(&self.file, size))
    }

    pub fn sync(&self) -> Result<()> {
        if !self.dirty.swap(false, AcqRel) {
            return Ok(());
        }
        match self.file.sync_data() {
            // A device that stores nothing has nothing to sync.
            Err(cause) if !self.is_regular && cause.kind() == io::ErrorKind::InvalidInput => Ok(()),
            Err(cause) => self.check_change("sync", Err(cause)),
            Ok(()) => Ok(()),
        }
    }

    /// Does what closing does to the data. Requests may still hold the descriptor, so it closes a duplicate.
    pub fn flush(&self) -> Result<()> {
        match self.file.try_clone() {
            Ok(duplicate) => self.check("close", os::close(duplicate)),
            // A process that has used up its descriptors must still be able to close files.
            Err(_) => self.sync(),
        }
    }

    pub fn delete(&self) -> Result<()> {
        self.check("delete", fs::remove_file(&self.absolute))
    }

    fn check<T>(&self, action: impl fmt::Display, outcome: io::Result<T>) -> Result<T> {
        outcome.map_err(|cause| failure(action, &self.name, &cause))
    }

    fn check_change(&self, action: impl fmt::Display, outcome: io::Result<()>) -> Result<()> {
        self.dirty.store(true, Release);
        self.check(action, outcome)
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.name.display())
    }
}

/// `MPI_File_delete`.
pub fn delete(name: &Path) -> Result<()> {
    let name = without_prefix(name);
    fs::remove_file(name).map_err(|cause| failure("delete", name, &cause))
}

fn without_prefix(name: &Path) -> &Path {
    let bytes = name.as_os_str().as_bytes();
    let has =
        |prefix: &&str| bytes.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()));
    Path::new(OsStr::from_bytes(&bytes[PREFIXES.into_iter().find(has).map_or(0, str::len)..]))
}

#[cold]
fn failure(action: impl fmt::Display, name: &Path, cause: &io::Error) -> Error {
    use io::ErrorKind::*;
    let class = match cause.kind() {
        NotFound => ErrorClass::NoSuchFile,
        PermissionDenied => ErrorClass::Access,
        ReadOnlyFilesystem => ErrorClass::ReadOnly,
        AlreadyExists => ErrorClass::FileExists,
        StorageFull => ErrorClass::NoSpace,
        QuotaExceeded => ErrorClass::Quota,
        ResourceBusy | ExecutableFileBusy => ErrorClass::FileInUse,
        InvalidFilename | NotADirectory | IsADirectory => ErrorClass::BadFile,
        _ if cause.raw_os_error() == Some(libc::ELOOP) => ErrorClass::BadFile,
        _ => ErrorClass::Io,
    };
    Error::new(class, format!("cannot {action} \"{}\": {cause}", name.display()))
}

//! Opening, closing, sizing and deleting files; their hints, consistency and error handlers.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rankwire_engine::file::{self, File, Hints, Mode};

use crate::calls::prelude::*;
use crate::objects::errhandler::{ErrhandlerObject, FILE_DEFAULT, Recipient};
use crate::objects::file::{FileObject, FileValue};

const MODES: [(Constant, Mode); 9] = [
    (MPI_MODE_RDONLY, Mode::READ_ONLY),
    (MPI_MODE_WRONLY, Mode::WRITE_ONLY),
    (MPI_MODE_RDWR, Mode::READ_WRITE),
    (MPI_MODE_CREATE, Mode::CREATE),
    (MPI_MODE_EXCL, Mode::EXCLUSIVE),
    (MPI_MODE_DELETE_ON_CLOSE, Mode::DELETE_ON_CLOSE),
    (MPI_MODE_UNIQUE_OPEN, Mode::UNIQUE_OPEN),
    (MPI_MODE_SEQUENTIAL, Mode::SEQUENTIAL),
    (MPI_MODE_APPEND, Mode::APPEND),
];

fn encode_mode(caller: Caller, mode: Mode) -> i64 {
    MODES.into_iter().filter(|&(_, flag)| mode.has(flag)).map(|(constant, _)| caller.abi.value(constant)).sum()
}

fn decode_mode(caller: Caller, amode: Choice) -> Result<Mode> {
    let flags = MODES.into_iter().filter(|&(constant, _)| amode.includes(constant));
    let mode = flags.fold(Mode::default(), |mode, (_, flag)| mode | flag);
    if encode_mode(caller, mode) != amode.number::<i64>()? {
        return Err(amode.refuse(ErrorClass::Amode, "have only the MPI_MODE flags that are for files"));
    }
    Ok(mode)
}

/// A name is bytes, which need not be UTF-8.
fn path(filename: Option<Vec<u8>>) -> Result<PathBuf> {
    match filename {
        Some(bytes) => Ok(OsString::from_vec(bytes).into()),
        None => fail!(BadFile, "filename is a null pointer, but it must point to a name"),
    }
}

pub fn file_open(
    caller: Caller,
    comm: &Arc<Comm>,
    filename: Option<Vec<u8>>,
    amode: Choice,
    info: Info,
    fh: Out<Handle<kind::File>>,
) -> Result<()> {
    fh.set(Handle::NULL);
    let mode = decode_mode(caller, amode).map_err(Into::into);
    let file = File::open(comm, &path(filename)?, mode, Hints::default().with(info.iter()))?;
    let object = FileObject::create(FileValue::new(caller.abi, file)?)?;
    lock(&object.memory_kinds).set_hints(&info);
    let handler = lock(&FILE_DEFAULT).clone();
    handler.map_or(Ok(()), |handler| object.set_errhandler(&handler))?;
    fh.give(object.handle())
}

pub fn file_close(fh: InOut<&FileObject>) -> Result<()> {
    // The file's error handler must be called with a handle that is still valid.
    let outcome = fh.value.file.close().map_err(|error| Failure::from(error).keeping(fh.value.hold()));
    fh.free()?;
    outcome
}

pub fn file_delete(filename: Option<Vec<u8>>, _info: Info) -> Result<()> {
    Ok(file::delete(&path(filename)?)?)
}

pub fn file_get_size(fh: &FileObject, size: Out<usize>) -> Result<()> {
    size.give(fh.file.size()? as usize)
}

pub fn file_set_size(fh: &FileObject, size: usize) -> Result<()> {
    Ok(fh.file.set_size(size as u64)?)
}

pub fn file_preallocate(fh: &FileObject, size: usize) -> Result<()> {
    Ok(fh.file.preallocate(size as u64)?)
}

pub fn file_get_group(fh: &FileObject, group: Out<Handle<kind::Group>>) -> Result<()> {
    group.give(Handle::of_group(fh.file.group().clone())?)
}

pub fn file_get_amode(caller: Caller, fh: &FileObject, amode: Out<i64>) -> Result<()> {
    amode.give(encode_mode(caller, fh.file.mode()))
}

pub fn file_set_info(fh: &FileObject, info: Info) -> Result<()> {
    fh.file.set_hints(info.iter());
    lock(&fh.memory_kinds).set_hints(&info);
    Ok(())
}

pub fn file_get_info(fh: &FileObject, info_used: Out<Handle<kind::Info>>) -> Result<()> {
    let hints = fh.file.hints();
    let hints = hints.iter().map(|(key, value)| (*key, value.as_str())).collect();
    info_used.give(lock(&fh.memory_kinds).describe(hints).into_handle()?)
}

pub fn file_set_atomicity(fh: &FileObject, flag: bool) -> Result<()> {
    Ok(fh.file.set_atomic(flag)?)
}

pub fn file_get_atomicity(fh: &FileObject, flag: Out<bool>) -> Result<()> {
    flag.give(fh.file.is_atomic())
}

pub fn file_sync(fh: &FileObject) -> Result<()> {
    Ok(fh.file.sync()?)
}

pub fn file_set_errhandler(file: Option<&FileObject>, handler: &ErrhandlerObject) -> Result<()> {
    let Some(file) = file else {
        *lock(&FILE_DEFAULT) = Some(handler.hold_for(Kind::File)?);
        return Ok(());
    };
    file.set_errhandler(handler)
}

pub fn file_get_errhandler(file: Option<&FileObject>, handler: Out<Handle<kind::Errhandler>>) -> Result<()> {
    handler.give(match file {
        Some(file) => file.get_errhandler(),
        None => lock(&FILE_DEFAULT).as_ref().map_or(Handle::named(MPI_ERRORS_RETURN), |held| held.another_handle()),
    })
}

pub fn file_call_errhandler(caller: Caller, fh: Option<&FileObject>, code: i32) -> Result<()> {
    match fh {
        Some(file) => file.call_errhandler(caller.abi, code),
        None => Recipient::no_file(caller.abi).call(caller.abi, code),
    }
    Ok(())
}

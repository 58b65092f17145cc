//! Views, data representations and file pointers.

use std::ffi::OsString;
use std::io::SeekFrom;

use rankwire_engine::file::NewView;

use crate::callback::{DatarepFunctions, Function};
use crate::calls::prelude::*;
use crate::objects::datarep::Datarep;
use crate::objects::file::{FileObject, ViewArguments};

pub fn file_set_view(
    fh: &FileObject,
    disp: Choice,
    etype: &TypeObject,
    filetype: &TypeObject,
    datarep: OsString,
    info: Info,
) -> Result<()> {
    let found = Datarep::find(&datarep).map_err(rankwire_engine::Error::from);
    let describe = || -> Result<NewView<'_>> {
        let datarep = found.as_ref().map_err(Clone::clone)?;
        Ok(NewView {
            displacement: if disp.is(MPI_DISPLACEMENT_CURRENT) { None } else { Some(disp.number::<usize>()? as u64) },
            etype: etype.committed()?,
            filetype: filetype.committed()?,
            representation: datarep.representation(),
            name: &datarep.name,
        })
    };
    fh.file.set_view(describe().map_err(Into::into))?;
    fh.file.set_hints(info.iter());
    *lock(&fh.view) = ViewArguments { etype: etype.share(), filetype: filetype.share(), datarep: found? };
    Ok(())
}

pub fn file_get_view(
    fh: &FileObject,
    disp: Out<usize>,
    etype: Out<Handle<kind::Datatype>>,
    filetype: Out<Handle<kind::Datatype>>,
    datarep: TextOut,
) -> Result<()> {
    let view = lock(&fh.view).clone();
    datarep.set_within(view.datarep.name.as_encoded_bytes(), MPI_MAX_DATAREP_STRING)?;
    etype.set(view.etype.equivalent()?);
    filetype.set(view.filetype.equivalent()?);
    disp.give(fh.file.displacement() as usize)
}

pub fn register_datarep(
    caller: Caller,
    datarep: OsString,
    read: Function,
    write: Function,
    extent: Function,
    state: Opaque,
) -> Result<()> {
    Datarep::register(caller.abi, datarep, DatarepFunctions::new(read, write, extent, state.value)?)
}

pub fn file_get_type_extent(fh: &FileObject, datatype: &TypeObject, extent: Out<isize>) -> Result<()> {
    extent.give(fh.file.extent_of(datatype.datatype())?)
}

pub fn file_get_byte_offset(fh: &FileObject, offset: usize, disp: Out<usize>) -> Result<()> {
    disp.give(fh.file.byte_offset(offset as u64)? as usize)
}

fn target(offset: Choice, whence: Choice) -> Result<SeekFrom> {
    let from_zero: fn(i64) -> SeekFrom = |offset| SeekFrom::Start(offset.cast_unsigned());
    let origins = [(MPI_SEEK_SET, from_zero), (MPI_SEEK_CUR, SeekFrom::Current), (MPI_SEEK_END, SeekFrom::End)];
    if whence.is(MPI_SEEK_SET) {
        offset.number::<usize>()?;
    }
    Ok(whence.among(ErrorClass::Arg, &origins)?(offset.number()?))
}

pub fn file_seek(fh: &FileObject, offset: Choice, whence: Choice) -> Result<()> {
    Ok(fh.file.seek(target(offset, whence)?)?)
}

pub fn file_seek_shared(fh: &FileObject, offset: Choice, whence: Choice) -> Result<()> {
    Ok(fh.file.seek_shared(target(offset, whence)?)?)
}

pub fn file_get_position(fh: &FileObject, offset: Out<usize>) -> Result<()> {
    offset.give(fh.file.position()? as usize)
}

pub fn file_get_position_shared(fh: &FileObject, offset: Out<usize>) -> Result<()> {
    offset.give(fh.file.shared_position()? as usize)
}

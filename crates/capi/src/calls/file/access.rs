//! Reading and writing: each call is a direction, a position and a form.

use rankwire_engine::Status;
use rankwire_engine::file::Access;
use rankwire_engine::file::Direction::{self, Read, Write};
use rankwire_engine::file::Position::{self, At, Individual, Shared};

use crate::calls::prelude::*;
use crate::objects::file::FileObject;

fn access(fh: &FileObject, direction: Direction, position: Position, data: Data) -> Result<Access> {
    Ok(Access { direction, position, data: data.typed()?, converter: fh.converter(direction, data)? })
}

fn at(offset: usize) -> Position {
    At(offset as u64)
}

/// An access that fails counts as having moved nothing.
fn report(outcome: rankwire_engine::Result<Status>, status: StatusOut) -> Result<()> {
    status.set(outcome.as_ref().unwrap_or(&Status::EMPTY));
    Ok(outcome.map(drop)?)
}

// At explicit offsets.

pub fn file_read_at(fh: &FileObject, offset: usize, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access(access(fh, Read, at(offset), data)?), status)
}

pub fn file_write_at(fh: &FileObject, offset: usize, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access(access(fh, Write, at(offset), data)?), status)
}

pub fn file_read_at_all(fh: &FileObject, offset: usize, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access_all(access(fh, Read, at(offset), data)?), status)
}

pub fn file_write_at_all(fh: &FileObject, offset: usize, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access_all(access(fh, Write, at(offset), data)?), status)
}

pub fn file_iread_at(fh: &FileObject, offset: usize, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin(access(fh, Read, at(offset), data)?)?)
}

pub fn file_iwrite_at(fh: &FileObject, offset: usize, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin(access(fh, Write, at(offset), data)?)?)
}

pub fn file_iread_at_all(fh: &FileObject, offset: usize, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin_all(access(fh, Read, at(offset), data)?)?)
}

pub fn file_iwrite_at_all(fh: &FileObject, offset: usize, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin_all(access(fh, Write, at(offset), data)?)?)
}

pub fn file_read_at_all_begin(fh: &FileObject, offset: usize, data: Data) -> Result<()> {
    Ok(fh.file.begin_split(access(fh, Read, at(offset), data)?)?)
}

pub fn file_read_at_all_end(fh: &FileObject, _buffer: Address, status: StatusOut) -> Result<()> {
    report(fh.file.end_split(Read, At(0)), status)
}

pub fn file_write_at_all_begin(fh: &FileObject, offset: usize, data: Data) -> Result<()> {
    Ok(fh.file.begin_split(access(fh, Write, at(offset), data)?)?)
}

pub fn file_write_at_all_end(fh: &FileObject, _buffer: Address, status: StatusOut) -> Result<()> {
    report(fh.file.end_split(Write, At(0)), status)
}

// At the individual pointer.

pub fn file_read(fh: &FileObject, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access(access(fh, Read, Individual, data)?), status)
}

pub fn file_write(fh: &FileObject, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access(access(fh, Write, Individual, data)?), status)
}

pub fn file_read_all(fh: &FileObject, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access_all(access(fh, Read, Individual, data)?), status)
}

pub fn file_write_all(fh: &FileObject, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access_all(access(fh, Write, Individual, data)?), status)
}

pub fn file_iread(fh: &FileObject, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin(access(fh, Read, Individual, data)?)?)
}

pub fn file_iwrite(fh: &FileObject, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin(access(fh, Write, Individual, data)?)?)
}

pub fn file_iread_all(fh: &FileObject, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin_all(access(fh, Read, Individual, data)?)?)
}

pub fn file_iwrite_all(fh: &FileObject, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin_all(access(fh, Write, Individual, data)?)?)
}

pub fn file_read_all_begin(fh: &FileObject, data: Data) -> Result<()> {
    Ok(fh.file.begin_split(access(fh, Read, Individual, data)?)?)
}

pub fn file_read_all_end(fh: &FileObject, _buffer: Address, status: StatusOut) -> Result<()> {
    report(fh.file.end_split(Read, Individual), status)
}

pub fn file_write_all_begin(fh: &FileObject, data: Data) -> Result<()> {
    Ok(fh.file.begin_split(access(fh, Write, Individual, data)?)?)
}

pub fn file_write_all_end(fh: &FileObject, _buffer: Address, status: StatusOut) -> Result<()> {
    report(fh.file.end_split(Write, Individual), status)
}

// At the shared pointer.

pub fn file_read_shared(fh: &FileObject, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access(access(fh, Read, Shared, data)?), status)
}

pub fn file_write_shared(fh: &FileObject, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access(access(fh, Write, Shared, data)?), status)
}

pub fn file_read_ordered(fh: &FileObject, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access_all(access(fh, Read, Shared, data)?), status)
}

pub fn file_write_ordered(fh: &FileObject, data: Data, status: StatusOut) -> Result<()> {
    report(fh.file.access_all(access(fh, Write, Shared, data)?), status)
}

pub fn file_iread_shared(fh: &FileObject, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin(access(fh, Read, Shared, data)?)?)
}

pub fn file_iwrite_shared(fh: &FileObject, data: Data, request: Out<Request>) -> Result<()> {
    request.give(fh.file.begin(access(fh, Write, Shared, data)?)?)
}

pub fn file_read_ordered_begin(fh: &FileObject, data: Data) -> Result<()> {
    Ok(fh.file.begin_split(access(fh, Read, Shared, data)?)?)
}

pub fn file_read_ordered_end(fh: &FileObject, _buffer: Address, status: StatusOut) -> Result<()> {
    report(fh.file.end_split(Read, Shared), status)
}

pub fn file_write_ordered_begin(fh: &FileObject, data: Data) -> Result<()> {
    Ok(fh.file.begin_split(access(fh, Write, Shared, data)?)?)
}

pub fn file_write_ordered_end(fh: &FileObject, _buffer: Address, status: StatusOut) -> Result<()> {
    report(fh.file.end_split(Write, Shared), status)
}

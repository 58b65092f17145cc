//! Reading, writing and converting statuses.

use crate::calls::prelude::*;

pub fn get_count(status: StatusRef, datatype: &TypeObject, count: Out<Option<usize>>) -> Result<()> {
    count.give(match (status.bytes(), datatype.datatype().size()) {
        (0, _) => Some(0),
        (bytes, size) => bytes.is_multiple_of(size).then(|| bytes / size),
    })
}

pub fn get_elements(status: StatusRef, datatype: &TypeObject, count: Out<Option<usize>>) -> Result<()> {
    count.give(datatype.datatype().elements_in(status.bytes()))
}

pub fn status_set_elements(status: StatusRef, datatype: &TypeObject, count: usize) -> Result<()> {
    let Some(bytes) = datatype.datatype().bytes_in(count).filter(|&bytes| isize::try_from(bytes).is_ok()) else {
        fail!(Count, "count is {count}, but no message of this datatype has that many elements");
    };
    status.set_private(bytes, status.cancelled());
    Ok(())
}

pub use get_elements as get_elements_x;
pub use status_set_elements as status_set_elements_x;

pub fn test_cancelled(status: StatusRef, flag: Out<bool>) -> Result<()> {
    flag.give(status.cancelled())
}

pub fn status_set_cancelled(status: StatusRef, cancelled: bool) -> Result<()> {
    status.set_private(status.bytes(), cancelled);
    Ok(())
}

pub fn status_get_source(status: StatusRef, source: Out<i32>) -> Result<()> {
    source.give(status.field(MPI_F_SOURCE))
}

pub fn status_get_tag(status: StatusRef, tag: Out<i32>) -> Result<()> {
    tag.give(status.field(MPI_F_TAG))
}

pub fn status_get_error(status: StatusRef, code: Out<i32>) -> Result<()> {
    code.give(status.field(MPI_F_ERROR))
}

pub fn status_set_source(status: StatusRef, source: i32) -> Result<()> {
    status.set_field(MPI_F_SOURCE, source);
    Ok(())
}

pub fn status_set_tag(status: StatusRef, tag: i32) -> Result<()> {
    status.set_field(MPI_F_TAG, tag);
    Ok(())
}

pub fn status_set_error(status: StatusRef, code: i32) -> Result<()> {
    status.set_field(MPI_F_ERROR, code);
    Ok(())
}

/// A status has the same layout in every language.
pub fn status_c2f(from: StatusRef, to: StatusRef) -> Result<()> {
    to.copy_from(&from);
    Ok(())
}

pub use status_c2f as status_f2c;
pub use status_c2f as status_c2f08;
pub use status_c2f as status_f082c;
pub use status_c2f as status_f2f08;
pub use status_c2f as status_f082f;

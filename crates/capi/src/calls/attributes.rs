//! The attributes of communicators and datatypes, and the keys for windows' too.

use std::sync::OnceLock;
use std::sync::atomic::AtomicI32;

use super::prelude::*;
use crate::callback::Function;
use crate::codes;
use crate::objects::attributes::{Key, Reading, create_key, free_key};

type NewKey = Out<Handle<kind::Keyval>>;

pub fn comm_create_keyval(copy: Function, delete: Function, key: NewKey, state: Opaque) -> Result<()> {
    key.give(create_key(Kind::Comm, copy, delete, state)?)
}

pub fn type_create_keyval(copy: Function, delete: Function, key: NewKey, state: Opaque) -> Result<()> {
    key.give(create_key(Kind::Datatype, copy, delete, state)?)
}

pub fn win_create_keyval(copy: Function, delete: Function, key: NewKey, state: Opaque) -> Result<()> {
    key.give(create_key(Kind::Win, copy, delete, state)?)
}

pub fn comm_free_keyval(key: InOut<Key>) -> Result<()> {
    free_key(Kind::Comm, key)
}

pub fn type_free_keyval(key: InOut<Key>) -> Result<()> {
    free_key(Kind::Datatype, key)
}

pub fn win_free_keyval(key: InOut<Key>) -> Result<()> {
    free_key(Kind::Win, key)
}

pub fn comm_set_attr(caller: Caller, comm: &CommObject, key: Key, value: Opaque) -> Result<()> {
    comm.set_attribute(caller, key, value)
}

pub fn type_set_attr(caller: Caller, datatype: &TypeObject, key: Key, value: Opaque) -> Result<()> {
    datatype.set_attribute(caller, key, value)
}

pub fn comm_get_attr(caller: Caller, comm: &CommObject, key: Key, value: Out<Reading>, found: Out<bool>) -> Result<()> {
    comm.get_attribute(key, value, found, |name| environment(caller, comm, name).map(Reading::int))
}

pub fn type_get_attr(datatype: &TypeObject, key: Key, value: Out<Reading>, found: Out<bool>) -> Result<()> {
    datatype.get_attribute(key, value, found, |_| None)
}

pub fn comm_delete_attr(comm: &CommObject, key: Key) -> Result<()> {
    comm.delete_attribute(key)
}

pub fn type_delete_attr(datatype: &TypeObject, key: Key) -> Result<()> {
    datatype.delete_attribute(key)
}

pub use comm_create_keyval as keyval_create;
pub use comm_delete_attr as attr_delete;
pub use comm_free_keyval as keyval_free;
pub use comm_get_attr as attr_get;
pub use comm_set_attr as attr_put;

/// The standard puts these on `MPI_COMM_WORLD`. Programs also ask other communicators, so all of them answer.
fn environment(caller: Caller, comm: &CommObject, name: Constant) -> Option<&'static AtomicI32> {
    static VALUES: OnceLock<[(Constant, AtomicI32); 6]> = OnceLock::new();
    if name == MPI_LASTUSEDCODE {
        return Some(codes::last_used(caller.abi));
    }
    let job = comm.engine_comm().ok()?.engine().job()?;
    let values = VALUES.get_or_init(|| {
        [
            (MPI_TAG_UB, i32::MAX),
            (MPI_HOST, caller.abi.value(MPI_PROC_NULL) as i32),
            (MPI_IO, caller.abi.value(MPI_ANY_SOURCE) as i32),
            (MPI_WTIME_IS_GLOBAL, 0),
            (MPI_APPNUM, job.app_number().cast_signed()),
            (MPI_UNIVERSE_SIZE, job.universe_size().cast_signed()),
        ]
        .map(|(name, value)| (name, AtomicI32::new(value)))
    });
    values.iter().find(|(each, _)| *each == name).map(|(_, value)| value)
}

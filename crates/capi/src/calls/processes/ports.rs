//! Connecting to other jobs through ports and sockets, and the names of ports.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::time::Duration;

use super::root_rank;
use crate::calls::prelude::*;

pub fn open_port(_info: Info, port: TextOut) -> Result<()> {
    port.set_within(process::engine()?.open_port()?, MPI_MAX_PORT_NAME).map(drop)
}

pub fn close_port(port: String) -> Result<()> {
    Ok(process::engine()?.close_port(&port)?)
}

pub fn comm_accept(port: Lazy<String>, _info: Lazy<Info>, root: i32, comm: &CommObject, new: NewComm) -> Result<()> {
    new.set(Handle::NULL);
    new.give(comm.child_handle(Some(comm.engine_comm()?.accept(root_rank(root)?, || Ok(port.get()?))?))?)
}

pub fn comm_connect(port: Lazy<String>, info: Lazy<Info>, root: i32, comm: &CommObject, new: NewComm) -> Result<()> {
    new.set(Handle::NULL);
    let port = || Ok((port.get()?, info.get()?.get("timeout").map(seconds).transpose()?));
    new.give(comm.child_handle(Some(comm.engine_comm()?.connect(root_rank(root)?, port)?))?)
}

fn seconds(text: &str) -> Result<Duration> {
    match text.trim().parse().map(Duration::try_from_secs_f64) {
        Ok(Ok(time)) => Ok(time),
        _ => fail!(InfoValue, "timeout is {text:?}, but it must be a number of seconds"),
    }
}

pub fn comm_join(socket: Descriptor, new: NewComm) -> Result<()> {
    new.set(Handle::NULL);
    match process::engine()?.join(socket.as_fd())? {
        Some(comm) => new.give(Handle::new(comm.into())?),
        None => Ok(()),
    }
}

pub fn comm_disconnect(comm: InOut<&CommObject>) -> Result<()> {
    comm.check_freeable()?;
    let object = comm.value.share();
    // Libraries free their own duplicates in these callbacks, which would otherwise keep the jobs connected.
    object.delete_attributes()?;
    object.engine_comm()?.disconnect()?;
    comm.free()
}

pub fn publish_name(caller: Caller, service: OsString, _info: Info, port: OsString) -> Result<()> {
    let most = caller.abi.value(MPI_MAX_PORT_NAME) as usize - 1;
    if port.len() > most {
        fail!(Port, "port_name has {} characters, but it may have at most {most}", port.len());
    }
    Ok(process::engine()?.publish(&service, &port)?)
}

pub fn unpublish_name(service: OsString, _info: Info, port: OsString) -> Result<()> {
    Ok(process::engine()?.unpublish(&service, &port)?)
}

pub fn lookup_name(service: OsString, _info: Info, port: TextOut) -> Result<()> {
    port.set_within(process::engine()?.look_up(&service)?.as_encoded_bytes(), MPI_MAX_PORT_NAME).map(drop)
}

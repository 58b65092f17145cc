//! Probes, and receiving the messages that matched probes set aside.

use std::sync::Mutex;

use rankwire_engine::{Message, Source, Status};

use super::report;
use crate::Abi;
use crate::calls::prelude::*;
use crate::objects::{Holds, Object};

type MessageObject = Object<kind::Message>;
type NewMessage = Out<Handle<kind::Message>>;

impl Holds for kind::Message {
    /// `None` for `MPI_MESSAGE_NO_PROC`.
    type Value = Mutex<Option<Message>>;

    fn predefine(abi: &'static Abi) {
        MessageObject::predefine(abi, MPI_MESSAGE_NO_PROC, Mutex::new(None));
    }
}

pub fn probe(from: Source, tag: ReceiveTag, comm: &Arc<Comm>, status: StatusOut) -> Result<()> {
    status.set(&comm.probe(from, tag.0)?);
    Ok(())
}

#[inline(always)]
pub fn iprobe(from: Source, tag: ReceiveTag, comm: &Arc<Comm>, flag: Out<bool>, status: StatusOut) -> Result<()> {
    flag.give(comm.iprobe(from, tag.0)?.inspect(|found| status.set(found)).is_some())
}

pub fn mprobe(from: Source, tag: ReceiveTag, comm: &Arc<Comm>, message: NewMessage, status: StatusOut) -> Result<()> {
    let found = if matches!(from, Source::Null) { None } else { Some(comm.mprobe(from, tag.0)?) };
    give_match(found, message, status)
}

pub fn improbe(
    from: Source,
    tag: ReceiveTag,
    comm: &Arc<Comm>,
    flag: Out<bool>,
    message: NewMessage,
    status: StatusOut,
) -> Result<()> {
    let found = match from {
        Source::Null => Some(None),
        _ => comm.improbe(from, tag.0)?.map(Some),
    };
    flag.set(found.is_some());
    match found {
        Some(found) => give_match(found, message, status),
        None => message.give(Handle::NULL),
    }
}

/// `None` is the match of `MPI_PROC_NULL`.
fn give_match(found: Option<(Message, Status)>, message: NewMessage, status: StatusOut) -> Result<()> {
    status.set(found.as_ref().map_or(&Status::FROM_NOBODY, |(_, status)| status));
    message.give(match found {
        Some((matched, _)) => Handle::new(Mutex::new(Some(matched)))?,
        None => Handle::named(MPI_MESSAGE_NO_PROC),
    })
}

fn take(message: InOut<&MessageObject>) -> Result<Option<Message>> {
    let matched = lock(message.value).take();
    message.free().map(|()| matched)
}

pub fn mrecv(data: Data, message: InOut<&MessageObject>, status: StatusOut) -> Result<()> {
    let buffer = data.buffer()?;
    match take(message)? {
        Some(matched) => report(matched.recv(buffer)?, status)?,
        None => status.set(&Status::FROM_NOBODY),
    }
    Ok(())
}

pub fn imrecv(data: Data, message: InOut<&MessageObject>, request: Out<Request>) -> Result<()> {
    let buffer = data.buffer()?;
    request.give(match take(message)? {
        Some(matched) => matched.irecv(buffer)?,
        None => process::engine()?.self_comm().irecv(buffer, Source::Null, None)?,
    })
}

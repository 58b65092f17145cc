//! Sessions. Starting and ending one involves no other process, and may happen at any time.

use rankwire_engine::{Engine, ThreadLevel};

use super::environment::THREAD_LEVELS;
use super::point_to_point::buffers;
use super::prelude::*;
use crate::objects::errhandler::ErrhandlerObject;
use crate::objects::memory_kinds::MemoryKinds;
use crate::objects::session::{ProcessSet, Session, SessionObject};

const THREAD_LEVEL: &str = "thread_level";

/// Every session gets `MPI_THREAD_MULTIPLE`, for it cannot know which threads use the others.
pub fn session_init(info: Info, handler: &ErrhandlerObject, session: Out<Handle<kind::Session>>) -> Result<()> {
    let levels = THREAD_LEVELS.map(|(level, _)| level.to_string());
    if let Some(level) = info.get(THREAD_LEVEL).filter(|&level| !levels.iter().any(|each| each == level)) {
        fail!(InfoValue, "{THREAD_LEVEL} is {level:?}, but it must be one of {}", levels.join(", "));
    }
    // Whether CUDA is there can be said only once the settings are in force.
    rankwire_device::start(&process::settings()?)?;
    let object = SessionObject::create(Session { memory_kinds: MemoryKinds::of_session(&info), ..Session::default() })?;
    let entered = object.set_errhandler(handler).and_then(|()| process::enter(ThreadLevel::Multiple));
    entered.inspect_err(|_| _ = object.release())?;
    session.give(object.handle())
}

pub fn session_finalize(session: InOut<&SessionObject>) -> Result<()> {
    let space = &session.value.send_buffer;
    if space.is_attached() {
        space.detach(process::engine()?)?;
    }
    session.free()?;
    process::leave(Engine::finish_alone)
}

pub fn session_get_info(session: &SessionObject, info: Out<Handle<kind::Info>>) -> Result<()> {
    let hints = Info::from_iter([(THREAD_LEVEL, &*MPI_THREAD_MULTIPLE.to_string())]);
    info.give(session.memory_kinds.describe(hints).into_handle()?)
}

pub fn session_get_num_psets(_session: &SessionObject, _info: Info, count: Out<usize>) -> Result<()> {
    count.give(ProcessSet::ALL.len())
}

pub fn session_get_nth_pset(
    _session: &SessionObject,
    _info: Info,
    n: usize,
    room: InOut<usize>,
    name: TextOut,
) -> Result<()> {
    let Some((text, _)) = ProcessSet::ALL.get(n) else {
        fail!(Arg, "n is {n}, but the session has {} process sets", ProcessSet::ALL.len());
    };
    name.set_and_measure(text.as_bytes(), room)
}

pub fn session_get_pset_info(_session: &SessionObject, name: String, info: Out<Handle<kind::Info>>) -> Result<()> {
    let size = ProcessSet::named(&name)?.group(process::engine()?).size();
    info.give(Info::from_iter([("mpi_size", &*size.to_string())]).into_handle()?)
}

pub fn group_from_session_pset(session: &SessionObject, name: String, group: Out<Handle<kind::Group>>) -> Result<()> {
    group.give(session.lineage().group_handle(ProcessSet::named(&name)?.group(process::engine()?))?)
}

pub fn session_set_errhandler(session: &SessionObject, handler: &ErrhandlerObject) -> Result<()> {
    session.set_errhandler(handler)
}

pub fn session_get_errhandler(session: &SessionObject, handler: Out<Handle<kind::Errhandler>>) -> Result<()> {
    handler.give(session.get_errhandler())
}

pub fn session_call_errhandler(caller: Caller, session: &SessionObject, code: i32) -> Result<()> {
    session.call_errhandler(caller.abi, code);
    Ok(())
}

pub fn session_attach_buffer(session: &SessionObject, buffer: Address, size: Lazy<usize>) -> Result<()> {
    buffers::attach(&session.send_buffer, buffer, size)
}

pub fn session_detach_buffer(
    caller: Caller,
    session: &SessionObject,
    buffer: Out<Location>,
    size: Out<usize>,
) -> Result<()> {
    buffers::detach(caller, &session.send_buffer, process::engine()?, buffer, size)
}

pub fn session_flush_buffer(session: &SessionObject) -> Result<()> {
    session.send_buffer.flush(process::engine()?);
    Ok(())
}

pub fn session_iflush_buffer(session: &SessionObject, request: Out<Request>) -> Result<()> {
    request.give(buffers::begin_flush(&session.send_buffer, &process::engine()?.self_comm())?)
}

//! Starting and ending, and questions about the process and the library.

use rankwire_engine::ThreadLevel;
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::prelude::*;

pub(super) const THREAD_LEVELS: [(Constant, ThreadLevel); 4] = [
    (MPI_THREAD_SINGLE, ThreadLevel::Single),
    (MPI_THREAD_FUNNELED, ThreadLevel::Funneled),
    (MPI_THREAD_SERIALIZED, ThreadLevel::Serialized),
    (MPI_THREAD_MULTIPLE, ThreadLevel::Multiple),
];

pub fn init(caller: Caller, _argc: Array<i32>, _argv: Texts) -> Result<()> {
    start(caller, ThreadLevel::Single)
}

pub fn init_thread(
    caller: Caller,
    _argc: Array<i32>,
    _argv: Texts,
    required: Choice,
    provided: Out<Constant>,
) -> Result<()> {
    start(caller, required.among(ErrorClass::Arg, &THREAD_LEVELS)?)?;
    query_thread(provided)
}

fn start(caller: Caller, level: ThreadLevel) -> Result<()> {
    let world = process::start(level)?;
    CommObject::predefine(caller.abi, MPI_COMM_WORLD, world.comm.clone().into());
    CommObject::predefine(caller.abi, MPI_COMM_SELF, world.engine.self_comm().into());
    super::processes::spawning::meet_parents(&world.comm)
}

pub fn finalize(caller: Caller) -> Result<()> {
    let world = process::world()?;
    // Libraries clean up in the callbacks of these attributes, while all of MPI still works.
    let comms = [MPI_COMM_SELF, MPI_COMM_WORLD].map(|comm| CommObject::predefined(caller.abi, comm));
    comms.iter().flatten().try_for_each(|comm| comm.share().delete_attributes())?;
    process::finish(world)?;
    comms.iter().flatten().for_each(|comm| comm.retire());
    Ok(())
}

pub fn abort(_comm: Lazy<&CommObject>, code: i32) -> Result<()> {
    crate::abort::abort(code, &format!("MPI_Abort: the program ended the job with code {code}"))
}

pub fn initialized(flag: Out<bool>) -> Result<()> {
    flag.give(process::is_initialized())
}

pub fn finalized(flag: Out<bool>) -> Result<()> {
    flag.give(process::is_finalized())
}

pub fn query_thread(provided: Out<Constant>) -> Result<()> {
    let level = process::world()?.level;
    provided.give(THREAD_LEVELS.iter().find(|&&(_, each)| each == level).map_or(MPI_THREAD_SINGLE, |&(name, _)| name))
}

pub fn is_thread_main(flag: Out<bool>) -> Result<()> {
    flag.give(process::world()?.main_thread == std::thread::current().id())
}

pub fn get_version(version: Out<Constant>, subversion: Out<Constant>) -> Result<()> {
    version.set(MPI_VERSION);
    subversion.give(MPI_SUBVERSION)
}

pub fn get_library_version(caller: Caller, version: TextOut, length: Out<usize>) -> Result<()> {
    let abi = if caller.abi.is_standard() { "standard" } else { "MPICH" };
    let text = format!("Rankwire {} (MPI 5.0, {abi} ABI)", env!("CARGO_PKG_VERSION"));
    length.give(version.set_within(text, MPI_MAX_LIBRARY_VERSION_STRING)?)
}

pub fn get_processor_name(name: TextOut, length: Out<usize>) -> Result<()> {
    length.give(name.set_within(rankwire_bootstrap::host::name(), MPI_MAX_PROCESSOR_NAME)?)
}

/// The kinds of resource that `MPI_Comm_split_type` can split by, and whether this process is confined to one of each.
pub fn get_hw_resource_info(info: Out<Handle<kind::Info>>) -> Result<()> {
    info.give(Info::from_iter([("mpi_shared_memory", "true")]).into_handle()?)
}

/// Seconds on a clock that all ranks of a host share.
pub fn wtime() -> f64 {
    seconds(clock_gettime(ClockId::Monotonic))
}

/// That clock's resolution.
pub fn wtick() -> f64 {
    seconds(clock_getres(ClockId::Monotonic))
}

fn seconds(time: Timespec) -> f64 {
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// Only a profiling library has a use for this.
pub fn pcontrol(_level: i32) -> Result<()> {
    Ok(())
}

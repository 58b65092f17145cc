//! Starting a job, and meeting the one that started this.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::sync::{OnceLock, Weak};

use rankwire_engine::Command;

use super::root_rank;
use crate::calls::prelude::*;
use crate::codes;

/// It goes when the program frees or disconnects it.
static PARENT: OnceLock<Weak<CommObject>> = OnceLock::new();

/// The last step of `MPI_Init`.
pub(crate) fn meet_parents(world: &Comm) -> Result<()> {
    if let Some(comm) = world.meet_parents()? {
        let parent = CommObject::create(comm.into())?;
        parent.set_name(b"MPI_COMM_PARENT");
        PARENT.get_or_init(|| Arc::downgrade(&parent));
    }
    Ok(())
}

pub fn comm_get_parent(parent: NewComm) -> Result<()> {
    process::engine()?;
    parent.give(PARENT.get().and_then(Weak::upgrade).map_or(Handle::NULL, |parent| parent.handle()))
}

pub fn comm_spawn(
    caller: Caller,
    command: Lazy<Option<Vec<u8>>>,
    arguments: Texts,
    ranks: Lazy<u32>,
    info: Lazy<Info>,
    root: i32,
    comm: &CommObject,
    new: NewComm,
    codes: ArrayOut<i32>,
) -> Result<()> {
    let commands = || Ok(vec![describe(command.get()?, arguments.list(), ranks.get()?, &info.get()?)?]);
    spawn(caller, commands, root, comm, new, &codes)
}

pub fn comm_spawn_multiple(
    caller: Caller,
    count: Lazy<usize>,
    commands: Texts,
    arguments: Texts,
    ranks: Array<u32>,
    infos: Array<Info>,
    root: i32,
    comm: &CommObject,
    new: NewComm,
    codes: ArrayOut<i32>,
) -> Result<()> {
    let commands = || {
        let count = count.get()?;
        let (ranks, infos) = (ranks.read(count)?, infos.read(count)?);
        let command = |at| describe(commands.get(at), arguments.list_at(at, count), ranks[at], &infos[at]);
        (0..count).map(command).collect()
    };
    spawn(caller, commands, root, comm, new, &codes)
}

fn describe(
    program: Option<Vec<u8>>,
    arguments: impl IntoIterator<Item = Vec<u8>>,
    ranks: u32,
    info: &Info,
) -> Result<Command> {
    let Some(program) = program else { fail!(Arg, "a command is missing, but each must name a program") };
    let hint = |(key, value): (&[u8], &[u8])| (String::from_utf8_lossy(key).into(), OsString::from_vec(value.into()));
    Ok(Command {
        words: [program].into_iter().chain(arguments).map(OsString::from_vec).collect(),
        ranks,
        hints: info.entries().map(hint).collect(),
    })
}

fn spawn(
    caller: Caller,
    commands: impl FnOnce() -> Result<Vec<Command>>,
    root: i32,
    comm: &CommObject,
    new: NewComm,
    codes: &ArrayOut<i32>,
) -> Result<()> {
    new.set(Handle::NULL);
    let spawned = comm.engine_comm()?.spawn_job(root_rank(root)?, || Ok(commands()?));
    if !codes.is(MPI_ERRCODES_IGNORE) {
        let reason = spawned.comm.as_ref().map_or_else(ToString::to_string, |_| "the info key soft left it out".into());
        let not_started =
            codes::issue(caller.abi, ErrorClass::Spawn, &format!("the process was not started: {reason}"));
        let of_command =
            |&[wanted, running]: &[u32; 2]| (0..wanted).map(move |at| if at < running { 0 } else { not_started });
        codes.write(spawned.counts.iter().flat_map(of_command).collect::<Vec<_>>())?;
    }
    new.give(comm.child_handle(Some(spawned.comm?))?)
}

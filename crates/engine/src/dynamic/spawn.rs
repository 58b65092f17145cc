//! Starting jobs. The root opens a port and hands its name to the launcher, and the new job connects there.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use rankwire_bootstrap::control::Program;

use super::port::{self, Port};
use super::soft;
use crate::collective::Barrier;
use crate::{Comm, Engine, Error, ErrorClass, Result, fail};

/// One program of a job to spawn.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The program, and then its arguments.
    pub words: Vec<OsString>,
    /// How many processes are wanted.
    pub ranks: u32,
    /// The keys and values of its info object. `docs/dynamic-processes.md` lists those that count.
    pub hints: Vec<(String, OsString)>,
}

/// What came of a spawn.
pub struct Spawned {
    /// The intercommunicator to the new job.
    pub comm: Result<Arc<Comm>>,
    /// For each command: how many processes were wanted, and how many of them run.
    pub counts: Vec<[u32; 2]>,
}

impl Comm {
    /// `MPI_Comm_spawn_multiple`. Only the root is asked for the commands.
    pub fn spawn_job(&self, root: u32, commands: impl FnOnce() -> Result<Vec<Command>>) -> Spawned {
        if let Err(error) = self.is_root(root) {
            return Spawned { comm: Err(error), counts: Vec::new() };
        }
        let mut counts = Vec::new();
        let comm = self.meet(root, || {
            let commands = commands()?;
            counts = commands.iter().map(|command| [command.ranks, 0]).collect();
            let programs = commands.into_iter().zip(0..).map(|(command, number)| command.into_program(number));
            let programs = programs.collect::<Result<Vec<_>>>()?;
            let ranks: Vec<_> = programs.iter().map(|program| program.ranks).collect();
            let bridge = self.engine().launch(programs)?;
            counts.iter_mut().zip(ranks).for_each(|([_, running], ranks)| *running = ranks);
            Ok(bridge)
        });
        match self.share(root, counts) {
            Ok(counts) => Spawned { comm, counts },
            Err(error) => Spawned { comm: Err(error), counts: Vec::new() },
        }
    }

    /// On the world of a job that was spawned: the intercommunicator to its parents, who wait for this call.
    pub fn meet_parents(&self) -> Result<Option<Arc<Self>>> {
        let Some(port) = self.engine().job().and_then(|job| job.parent_port()) else { return Ok(None) };
        // Until all have come this far, a failure is an error of the parents' call, and does not end their job.
        self.run(Barrier)?;
        self.meet(0, || self.engine().await_invitation(&port::call(port)?, None)).map(Some)
    }
}

impl Engine {
    /// Gives the bridge to the new job's rank 0.
    fn launch(self: &Arc<Self>, mut programs: Vec<Program>) -> Result<Arc<Comm>> {
        programs.retain(|program| program.ranks > 0);
        let Some(job) = self.job().filter(|_| !programs.is_empty()) else {
            fail!(Spawn, "no process is asked for, but a job needs at least one");
        };
        // If there can be no way to the new job, it is better not started.
        self.open_unix()?;
        let Port { name, listener } = Port::open()?;
        let launcher = job.spawn(programs, name).map_err(|cause| Error::new(ErrorClass::Spawn, cause.to_string()))?;
        self.invite(&listener, Some(&launcher))
    }
}

impl Command {
    fn into_program(self, app_number: u32) -> Result<Program> {
        let mut program = Program { ranks: self.ranks, app_number, command: self.words, ..Program::default() };
        for (key, value) in self.hints {
            let text = value.to_string_lossy();
            match key.as_str() {
                "wdir" => program.directory = Some(value),
                "path" => program.search_path = Some(value),
                "host" => program.hosts = Some(text.into_owned()),
                "soft" => program.ranks = soft::choose(&text, self.ranks)?,
                "env" => program.variables = lines(value.as_bytes()).map(assignment).collect::<Result<_>>()?,
                "appnum" => match text.trim().parse::<i32>().map(u32::try_from) {
                    Ok(Ok(number)) => program.app_number = number,
                    _ => fail!(InfoValue, "appnum is \"{text}\", but it must be a whole number, 0 or more"),
                },
                _ => {}
            }
        }
        Ok(program)
    }
}

/// Those that are not empty, without their endings.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.filter(|line| !line.is_empty())
}

fn assignment(line: &[u8]) -> Result<(OsString, OsString)> {
    let Some(sign @ 1..) = line.iter().position(|&byte| byte == b'=') else {
        fail!(InfoValue, "env has the line \"{}\", but each must be NAME=VALUE", String::from_utf8_lossy(line));
    };
    Ok((OsStr::from_bytes(&line[..sign]).into(), OsStr::from_bytes(&line[sign + 1..]).into()))
}

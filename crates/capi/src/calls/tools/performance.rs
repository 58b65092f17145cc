//! Performance variables: the engine's counters.
//!
//! The engine never stops or resets a counter. A handle of a total is a stopwatch on it, so that sessions do not
//! disturb each other. A handle of a level only reads it.

use rankwire_engine::{Counter, CounterKind};

use super::{Handles, NULL, Room, Tool, Wanted, error, load, store, tell, tell_text};
use crate::calls::prelude::*;

pub(super) struct Session(Handles<Meter>);

/// What a handle stands for.
struct Meter {
    counter: Counter,
    /// What it had counted when it was last started, stopped or written.
    banked: u64,
    /// The counter's value at that time, while it runs.
    running_since: Option<u64>,
}

impl Meter {
    /// A level starts at zero and runs for ever, so that it reads as the counter does.
    fn new(counter: Counter) -> Self {
        Self { counter, banked: 0, running_since: is_level(counter).then_some(0) }
    }

    fn now(&self) -> u64 {
        process::started_engine().map_or(0, |engine| engine.counter(self.counter))
    }

    fn value_at(&self, now: u64) -> u64 {
        self.banked.wrapping_add(self.running_since.map_or(0, |since| now - since))
    }

    fn set_running(&mut self, running: bool) {
        let now = self.now();
        (self.banked, self.running_since) = (self.value_at(now), running.then_some(now));
    }

    /// Gives it a new value and tells the old one, with nothing lost between the two.
    fn replace(&mut self, value: u64) -> u64 {
        let now = self.now();
        let old = self.value_at(now);
        (self.banked, self.running_since) = (value, self.running_since.and(Some(now)));
        old
    }
}

fn is_level(counter: Counter) -> bool {
    counter.kind == CounterKind::Level
}

/// The standard keeps "counter" for events, and calls a sum of sizes an aggregate.
fn class(counter: Counter) -> Constant {
    match counter.kind {
        CounterKind::Level => MPI_T_PVAR_CLASS_LEVEL,
        CounterKind::Total if counter.name.contains("bytes") => MPI_T_PVAR_CLASS_AGGREGATE,
        CounterKind::Total => MPI_T_PVAR_CLASS_COUNTER,
    }
}

impl Tool {
    fn meters(&mut self, session: Word) -> Result<&mut Handles<Meter>> {
        let meters = self.state.sessions.get(session).map(|session| &mut session.0);
        meters.ok_or_else(|| error(self.abi, MPI_T_ERR_INVALID_SESSION))
    }

    fn meter(&mut self, session: Word, handle: Word) -> Result<&mut Meter> {
        let abi = self.abi;
        self.meters(session)?.get(handle).ok_or_else(|| error(abi, MPI_T_ERR_INVALID_HANDLE))
    }

    /// The meter of a total. A level gets the `refusal`.
    fn total(&mut self, session: Word, handle: Word, refusal: Constant) -> Result<&mut Meter> {
        let abi = self.abi;
        Some(self.meter(session, handle)?).filter(|meter| !is_level(meter.counter)).ok_or_else(|| error(abi, refusal))
    }

    /// Acts on one total, or for `MPI_T_PVAR_ALL_HANDLES` on all of the session's.
    fn each_total(&mut self, session: Word, handle: Word, refusal: Constant, act: fn(&mut Meter)) -> Result<()> {
        if handle.0 == self.abi.value(MPI_T_PVAR_ALL_HANDLES) {
            self.meters(session)?.all().filter(|meter| !is_level(meter.counter)).for_each(act);
            return Ok(());
        }
        self.total(session, handle, refusal).map(act)
    }
}

pub fn t_pvar_get_num(_tool: Tool, count: Out<usize>) -> Result<()> {
    count.give(Counter::ALL.len())
}

pub fn t_pvar_get_index(tool: Tool, name: String, of_class: Choice, index: Out<usize>) -> Result<()> {
    index.give(tool.index_of(Counter::ALL, |&counter| counter.name == name && of_class.is(class(counter)))?)
}

pub fn t_pvar_get_info(
    tool: Tool,
    index: i32,
    name: TextOut,
    name_room: Room,
    verbosity: Wanted<Constant>,
    its_class: Wanted<Constant>,
    datatype: Wanted<Handle<kind::Datatype>>,
    enumeration: Wanted<Word>,
    help: TextOut,
    help_room: Room,
    bind: Wanted<Constant>,
    read_only: Wanted<bool>,
    continuous: Wanted<bool>,
    atomic: Wanted<bool>,
) -> Result<()> {
    let counter = *tool.at(Counter::ALL, index)?;
    tell(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    tell(its_class, class(counter));
    tell(datatype, Handle::named(MPI_UNSIGNED_LONG_LONG));
    tell(enumeration, NULL);
    tell(bind, MPI_T_BIND_NO_OBJECT);
    tell(read_only, is_level(counter));
    tell(continuous, is_level(counter));
    tell(atomic, !is_level(counter));
    tell_text(name, name_room, counter.name)?;
    tell_text(help, help_room, counter.help)
}

pub fn t_pvar_session_create(mut tool: Tool, session: Out<Word>) -> Result<()> {
    session.give(tool.state.sessions.add(Session(Handles::new())))
}

pub fn t_pvar_session_free(mut tool: Tool, session: InOut<Word>) -> Result<()> {
    tool.state.sessions.free(session).ok_or_else(|| tool.error(MPI_T_ERR_INVALID_SESSION))
}

pub fn t_pvar_handle_alloc(
    mut tool: Tool,
    session: Word,
    index: i32,
    _object: Address,
    handle: Out<Word>,
    count: Out<usize>,
) -> Result<()> {
    let meter = Meter::new(*tool.at(Counter::ALL, index)?);
    handle.set(tool.meters(session)?.add(meter));
    count.give(1)
}

pub fn t_pvar_handle_free(mut tool: Tool, session: Word, handle: InOut<Word>) -> Result<()> {
    tool.meters(session)?.free(handle).ok_or_else(|| tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_pvar_start(mut tool: Tool, session: Word, handle: Word) -> Result<()> {
    tool.each_total(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP, |meter| meter.set_running(true))
}

pub fn t_pvar_stop(mut tool: Tool, session: Word, handle: Word) -> Result<()> {
    tool.each_total(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP, |meter| meter.set_running(false))
}

pub fn t_pvar_reset(mut tool: Tool, session: Word, handle: Word) -> Result<()> {
    tool.each_total(session, handle, MPI_T_ERR_PVAR_NO_WRITE, |meter| _ = meter.replace(0))
}

pub fn t_pvar_read(mut tool: Tool, session: Word, handle: Word, buffer: Address) -> Result<()> {
    let meter = tool.meter(session, handle)?;
    store(buffer, &meter.value_at(meter.now()).to_ne_bytes())
}

pub fn t_pvar_readreset(mut tool: Tool, session: Word, handle: Word, buffer: Address) -> Result<()> {
    store(buffer, &tool.total(session, handle, MPI_T_ERR_PVAR_NO_WRITE)?.replace(0).to_ne_bytes())
}

pub fn t_pvar_write(mut tool: Tool, session: Word, handle: Word, buffer: Address) -> Result<()> {
    tool.total(session, handle, MPI_T_ERR_PVAR_NO_WRITE)?.replace(u64::from_ne_bytes(load(buffer, 0)?));
    Ok(())
}

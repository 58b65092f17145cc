//! The life of a job: start the ranks, wait for events, and end it cleanly however it goes.

use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rankwire_bootstrap::control::Listener;
use rankwire_bootstrap::host;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal};

use super::failure::{Failure, Fault};
use super::input::Keyboard;
use super::options::Options;
use super::os::signals::Signals;
use super::output::Output;
use super::placement;
use super::processes::{Input, Processes, Streams};
use super::program::Program;
use super::roster::Roster;
use crate::error::{Context, Result};
use crate::installation::Installation;

/// How long ranks have between `SIGTERM` and `SIGKILL` after another has failed.
const KILL_DELAY: Duration = Duration::from_millis(250);
/// How long output may still come after the last rank has ended, from a `tee` that a script started, say.
const LINGER: Duration = Duration::from_secs(1);

pub fn run(options: &Options) -> Result<ExitCode> {
    let socket = format!("rankwire-{:016x}", host::random_id().context("cannot name the job")?);
    let installation = Installation::locate()?;
    let programs = options.apps.iter().map(|app| Program::prepare(app, options, &socket, &installation));
    let programs = programs.collect::<Result<Vec<_>>>()?;

    let mut job = Supervisor::new(options, &programs, &socket)?;
    if let Err(error) = job.start_ranks(options, &programs) {
        job.fail(Failure::Launcher(error));
    }
    while job.processes.any_running() {
        job.step(None)?;
    }
    job.finish()
}

struct Supervisor {
    signals: Signals,
    processes: Processes,
    roster: Roster,
    output: Output,
    keyboard: Option<Keyboard>,
    grace_period: Duration,
    time_limit: Option<(Instant, Duration)>,
    failure: Option<Failure>,
    stage: Stage,
    /// Somebody wants the launcher gone, so it does not wait for a reader of its output.
    hurried: bool,
}

/// How far the ending of the job has got. Each stage holds the time at which the next begins.
#[derive(Clone, Copy)]
enum Stage {
    Running,
    /// A rank has failed after MPI_Finalize. The others do not depend on it, and may be writing their results.
    Finishing(Option<Instant>),
    Signalled(Option<Instant>),
    Killed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Readable(usize),
    Writable,
    Keyboard,
    Newcomer,
    Message(u32),
    Signal,
}

impl Supervisor {
    fn new(options: &Options, programs: &[Program], socket: &str) -> Result<Self> {
        let signals = Signals::watch().context("cannot watch for signals")?;
        let processes = Processes::new(options.size())?;
        let listener = Listener::bind(socket).context("cannot listen for the ranks")?;
        Ok(Self {
            signals,
            processes,
            roster: Roster::new(listener, programs, options.universe_size),
            output: Output::new(options.label, options.size()).context("cannot use the standard streams")?,
            keyboard: None,
            grace_period: programs[0].settings.grace_period,
            time_limit: options.timeout.and_then(|limit| Some((after(limit)?, limit))),
            failure: None,
            stage: Stage::Running,
            hurried: false,
        })
    }

    fn start_ranks(&mut self, options: &Options, programs: &[Program]) -> Result<()> {
        let places = placement::place(options.binding, options.size());
        let each_rank = programs.iter().flat_map(|program| (0..program.ranks).map(move |_| program));
        for (rank, program) in (0..).zip(each_rank) {
            let cpus = places.get(rank as usize).map(Vec::as_slice);
            if options.report_bindings {
                self.output.say(match cpus {
                    Some(cpus) => format!("rank {rank} is bound to CPUs {cpus:?}"),
                    None => format!("rank {rank} is not bound"),
                });
            }
            let streams = self.streams_of(rank).context(format_args!("cannot start rank {rank}"))?;
            self.processes.start(rank, program, &streams, cpus, &self.signals)?;
        }
        Ok(())
    }

    fn streams_of(&mut self, rank: u32) -> std::io::Result<Streams> {
        let input = match rank {
            0 if rustix::termios::isatty(rustix::stdio::stdin()) => {
                let (keyboard, rank_end) = Keyboard::new()?;
                self.keyboard = Some(keyboard);
                Input::From(rank_end)
            }
            0 => Input::Shared,
            _ => Input::Nothing,
        };
        let (output, errors) = self.output.connect(rank)?;
        Ok(Streams { input, output, errors })
    }

    /// After the last rank: gathers the remaining output, removes what the ranks left running, and reports.
    fn finish(mut self) -> Result<ExitCode> {
        self.keyboard = None;
        let until = Instant::now() + LINGER;
        while self.failure.is_none() && self.output.any_open() && Instant::now() < until {
            self.step(Some(until))?;
        }
        self.kill();
        self.output.close_all();
        self.write_output();
        if self.failure.is_none() {
            self.drain_output()?;
        }
        let Some(error) = self.failure.as_ref().map(Failure::to_error) else { return Ok(ExitCode::SUCCESS) };
        self.output.say(&error);
        self.drain_output()?;
        if let Some(Failure::Interrupted(Signal::INT)) = self.failure {
            // A shell stops its script only if the command died of the interrupt.
            self.signals.suffer(Signal::INT);
        }
        Ok(error.status().into())
    }

    fn drain_output(&mut self) -> Result<()> {
        let mut until = None;
        while self.output.backlogged().next().is_some() && until.is_none_or(|until| Instant::now() < until) {
            until = until.or_else(|| self.hurried.then(|| Instant::now() + KILL_DELAY));
            self.step(until)?;
        }
        Ok(())
    }

    /// Sleeps until something happens or is due, and deals with it.
    fn step(&mut self, until: Option<Instant>) -> Result<()> {
        for event in self.wait(until).context("cannot wait for the ranks")? {
            let outcome = match event {
                Event::Readable(source) => {
                    self.output.read(source);
                    Ok(())
                }
                Event::Writable => Ok(()),
                Event::Keyboard => {
                    self.keyboard = self.keyboard.take().and_then(Keyboard::advance);
                    Ok(())
                }
                Event::Newcomer => self.roster.admit(&mut self.processes),
                Event::Message(rank) => self.roster.hear(rank),
                Event::Signal => {
                    self.take_signals();
                    Ok(())
                }
            };
            outcome.unwrap_or_else(|failure| self.fail(failure));
        }
        self.do_what_is_due(Instant::now());
        self.write_output();
        Ok(())
    }

    /// The set is built afresh each time, which costs little and makes back-pressure a matter of leaving things out.
    fn wait(&self, until: Option<Instant>) -> rustix::io::Result<Vec<Event>> {
        let (mut events, mut fds) = (Vec::new(), Vec::new());
        let mut watch = |event, fd, flags| {
            events.push(event);
            fds.push(PollFd::from_borrowed_fd(fd, flags));
        };
        watch(Event::Signal, self.signals.as_fd(), PollFlags::IN);
        self.roster.entrances().for_each(|fd| watch(Event::Newcomer, fd, PollFlags::IN));
        self.roster.channels().for_each(|(rank, fd)| watch(Event::Message(rank), fd, PollFlags::IN));
        self.output.readable().for_each(|(source, fd)| watch(Event::Readable(source), fd, PollFlags::IN));
        self.output.backlogged().for_each(|fd| watch(Event::Writable, fd, PollFlags::OUT));
        self.keyboard.iter().filter_map(Keyboard::interest).for_each(|(fd, flags)| watch(Event::Keyboard, fd, flags));

        let deadline = self.deadlines().into_iter().chain([until]).flatten().min();
        let timeout = deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
        retry_on_intr(|| poll(&mut fds, timeout.as_ref()))?;

        let mut ready = fds.iter().map(|fd| !fd.revents().is_empty());
        events.retain(|_| ready.next() == Some(true));
        events.dedup();
        Ok(events)
    }

    fn deadlines(&self) -> [Option<Instant>; 5] {
        let next_stage = match self.stage {
            Stage::Finishing(at) | Stage::Signalled(at) => at,
            Stage::Running | Stage::Killed => None,
        };
        let keyboard = self.keyboard.as_ref().and_then(Keyboard::deadline);
        [next_stage, self.time_limit.map(|(at, _)| at), self.roster.deadline(), self.output.deadline(), keyboard]
    }

    fn do_what_is_due(&mut self, now: Instant) {
        match self.stage {
            Stage::Finishing(Some(at)) if at <= now => self.stop_ranks(Signal::TERM, KILL_DELAY),
            Stage::Signalled(Some(at)) if at <= now => self.kill(),
            _ => {}
        }
        if let Some((_, limit)) = self.time_limit.take_if(|(at, _)| *at <= now) {
            self.hurried = true;
            self.fail(Failure::TimeLimit(limit));
        }
        self.roster.check_wrappers(now).unwrap_or_else(|failure| self.fail(failure));
        self.output.show_prompts(now);
        if let Some(keyboard) = &mut self.keyboard {
            keyboard.resume_if_due(now);
        }
    }

    fn write_output(&mut self) {
        self.output.write().unwrap_or_else(|error| self.fail(Failure::Launcher(error)));
    }

    fn take_signals(&mut self) {
        while let Some((signal, sender)) = self.signals.take() {
            match signal {
                Signal::CHILD => self.reap(sender),
                Signal::USR1 | Signal::USR2 | Signal::CONT => self.processes.signal(signal),
                Signal::TSTP => {
                    self.processes.signal(signal);
                    self.signals.suffer(signal);
                    // The kernel does not stop a launcher that has no shell to continue it.
                    self.processes.signal(Signal::CONT);
                }
                _ if self.hurried => self.kill(),
                _ => {
                    self.hurried = true;
                    self.fail(Failure::Interrupted(signal));
                }
            }
        }
    }

    fn reap(&mut self, mut first: Option<Pid>) {
        while let Some((rank, status)) = self.processes.reap(first.take()) {
            self.roster.depart(rank, status).unwrap_or_else(|failure| self.fail(failure));
        }
    }

    /// Starts to end the job. Only the first failure is reported, since the rest mostly follow from it.
    fn fail(&mut self, failure: Failure) {
        let stage = self.stage;
        match (stage, &failure) {
            (Stage::Signalled(_) | Stage::Killed, _) => {}
            (_, Failure::Rank(rank, Fault::Exited(_) | Fault::Killed(_))) if self.roster.has_finalized(*rank) => {
                if matches!(stage, Stage::Running) {
                    self.stage = Stage::Finishing(after(self.grace_period));
                }
            }
            (_, Failure::Interrupted(signal)) => self.stop_ranks(*signal, self.grace_period),
            (_, Failure::TimeLimit(_)) => self.stop_ranks(Signal::TERM, self.grace_period),
            (_, Failure::Rank(..) | Failure::Launcher(_)) => self.stop_ranks(Signal::TERM, KILL_DELAY),
        }
        let is_first = match (&self.failure, &failure) {
            (None, _) => true,
            // A rank can notice that a peer is dying, and abort, before the kernel has told us.
            (Some(Failure::Rank(_, Fault::Aborted(_))), Failure::Rank(_, Fault::Killed(signal))) => {
                *signal != libc::SIGTERM && !matches!(stage, Stage::Killed)
            }
            (Some(_), _) => false,
        };
        if is_first {
            self.failure = Some(failure);
        }
    }

    fn stop_ranks(&mut self, signal: Signal, patience: Duration) {
        self.processes.signal(signal);
        self.stage = Stage::Signalled(after(patience));
    }

    fn kill(&mut self) {
        self.processes.kill_all();
        self.stage = Stage::Killed;
    }
}

/// `None` stands for a time too far off to count.
fn after(delay: Duration) -> Option<Instant> {
    Instant::now().checked_add(delay)
}

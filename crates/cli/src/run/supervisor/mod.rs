//! The launcher's event loop: waits for events, and leaves nothing behind however they go.

mod relay;
mod starting;
mod watching;

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rankwire_bootstrap::control::Facts;
use rankwire_bootstrap::{Settings, host};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Rlimit, Signal};

pub use self::relay::serve;
use super::failure::Failure;
use super::job::{Job, KILL_DELAY, LINGER, after};
use super::keyboard::Keyboard;
use super::options::Options;
use super::orders::Patron;
use super::os::signals::Signals;
use super::output::Output;
use super::processes;
use super::tree::{self, Tree};
use super::watch::Watch;
use crate::error::{Context, Error, Result};

/// The number of the job that the command line describes. Spawned jobs count on from it.
const FIRST: u32 = 1;

pub fn run(options: &Options) -> Result<ExitCode> {
    let cores = host::cores();
    let facts = Facts {
        // Ranks may outnumber the cores, so there is always room to spawn one more.
        universe_size: options.universe_size.unwrap_or(cores.max(options.size().saturating_add(1))),
        host_cores: cores,
        lineage: host::random_id().context("cannot name the job")?,
        ..Facts::default()
    };
    let mut supervisor = Supervisor::new(options, own_output(options)?)?;
    supervisor.start(FIRST, options, identify(facts, options)?, None)?;
    supervisor.see_through()
}

/// Is the launcher of the jobs that a program with no launcher spawns.
pub fn assist() -> Result<ExitCode> {
    let patron = Patron::on_standard_input()?;
    let options = Options::default();
    let watch = Watch::new(&Settings { timeline: String::new(), ..Settings::from_env()? }, 0)?;
    Supervisor { patron: Some(patron), watch, ..Supervisor::new(&options, own_output(&options)?)? }.see_through()
}

fn own_output(options: &Options) -> Result<Output> {
    Output::new(options.label, options.size()).context("cannot use the standard streams")
}

/// Adds what makes a new job itself.
fn identify(facts: Facts, options: &Options) -> Result<Facts> {
    let random = || host::random_id().context("cannot name the job");
    Ok(Facts { id: random()?, secret: (random()?, random()?), hosts: options.layout.map.clone(), ..facts })
}

struct Supervisor {
    signals: Signals,
    jobs: BTreeMap<u32, Job>,
    latest_job: u32,
    /// Stands in for the first job, until it finalizes or ends.
    patron: Option<Patron>,
    /// The other hosts of the first job.
    tree: Tree,
    /// It stays idle in an agent.
    watch: Watch,
    output: Output,
    keyboard: Option<Keyboard>,
    time_limit: Option<(Instant, Duration)>,
    /// The limit that the launcher started with, if it has raised its own.
    open_files: Option<Rlimit>,
    /// What is to be reported last: the failure of the first job, or of the launcher as a whole.
    failure: Option<Failure>,
    /// The status of the first spawned job whose failure was reported.
    spawned_status: Option<u8>,
    /// The first job to end because another had. It is reported only if that other is not.
    consequence: Option<Error>,
    /// Somebody wants the launcher gone, so it does not wait for a reader of its output.
    hurried: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Readable(usize),
    Writable,
    Keyboard,
    Newcomer { job: u32 },
    Message { job: u32, rank: u32 },
    Patron,
    Visitor,
    Tree(tree::Event),
    Signal,
}

impl Supervisor {
    fn new(options: &Options, output: Output) -> Result<Self> {
        Ok(Self {
            signals: Signals::watch().context("cannot watch for signals")?,
            jobs: BTreeMap::new(),
            latest_job: FIRST,
            patron: None,
            tree: Tree::default(),
            watch: Watch::default(),
            output,
            keyboard: None,
            time_limit: options.timeout.and_then(|limit| Some((after(limit)?, limit))),
            open_files: None,
            failure: None,
            spawned_status: None,
            consequence: None,
            hurried: false,
        })
    }

    fn running(&self) -> u32 {
        self.jobs.values().map(|job| job.processes.running()).sum()
    }

    /// Whether any rank is left, here or on the hosts below.
    fn has_ranks(&self) -> bool {
        self.running() > 0 || self.tree.has_ranks()
    }

    fn see_through(mut self) -> Result<ExitCode> {
        while self.has_ranks() || self.patron.is_some() || self.tree.is_needed() {
            self.step(None)?;
        }
        self.finish()
    }

    /// After the last rank: gathers the remaining output, removes what the ranks left running, and reports.
    fn finish(mut self) -> Result<ExitCode> {
        self.keyboard = None;
        self.tree.dismiss();
        let until = Instant::now() + LINGER;
        let is_well = |this: &Self| this.failure.is_none() && this.consequence.is_none();
        while is_well(&self) && (self.output.any_open() || self.tree.has_children()) && Instant::now() < until {
            self.step(Some(until))?;
        }
        self.kill();
        self.step_while(LINGER, |this| this.tree.has_children())?;
        self.output.close_all();
        self.show_profile();
        self.write_output();
        if self.failure.is_none() {
            self.drain_output()?;
        }
        let consequence = self.consequence.take().filter(|_| self.spawned_status.is_none());
        if self.tree.parent.is_some() {
            return self.take_leave(consequence);
        }
        let Some(error) = self.failure.as_ref().map(|failure| failure.to_error(None)).or(consequence) else {
            return Ok(self.spawned_status.unwrap_or(0).into());
        };
        self.output.say(&error);
        self.drain_output()?;
        if let Some(Failure::Interrupted(Signal::INT)) = self.failure {
            // A shell stops its script only if the command died of the interrupt.
            self.signals.suffer(Signal::INT);
        }
        Ok(error.status().into())
    }

    fn drain_output(&mut self) -> Result<()> {
        let has_unsent = |this: &Self| this.tree.parent.as_ref().is_some_and(|parent| parent.link.has_unsent());
        self.step_while(KILL_DELAY, |this| this.output.has_backlog() || has_unsent(this))
    }

    /// Goes on for as long as `is_busy`, but once hurried only for `patience`.
    fn step_while(&mut self, patience: Duration, is_busy: impl Fn(&Self) -> bool) -> Result<()> {
        let mut until = None;
        while is_busy(self) && until.is_none_or(|until| Instant::now() < until) {
            until = until.or_else(|| self.hurried.then(|| Instant::now() + patience));
            self.step(until)?;
        }
        Ok(())
    }

    /// Sleeps until something happens or is due, and deals with it.
    fn step(&mut self, until: Option<Instant>) -> Result<()> {
        self.relay();
        for event in self.wait(until).context("cannot wait for the ranks")? {
            match event {
                Event::Readable(source) => _ = self.output.read(source),
                Event::Writable => {}
                Event::Keyboard => self.keyboard = self.keyboard.take().and_then(Keyboard::advance),
                Event::Newcomer { job } => self.jobs.get_mut(&job).map_or((), Job::admit),
                Event::Message { job, rank } => self.jobs.get_mut(&job).map_or((), |job| job.hear(rank)),
                Event::Patron => self.hear_patron(),
                Event::Visitor => self.watch.admit(),
                Event::Tree(event) => self.advance_tree(event)?,
                Event::Signal => self.take_signals(),
            }
        }
        let errands: Vec<_> = self.jobs.values_mut().flat_map(Job::take_errands).collect();
        errands.into_iter().for_each(|errand| self.spawn(errand));
        let losses = self.tree.beat_if_due(Instant::now(), &mut self.output)?;
        self.act_on(losses);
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
        for (&job, Job { roster, .. }) in &self.jobs {
            roster.entrances().for_each(|fd| watch(Event::Newcomer { job }, fd, PollFlags::IN));
            roster.channels().for_each(|(rank, fd)| watch(Event::Message { job, rank }, fd, PollFlags::IN));
        }
        self.patron.iter().for_each(|patron| watch(Event::Patron, patron.as_fd(), PollFlags::IN));
        self.watch.door().into_iter().for_each(|fd| watch(Event::Visitor, fd, PollFlags::IN));
        self.tree.interests().for_each(|(event, fd, flags)| watch(Event::Tree(event), fd, flags));
        self.output.readable().for_each(|(source, fd)| watch(Event::Readable(source), fd, PollFlags::IN));
        self.output.backlogged().for_each(|fd| watch(Event::Writable, fd, PollFlags::OUT));
        self.keyboard.iter().filter_map(Keyboard::interest).for_each(|(fd, flags)| watch(Event::Keyboard, fd, flags));

        let deadline = self.deadlines().chain([until]).flatten().min();
        let timeout = deadline.and_then(|at| Timespec::try_from(at.saturating_duration_since(Instant::now())).ok());
        retry_on_intr(|| poll(&mut fds, timeout.as_ref()))?;

        let mut ready = fds.iter().map(|fd| !fd.revents().is_empty());
        events.retain(|_| ready.next() == Some(true));
        events.dedup();
        Ok(events)
    }

    fn deadlines(&self) -> impl Iterator<Item = Option<Instant>> {
        let keyboard = self.keyboard.as_ref().and_then(Keyboard::deadline);
        self.jobs.values().map(Job::deadline).chain([
            self.time_limit.map(|(at, _)| at),
            self.output.deadline(),
            self.tree.deadline(),
            self.watch.deadline(),
            keyboard,
        ])
    }

    fn do_what_is_due(&mut self, now: Instant) {
        self.jobs.values_mut().for_each(|job| job.do_what_is_due(now));
        if let Some((_, limit)) = self.time_limit.take_if(|(at, _)| *at <= now) {
            self.hurried = true;
            self.fail(Failure::TimeLimit(limit));
        }
        self.conclude(now);
        self.output.show_prompts(now);
        if let Some(keyboard) = &mut self.keyboard {
            keyboard.resume_if_due(now);
        }
    }

    /// Reports on the jobs whose last rank has just ended. If the first has failed, all others follow it.
    fn conclude(&mut self, now: Instant) {
        self.jobs.retain(|_, job| !job.has_lingered(now));
        let mut first_has_failed = false;
        for (&number, job) in self.jobs.iter_mut().filter(|&(&number, _)| number != FIRST || !self.tree.has_ranks()) {
            let Some(failure) = job.conclude(now) else { continue };
            first_has_failed |= number == FIRST;
            let error = failure.to_error(job.name());
            if failure.is_consequence() {
                self.consequence.get_or_insert(error);
            } else if number == FIRST || failure.is_of_all_jobs() {
                self.failure.get_or_insert(failure);
            } else if self.failure.is_none() {
                self.output.say(&error);
                self.spawned_status.get_or_insert(error.status());
            }
        }
        if first_has_failed {
            self.jobs.values_mut().for_each(Job::dismiss);
        }
    }

    fn hear_patron(&mut self) {
        match self.patron.as_ref().map(Patron::hear) {
            Some(Ok(Some(errand))) => return self.spawn(errand),
            Some(Err(_)) => self.jobs.values_mut().for_each(Job::dismiss),
            Some(Ok(None)) | None => {}
        }
        self.patron = None;
    }

    fn write_output(&mut self) {
        self.output.write().unwrap_or_else(|error| self.fail(Failure::Launcher(error)));
    }

    fn take_signals(&mut self) {
        while let Some((signal, sender)) = self.signals.take() {
            match signal {
                Signal::CHILD => self.reap(sender),
                Signal::USR1 | Signal::USR2 | Signal::CONT => self.pass_on(signal),
                Signal::TSTP => {
                    self.pass_on(signal);
                    self.signals.suffer(signal);
                    // The kernel does not stop a launcher that has no shell to continue it.
                    self.pass_on(Signal::CONT);
                }
                _ if self.hurried => self.kill(),
                _ => {
                    self.hurried = true;
                    self.fail(Failure::Interrupted(signal));
                }
            }
        }
    }

    fn pass_on(&mut self, signal: Signal) {
        self.tree.signal(signal);
        self.jobs.values().for_each(|job| job.processes.signal(signal));
    }

    /// A group's leader is no rank, and a shell that ran `exec mpiexec` may have left children too.
    fn reap(&mut self, mut first: Option<Pid>) {
        while let Some((pid, status)) = processes::reap(first.take()) {
            self.jobs.values_mut().for_each(|job| job.depart(pid, status));
            let news = self.tree.depart(pid, &mut self.output);
            self.act_on(news);
        }
    }

    /// Starts to end every job.
    fn fail(&mut self, failure: Failure) {
        self.jobs.values_mut().for_each(|job| job.fail(failure.clone()));
        self.patron = None;
        // A first job that is still running has this failure now, or an earlier one, and will hand it over.
        if self.jobs.get(&FIRST).is_none_or(Job::is_concluded) {
            self.failure.get_or_insert(failure);
        }
    }

    fn kill(&mut self) {
        self.jobs.values_mut().for_each(Job::kill);
    }
}

//! Starts the first job and those that it spawns.

use std::time::Instant;

use rankwire_bootstrap::control::{Channel, Facts};
use rankwire_bootstrap::host;

use super::{FIRST, Supervisor, identify};
use crate::error::{Context, Result};
use crate::run::failure::Failure;
use crate::run::job::Job;
use crate::run::keyboard::Keyboard;
use crate::run::options::Options;
use crate::run::orders::{Order, Parents};
use crate::run::processes::{Input, Streams};
use crate::run::program::{self, Program};
use crate::run::tree::{self, Frame};
use crate::run::watch::{News, Watch};
use crate::run::{open_files, placement};

impl Supervisor {
    /// An error means that no process was started.
    pub(super) fn start(
        &mut self,
        number: u32,
        options: &Options,
        facts: Facts,
        parents: Option<Parents>,
    ) -> Result<()> {
        let socket = format!("rankwire-{:016x}", host::random_id().context("cannot name the job")?);
        let (_, settings) = program::surroundings(&options.apps[0], options)?;
        let programs = Program::prepare_all(options, &socket)?;

        let ranks_here = programs.iter().map(|program| program.ranks.len() as u32).sum();
        let jobs_and_agents = self.jobs.len() + 1 + options.layout.others.len().min(tree::FAN_OUT);
        let ranks = self.running().saturating_add(ranks_here);
        self.open_files = self.open_files.or(open_files::make_room(ranks, jobs_and_agents)?);
        if number == FIRST && self.tree.parent.is_none() {
            self.watch = Watch::new(&settings, options.size())?;
        }
        let mut job = Job::new(&socket, &programs, facts.clone(), settings.grace_period, self.open_files, parents)?;
        let started = self.start_agents(options, facts, &settings.remote_shell);
        let mut news = Vec::new();
        if let Err(error) = started.and_then(|()| self.start_ranks(number, &mut job, options, &programs, &mut news)) {
            job.fail(Failure::Launcher(error));
        }
        if let Some(name) = job.name().map(str::to_owned) {
            job.roster.tell(0, News::Spawned { name, ranks: job.processes.running() });
        }
        self.jobs.insert(number, job);
        self.act_on(news);
        self.conclude(Instant::now());
        Ok(())
    }

    /// This can take long, so the tree goes on beating. What it hears meanwhile is added to `news`.
    fn start_ranks(
        &mut self,
        number: u32,
        job: &mut Job,
        options: &Options,
        programs: &[Program],
        news: &mut Vec<Frame>,
    ) -> Result<()> {
        let ranks: Vec<_> = programs.iter().flat_map(|it| it.ranks.iter().map(move |&rank| (rank, it))).collect();
        let places = if ranks.is_empty() { Vec::new() } else { placement::place(options.binding, ranks.len() as u32) };
        for (seat, (rank, program)) in ranks.into_iter().enumerate() {
            news.extend(self.tree.beat_while_busy(Instant::now(), &mut self.output));
            let cpus = places.get(seat).map(Vec::as_slice);
            if options.report_bindings {
                self.output.say(match cpus {
                    Some(cpus) => format!("rank {rank} is bound to CPUs {cpus:?}"),
                    None => format!("rank {rank} is not bound"),
                });
            }
            let streams = self.streams_of(number, rank).context(format_args!("cannot start rank {rank}"))?;
            job.processes.start((rank, seat), program, &streams, cpus, &self.signals)?;
        }
        Ok(())
    }

    /// Carries out the order that is waiting in `errand`. What goes wrong is for its sender to deal with.
    pub(super) fn spawn(&mut self, errand: Channel) {
        self.latest_job += 1;
        let (number, free_cores) = (self.latest_job, host::cores().saturating_sub(self.running()));
        let Some(Order { options, facts, parents }) = Order::read(errand, number) else { return };
        let started = options.and_then(|options| {
            let facts = identify(Facts { host_cores: free_cores, ..facts }, &options)?;
            self.start(number, &options, facts, Some(parents.clone()))
        });
        if let Err(error) = started {
            parents.refuse(&error);
        }
    }

    /// What rank 0 of the first job reads.
    pub(super) fn first_input(&mut self) -> std::io::Result<Input> {
        if self.tree.parent.is_some() {
            return self.tree.intake().map(Input::From);
        }
        if !rustix::termios::isatty(rustix::stdio::stdin()) {
            return Ok(Input::Shared);
        }
        let (keyboard, rank_end) = Keyboard::new()?;
        self.keyboard = Some(keyboard);
        Ok(Input::From(rank_end))
    }

    fn streams_of(&mut self, job: u32, rank: u32) -> std::io::Result<Streams> {
        let input = if (job, rank) == (FIRST, 0) { self.first_input()? } else { Input::Nothing };
        let (output, errors) = self.output.connect(job, rank)?;
        Ok(Streams { input, output, errors })
    }
}

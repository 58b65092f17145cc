//! What a rank tells its launcher while it has nothing to do.
//!
//! A thread whose doorbell has not rung for a while is in a *lull*, and says so once. Sleepers and pollers also glance
//! at the control channel a few times a second, and answer the launcher with a [`pulse`] or a [`scene`]. Nothing here
//! runs while messages flow.

mod pulse;
mod scene;
mod stack;

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use rankwire_bootstrap::Job;
use rankwire_bootstrap::control::diagnosis::{Inquiry, Notice};
use rankwire_transport::shm::Alarm;
use rustix::thread::{Pid, gettid};

pub use self::scene::Known;
use crate::matching::Key;
use crate::mutex::locked;
use crate::{Comm, ContextId, Engine, Request};

/// The time between glances, and so the longest sleep.
const GLANCE_EVERY: Duration = Duration::from_millis(200);
/// How long a lull lasts before the launcher hears of it.
const DOZE_AFTER: Duration = Duration::from_millis(500);
/// How long a survey stays open for the process's other threads.
const SURVEY_LASTS: Duration = Duration::from_secs(2);

thread_local! {
    static NEXT_GLANCE: Cell<Option<Instant>> = const { Cell::new(None) };
    static ANSWERED_SURVEY: Cell<u64> = const { Cell::new(0) };
}

/// What a thread waits for. A wait works this out only once it is idle.
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Request(Request),
    Probe(Key),
    Collective(&'a Comm),
    /// Other members of the window over this communicator.
    Window(&'a Comm),
    /// Any or all of the pending requests.
    Several,
    /// A descriptor or a timer.
    Outside,
    /// Nothing: it tests, and goes back to the program.
    Poll,
}

/// A stretch of one wait in which the process has had nothing to do.
#[derive(Clone, Copy)]
pub(crate) struct Lull {
    alarm: Alarm,
    /// What [`Diagnosis::stirs`] was throughout.
    stirs: u64,
    since: Instant,
    is_announced: bool,
}

#[derive(Default)]
pub(crate) struct Diagnosis {
    /// Counts what ends every lull without ringing the bell, such as the first sleep of another wait.
    stirs: AtomicU64,
    /// The threads that have announced a lull, each with that lull's name.
    dozers: Mutex<Vec<(Pid, (u64, u64))>>,
    /// The latest survey, and when it came.
    survey: Mutex<Option<(u64, Instant)>>,
    /// Whether the threads that exist count, rather than the thread level.
    goes_by_threads: AtomicBool,
    namer: OnceLock<fn(ContextId) -> Option<Known>>,
}

impl Lull {
    fn name(&self) -> (u64, u64) {
        (self.alarm.rings().into(), self.stirs)
    }
}

impl Engine {
    /// Gives reports a way to learn what the program calls its communicators, windows and files.
    pub fn name_contexts_with(&self, namer: fn(ContextId) -> Option<Known>) {
        self.diagnosis.namer.get_or_init(|| namer);
    }

    /// For a program that has [`Multiple`](crate::ThreadLevel::Multiple) without having asked for it: while it has
    /// only one thread, it can take part in the proof of a deadlock.
    pub fn judge_deadlocks_by_threads(&self) {
        self.diagnosis.goes_by_threads.store(true, Relaxed);
    }

    /// Sleeps until the alarm goes, or for `limit`. One wait passes the same `lull` every time.
    #[cold]
    #[inline(never)]
    pub(crate) fn doze(&self, alarm: Alarm, limit: Option<Duration>, lull: &mut Option<Lull>, goal: Goal<'_>) {
        let Some(job) = self.watched_job() else { return self.host.sleep(alarm, limit) };
        if lull.is_none() {
            self.diagnosis.stirs.fetch_add(1, Relaxed);
        }
        loop {
            let now = Instant::now();
            let fresh = Lull { alarm, stirs: self.diagnosis.stirs.load(Relaxed), since: now, is_announced: false };
            let lull = lull.insert(lull.filter(|old| old.name() == fresh.name()).unwrap_or(fresh));
            if !lull.is_announced && now - lull.since >= DOZE_AFTER {
                self.announce(job, lull);
            }
            self.glance(now, goal, &Some(*lull));
            self.host.sleep(alarm, Some(limit.map_or(GLANCE_EVERY, |limit| limit.min(GLANCE_EVERY))));
            if limit.is_some() || !alarm.is_reliable() || self.host.has_rung(alarm) {
                return;
            }
        }
    }

    fn announce(&self, job: &Job, lull: &mut Lull) {
        lull.is_announced = true;
        let mut dozers = locked(&self.diagnosis.dozers);
        dozers.retain(|&(_, name)| name == lull.name());
        dozers.push((gettid(), lull.name()));
        job.notify(Notice::Dozing);
    }

    /// Answers the launcher's inquiries, unless this thread has looked for them lately. It holds no lock.
    #[inline]
    pub(crate) fn glance(&self, now: Instant, goal: Goal<'_>, lull: &Option<Lull>) {
        if NEXT_GLANCE.get().is_none_or(|next| next <= now) {
            NEXT_GLANCE.set(Some(now + GLANCE_EVERY));
            self.answer_inquiries(now, goal, *lull);
        }
    }

    #[cold]
    #[inline(never)]
    fn answer_inquiries(&self, now: Instant, goal: Goal<'_>, lull: Option<Lull>) {
        let Some(job) = self.watched_job() else { return };
        let lull = lull.filter(|lull| !self.host.has_rung(lull.alarm));
        let mut latest_wave = None;
        for inquiry in job.inquiries() {
            match inquiry {
                Inquiry::Wave { number } => latest_wave = Some(number),
                Inquiry::Survey { number } => *locked(&self.diagnosis.survey) = Some((number, now)),
            }
        }
        if let Some(wave) = latest_wave {
            let pulse = lull.filter(|lull| lull.is_announced).and_then(|lull| self.pulse(job, goal, &lull));
            if pulse.is_none() {
                // The launcher now takes the rank for awake, so its other threads must announce their lulls again.
                self.diagnosis.stirs.fetch_add(1, Relaxed);
            }
            job.notify(Notice::Pulse { wave, pulse });
        }
        let open = locked(&self.diagnosis.survey).filter(|&(_, since)| now - since < SURVEY_LASTS);
        if let Some((survey, _)) = open.filter(|&(number, _)| ANSWERED_SURVEY.replace(number) != number) {
            let asleep = lull.map_or(Duration::ZERO, |lull| now - lull.since);
            job.notify(Notice::Scene { survey, scene: self.scene(goal, asleep) });
        }
    }

    /// Settles this process's account of messages with the launcher, since the others may go on without it.
    pub(crate) fn announce_leaving(&self) {
        if let Some(job) = self.watched_job().filter(|_| self.lane(0).transports.has_networks()) {
            job.notify(Notice::Leaving { traffic: self.traffic(job) });
        }
    }

    fn watched_job(&self) -> Option<&Job> {
        self.job().filter(|job| job.is_watched())
    }
}

//! Making progress, and waiting.
//!
//! Every wait and test advances all lanes, its own most often, and the tasks that run nonblocking collectives.

mod crowding;
mod home;
mod tasks;
mod thread;

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rankwire_transport::shm::Alarm;

pub use self::crowding::Crowding;
pub use self::home::Home;
pub use self::tasks::{Tasks, poll_once};
pub use self::thread::ProgressThread;
use crate::diagnosis::{Goal, Lull};
use crate::lane::{LANES, Lane};
use crate::lock::Guard;
use crate::{Engine, Request};

/// Idle polls between looks at the clock and at the other lanes.
const SPINS_PER_PAUSE: u32 = 64;
/// After this long with nothing to do, a waiter offers its core to others between polls.
const SPIN_FOR: Duration = Duration::from_micros(50);
/// After this long, it sleeps.
const STAY_AWAKE_FOR: Duration = Duration::from_millis(1);
/// On a crowded host one turn of everybody else can take longer than that, so it also gives way this often first.
const YIELDS_BEFORE_SLEEP: u32 = 16;
/// Failing tests between visits to the lanes that other threads favour.
const TESTS_PER_ROUND: u32 = 1024;

/// Waits and tests of any outcome between visits to the other lanes, and to those that other threads favour.
const CALLS_PER_VISIT: u32 = 32;
const CALLS_PER_INSISTENT_VISIT: u32 = 4096;

thread_local! {
    static CALLS: Cell<u32> = const { Cell::new(0) };
}

/// How far to go: whether to disturb a lane that another thread is using, and whether to poll every task.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Visit {
    Polite,
    Insistent,
}

/// How long a waiter has found nothing to do.
#[derive(Default)]
struct Idleness {
    since: Option<Instant>,
    yields: u32,
    panel_activity: u32,
    lull: Option<Lull>,
}

impl Engine {
    /// Advances everything until `done` says so.
    pub fn wait_until(&self, mut done: impl FnMut() -> bool) {
        self.wait_with(|| self.progress_all(Visit::Polite), || Goal::Several, || done().then_some(()));
    }

    /// Advances everything once, unless `done` says so already, and asks it again.
    pub fn test_for(&self, mut done: impl FnMut() -> bool) -> bool {
        self.test_with(|| self.progress_all(Visit::Polite), || done().then_some(())).is_some()
    }

    /// Advances everything once.
    pub fn poll(&self) {
        self.progress_all(Visit::Polite);
    }

    /// Wakes this process's sleeping threads, after a change that one of them may be waiting for.
    #[inline]
    pub fn wake_sleepers(&self) {
        if self.is_threaded() {
            self.host.fence().light();
        }
        self.host.own_doorbell().ring();
    }

    /// Advances everything, and above all one lane, until `ready` has a value.
    #[inline(always)]
    pub(crate) fn wait_on<'a, T>(
        &self,
        lane: usize,
        goal: impl Fn() -> Goal<'a>,
        ready: impl FnMut() -> Option<T>,
    ) -> T {
        self.wait_with(
            #[inline(always)]
            || self.progress_lane(lane, self.lane(lane), Visit::Polite),
            goal,
            ready,
        )
    }

    /// As [`wait_on`](Self::wait_on), for a condition on a request's lane. The first polls share one hold of its lock,
    /// which shortens the way from an arrival back to the program.
    #[inline(always)]
    pub(crate) fn wait_in_lane(&self, request: Request, ready: impl Fn(&mut Lane) -> bool) {
        self.remember_other_lanes();
        if let Some(mut lane) = self.lanes[request.lane()].lock_freely().filter(|lane| lane.tasks.is_empty()) {
            for _ in 0..self.crowding.spins(SPINS_PER_PAUSE) {
                if ready(&mut lane) {
                    return;
                }
                if !lane.progress() {
                    std::hint::spin_loop();
                }
            }
        }
        self.wait_in_lane_patiently(request, &ready);
    }

    #[inline(never)]
    fn wait_in_lane_patiently(&self, request: Request, ready: &impl Fn(&mut Lane) -> bool) {
        let number = request.lane();
        self.wait_on(number, || Goal::Request(request), || ready(&mut self.lane(number)).then_some(()));
    }

    /// The start of a wait for something that should come within a microsecond: advances the lane once, and then only
    /// asks `ready`. False if that was not enough, or the host is crowded.
    #[inline(always)]
    pub(crate) fn spin_briefly(&self, lane: usize, mut ready: impl FnMut() -> bool) -> bool {
        self.remember_other_lanes();
        for spin in 1..self.crowding.spins(SPINS_PER_PAUSE) {
            if ready() {
                return true;
            }
            if spin == 1 {
                self.progress_once(lane);
            } else {
                std::hint::spin_loop();
            }
        }
        false
    }

    #[inline(never)]
    fn progress_once(&self, lane: usize) {
        self.progress_lane(lane, self.lane(lane), Visit::Polite);
    }

    /// One step of [`wait_on`](Self::wait_on).
    #[inline(always)]
    pub(crate) fn test_on<T>(&self, lane: usize, ready: impl FnMut() -> Option<T>) -> Option<T> {
        self.test_with(|| self.progress_lane(lane, self.lane(lane), Visit::Polite), ready)
    }

    #[inline(always)]
    fn wait_with<'a, T>(
        &self,
        progress: impl Fn() -> bool,
        goal: impl Fn() -> Goal<'a>,
        mut ready: impl FnMut() -> Option<T>,
    ) -> T {
        self.remember_other_lanes();
        let mut idleness = Idleness::default();
        let mut spins = self.crowding.spins(SPINS_PER_PAUSE);
        let mut drowsy = None;
        loop {
            if let Some(value) = ready() {
                return value;
            }
            if let Some(alarm) = drowsy.take() {
                self.doze(alarm, self.fall_asleep(), &mut idleness.lull, goal());
                idleness.since = None;
            } else if spins == 0 {
                spins = self.crowding.spins(SPINS_PER_PAUSE);
                drowsy = self.pause(&mut idleness, goal());
                if drowsy.is_some() {
                    continue;
                }
            }
            if progress() {
                idleness.since = None;
            } else {
                // Without this, a run of speculative loads fights the sender for the line that it is writing.
                std::hint::spin_loop();
                spins -= 1;
            }
        }
    }

    /// What a waiter does between bursts of polls. When it is time to sleep, this arms the doorbell and takes a last
    /// look at the lanes; the caller takes its own, and then sleeps with the alarm that it was given.
    #[inline(never)]
    fn pause(&self, idleness: &mut Idleness, goal: Goal<'_>) -> Option<Alarm> {
        #[cfg(any(test, feature = "sim"))]
        if let Some(others) = self.simulated_others.get() {
            self.progress_all(Visit::Insistent);
            others();
            return None;
        }
        let activity = self.panels.activity();
        let busy = std::mem::replace(&mut idleness.panel_activity, activity) != activity;
        let now = Instant::now();
        self.glance(now, goal, &idleness.lull);
        if busy || idleness.since.is_none() {
            (idleness.since, idleness.yields) = (Some(now), 0);
        }
        let idle_for = idleness.since.map_or(Duration::ZERO, |since| now - since);
        let visit = if idle_for < SPIN_FOR { Visit::Polite } else { Visit::Insistent };
        let has_spun = idle_for >= SPIN_FOR || self.crowding.is_crowded();
        if self.active_lanes.load(Relaxed) != 1 && self.progress_all(visit) {
            idleness.since = None;
        } else if (idle_for >= STAY_AWAKE_FOR && idleness.yields >= YIELDS_BEFORE_SLEEP)
            || (has_spun && self.crowding.is_hogged(now))
        {
            return self.prepare_to_sleep();
        } else if has_spun {
            idleness.yields += 1;
            self.crowding.give_way();
        }
        None
    }

    /// Gets the networks ready for a sleep, and says how long that may be.
    #[cold]
    fn fall_asleep(&self) -> Option<Duration> {
        self.sleeps.fetch_add(1, Relaxed);
        self.active().filter_map(|lane| self.lane(lane).rest()).min()
    }

    fn prepare_to_sleep(&self) -> Option<Alarm> {
        let alarm = self.host.set_alarm();
        // Another thread may have polled a task just before what it waits for came, and may then leave.
        let tasks_elsewhere = || self.active().any(|lane| self.lane(lane).tasks.are_out());
        (!tasks_elsewhere() && !self.progress_all(Visit::Insistent) && !tasks_elsewhere()).then_some(alarm)
    }

    #[inline(always)]
    fn test_with<T>(&self, progress: impl Fn() -> bool, mut ready: impl FnMut() -> Option<T>) -> Option<T> {
        self.remember_other_lanes();
        let mut moved = None;
        loop {
            match (ready(), moved) {
                (Some(value), _) => return Some(value),
                (None, None) => moved = Some(progress()),
                (None, Some(moved)) => {
                    self.after_failed_test(moved);
                    return None;
                }
            }
        }
    }

    #[inline(never)]
    fn after_failed_test(&self, mut moved: bool) {
        let due = self.crowding.count_failed_test().is_multiple_of(TESTS_PER_ROUND);
        if self.active_lanes.load(Relaxed) != 1 {
            moved |= self.progress_all(if due { Visit::Insistent } else { Visit::Polite });
        }
        // The occasional yield is how a program that only ever tests finds out that it shares its core.
        if !moved && (due || self.crowding.is_crowded()) {
            self.glance(Instant::now(), Goal::Poll, &None);
            self.crowding.give_way();
        }
    }

    /// A program whose waits and tests all succeed at once never pauses, but the other lanes must still move.
    #[inline(always)]
    fn remember_other_lanes(&self) {
        if self.active_lanes.load(Relaxed) != 1 {
            self.visit_other_lanes_in_turn();
        }
    }

    #[inline(never)]
    fn visit_other_lanes_in_turn(&self) {
        let calls = CALLS.replace(CALLS.get().wrapping_add(1));
        if calls.is_multiple_of(CALLS_PER_VISIT) {
            let due = calls.is_multiple_of(CALLS_PER_INSISTENT_VISIT);
            self.progress_all(if due { Visit::Insistent } else { Visit::Polite });
        }
    }

    /// The lanes that have had a communicator.
    pub(crate) fn active(&self) -> impl Iterator<Item = usize> + use<> {
        let lanes = self.active_lanes.load(Relaxed);
        (0..LANES).filter(move |lane| lanes >> lane & 1 != 0)
    }

    /// Advances every lane once, and says whether anything moved.
    pub(crate) fn progress(&self) -> bool {
        self.progress_all(Visit::Insistent)
    }

    #[inline(never)]
    fn progress_all(&self, visit: Visit) -> bool {
        let mut moved = false;
        for number in self.active() {
            let lock = &self.lanes[number];
            if let Some(lane) = if visit == Visit::Polite { lock.lock_politely() } else { Some(lock.lock()) } {
                moved |= self.progress_lane(number, lane, visit);
            }
        }
        moved
    }

    #[inline(always)]
    fn progress_lane(&self, number: usize, mut lane: Guard<'_, Lane>, visit: Visit) -> bool {
        let moved = lane.progress();
        if lane.tasks.is_empty() { moved } else { self.run_tasks(number, lane, visit) || moved }
    }
}

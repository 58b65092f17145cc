//! One rank's part in the proof of a deadlock.
//!
//! A sleeper goes on only if its doorbell rings. Whoever changes shared memory for it, be it a mailbox, a board or a
//! window's lock, rings before going to sleep itself. What can ring later is a message in a network, which the counts
//! show, and whatever gives rise to a *doubt* here. The launcher puts the pulses together.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use rankwire_bootstrap::control::diagnosis::{Pulse, Traffic};
use rankwire_bootstrap::{Job, Vitals};

use super::{Goal, Lull};
use crate::Engine;
use crate::lane::LANES;
use crate::lane::slab::{Extra, Slot};
use crate::mutex::locked;

/// The library's threads that run none of the program's code on their own: the progress thread and the watcher.
const SERVANTS: [&str; 2] = ["rankwire", "rankwire-watch"];

impl Engine {
    /// `None` if the lull is over.
    pub(super) fn pulse(&self, job: &Job, goal: Goal<'_>, lull: &Lull) -> Option<Pulse> {
        let elsewhere = self.time_of_other_callers();
        let threads = elsewhere.map(|_| "has other threads that might call MPI");
        let pulse = Pulse {
            lull: lull.name(),
            traffic: self.traffic(job),
            partners: self.connected_jobs(),
            awaits_outside: matches!(goal, Goal::Outside),
            doubt: threads.or_else(|| self.doubt(goal, lull)).map(str::to_owned),
            milliseconds_elsewhere: elsewhere.unwrap_or(0),
        };
        // The progress thread rings under a lane's lock for all that it takes in, so the bell is read last.
        fence(SeqCst);
        (!self.host.has_rung(lull.alarm) && self.diagnosis.stirs.load(Relaxed) == lull.stirs).then_some(pulse)
    }

    pub(super) fn traffic(&self, job: &Job) -> Traffic {
        let counts = (0..LANES).map(|lane| self.lane(lane).traffic());
        let (sent, received) = counts.fold((0, 0), |sum, (sent, received)| (sum.0 + sent, sum.1 + received));
        Traffic { job: job.id(), contacts: self.peers.other_jobs(), sent, received }
    }

    fn doubt(&self, goal: Goal<'_>, lull: &Lull) -> Option<&'static str> {
        if !lull.alarm.is_reliable() {
            return Some("cannot rely on being woken, since the kernel refuses it membarrier");
        }
        let has_library = self.directory.get().is_some();
        let is_programs_own =
            |slot: &Slot| matches!(slot.extra.as_deref(), Some(Extra::Generalized { complete: false, .. }));
        self.active().find_map(|number| {
            let lane = self.lane(number);
            if lane.has_work_under_way() {
                Some("has a transfer under way")
            } else if has_library && (matches!(goal, Goal::Window(_)) || !lane.tasks.is_empty()) {
                Some("might be waiting for a one-sided operation in the network")
            } else if lane.core.requests.iter().any(is_programs_own) {
                Some("has a generalized request, which the program itself completes")
            } else {
                None
            }
        })
    }

    /// If other threads may call MPI, now or later: the milliseconds for which they have run.
    fn time_of_other_callers(&self) -> Option<u64> {
        if !self.has_many_callers() {
            return None;
        }
        let Ok(threads) = fs::read_dir("/proc/self/task") else { return Some(0) };
        let dozers: Vec<_> = locked(&self.diagnosis.dozers).iter().map(|(id, _)| id.as_raw_pid().to_string()).collect();
        let process = Vitals::read(Path::new("/proc/self")).unwrap_or_default();
        let (mut ours, mut callers) = (0, 0);
        for thread in threads.flatten() {
            let vitals = Vitals::read(&thread.path()).unwrap_or_default();
            // The program's threads inherit its name.
            let is_servant = SERVANTS.contains(&vitals.name.as_str()) && vitals.name != process.name;
            callers += u32::from(!is_servant);
            if is_servant || dozers.iter().any(|id| thread.file_name() == id.as_str()) {
                ours += vitals.milliseconds;
            }
        }
        // The one caller is this thread, which starts no other while it waits.
        let is_alone = callers == 1 && self.diagnosis.goes_by_threads.load(Relaxed);
        // The process's own total also holds the threads that have ended.
        (!is_alone).then(|| process.milliseconds.saturating_sub(ours))
    }
}

//! Leaving a job: in good order, so that no process still needs this one, or at once.

use std::sync::Arc;

use super::Engine;
use crate::collective::Barrier;
use crate::mutex::locked;
use crate::{Comm, Result};

impl Engine {
    /// Sees every transfer through that still can finish, together with the rest of `world` and the jobs that are
    /// connected to it. The engine's last user then calls [`suspend`](Self::suspend).
    pub fn finish(&self, world: &Arc<Comm>) -> Result<()> {
        // After the first barrier every message has left; after the second, no rank needs another.
        self.settle();
        world.run(Barrier)?;
        world.engine().part_from_all()?;
        self.settle();
        self.flush_sockets();
        self.expect_departures(true);
        world.run(Barrier)
    }

    /// For a user that has no world to [`finish`](Self::finish) with: also waits for the sends whose requests were
    /// freed, since their receivers have yet to fetch the data.
    pub fn finish_alone(&self) {
        self.wait_until(|| self.active().all(|lane| !self.lane(lane).core.requests.any_detached_send()));
        self.settle();
    }

    /// Waits until all that is queued has left, and all that is matched has arrived.
    pub(crate) fn settle(&self) {
        while self.progress() {}
        self.wait_until(|| self.active().all(|lane| self.lane(lane).is_quiet()));
    }

    /// Parts from other jobs, stops the progress thread, and tells the launcher that this process may now exit.
    pub fn suspend(self: &Arc<Self>) -> Result<()> {
        self.expect_departures(true);
        self.withdraw()?;
        self.flush_library();
        let thread = locked(&self.progress_thread).take();
        thread.map_or(Ok(()), |thread| thread.stop(self))?;
        self.announce_leaving();
        if let Some(job) = &self.job {
            job.set_finalized(true);
        }
        Ok(())
    }

    /// Ends the whole job with this status.
    pub fn abort(&self, code: i32) -> ! {
        match &self.job {
            Some(job) => job.abort(code),
            None => std::process::exit(rankwire_bootstrap::abort_status(code).into()),
        }
    }
}

//! Futures that stand behind requests, such as nonblocking collectives. Waits and tests poll them, in the order in
//! which they started and never under a lane's lock.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::Visit;
use crate::lane::Lane;
use crate::lane::slab::{Extra, Phase};
use crate::lock::Guard;
use crate::{Channel, ContextId, Engine, Request, Result, Status};

/// Most passes poll only this many of the oldest tasks, which later ones usually wait for. The others are polled so
/// seldom that a pass costs the same on average, however many there are.
const TASKS_PER_PASS: usize = 16;

type Work = Pin<Box<dyn Future<Output = Result<Status>> + Send>>;

#[derive(Default)]
pub struct Tasks {
    /// Each with the index of its request.
    waiting: VecDeque<(Work, u32)>,
    /// Passes since the last one that polled them all.
    partial_passes: usize,
    /// How many threads have taken tasks away to poll them.
    out: u32,
}

impl Tasks {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn are_out(&self) -> bool {
        self.out != 0
    }
}

/// Polls a future that needs no waker, because it will be polled again in any case.
#[inline(always)]
pub fn poll_once<T>(future: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Option<T> {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

/// What a request's slot keeps of an outcome. The usual one is what a bare slot stands for.
fn as_extra(outcome: Result<Status>) -> Option<Extra> {
    (outcome != Ok(Status::EMPTY)).then_some(Extra::Outcome(outcome))
}

impl Engine {
    /// A request that completes when `work` does.
    pub(crate) fn spawn(&self, context: ContextId, mut work: Work) -> Result<Request> {
        if let Some(outcome) = poll_once(work.as_mut()) {
            return self.completed(context, outcome);
        }
        let mut lane = self.lane(context.lane());
        let request = lane.core.requests.insert_other(Phase::Elsewhere, context.on(Channel::User), None)?;
        lane.tasks.waiting.push_back((work, request.index()));
        lane.core.wake_sleepers();
        Ok(request)
    }

    /// A request that has come to this already.
    pub(crate) fn completed(&self, context: ContextId, outcome: Result<Status>) -> Result<Request> {
        let Some(extra) = as_extra(outcome) else { return Ok(Request::COMPLETE) };
        self.lane(context.lane()).core.requests.insert_other(Phase::Complete, context.on(Channel::User), Some(extra))
    }

    /// Polls the lane's tasks, and says whether any finished.
    #[inline(never)]
    pub(super) fn run_tasks(&self, number: usize, mut lane: Guard<'_, Lane>, visit: Visit) -> bool {
        let mut tasks = std::mem::take(&mut lane.tasks.waiting);
        let whole = visit == Visit::Insistent || (lane.tasks.partial_passes + 1) * TASKS_PER_PASS >= tasks.len();
        lane.tasks.partial_passes = if whole { 0 } else { lane.tasks.partial_passes + 1 };
        lane.tasks.out += 1;
        drop(lane);

        let (polled, mut kept) = (if whole { tasks.len() } else { TASKS_PER_PASS }, 0);
        for place in 0..polled {
            let (work, index) = &mut tasks[place];
            if let Some(outcome) = poll_once(work.as_mut()) {
                let core = &mut self.lane(number).core;
                core.requests[*index].extra = as_extra(outcome).map(Box::new);
                core.complete(*index);
            } else {
                tasks.swap(kept, place);
                kept += 1;
            }
        }
        if kept < polled {
            tasks.drain(kept..polled);
        }

        let all = &mut self.lane(number).tasks;
        if !all.waiting.is_empty() {
            tasks.append(&mut all.waiting);
        }
        (all.waiting, all.out) = (tasks, all.out - 1);
        kept < polled
    }
}

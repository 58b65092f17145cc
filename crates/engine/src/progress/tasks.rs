//! Futures that stand behind requests, such as nonblocking collectives. Waits and tests poll them, in the order in
//! which they started and never under a lane's lock.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::lane::Lane;
use crate::lane::slab::{Extra, Phase};
use crate::lock::Guard;
use crate::{Channel, ContextId, Engine, Request, Result, Status};

type Work = Pin<Box<dyn Future<Output = Result<Status>> + Send>>;

#[derive(Default)]
pub struct Tasks {
    /// Each with the index of its request.
    waiting: Vec<(Work, u32)>,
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
        lane.tasks.waiting.push((work, request.index()));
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
    pub(super) fn run_tasks(&self, number: usize, mut lane: Guard<'_, Lane>) -> bool {
        let mut tasks = std::mem::take(&mut lane.tasks.waiting);
        lane.tasks.out += 1;
        drop(lane);

        let before = tasks.len();
        tasks.retain_mut(|(work, index)| {
            let Some(outcome) = poll_once(work.as_mut()) else { return true };
            let core = &mut self.lane(number).core;
            core.requests[*index].extra = as_extra(outcome).map(Box::new);
            core.complete(*index);
            false
        });
        let finished = tasks.len() < before;

        let all = &mut self.lane(number).tasks;
        tasks.append(&mut all.waiting);
        (all.waiting, all.out) = (tasks, all.out - 1);
        finished
    }
}

//! Starting, cancelling and freeing requests, and those that the program completes.

use std::any::Any;
use std::sync::Arc;

use super::complete::invalid;
use super::{Generalized, Request, Starter};
use crate::lane::slab::{Extra, Phase, flag};
use crate::{Channel, ContextId, Engine, Result, fail};

impl Engine {
    /// An inactive request that calls `start` each time that it is started.
    pub(crate) fn persistent(&self, context: ContextId, start: Arc<dyn Starter>) -> Result<Request> {
        // Kept here so that, on failure, the last reference is not dropped under the lock.
        let extra = Extra::Persistent { start: start.clone(), active: None };
        self.lane(context.lane()).core.requests.insert_other(Phase::Elsewhere, context.on(Channel::User), Some(extra))
    }

    /// Starts an inactive persistent request.
    pub fn start_request(&self, request: Request) -> Result<()> {
        let start = match self.lane(request.lane()).core.requests.get(request).map(|slot| slot.extra.as_deref()) {
            Some(Some(Extra::Persistent { start, active: None })) => start.clone(),
            Some(Some(Extra::Persistent { .. })) => {
                fail!(Request, "the request is active: complete it before restarting")
            }
            None if request != Request::COMPLETE => return Err(invalid(request)),
            _ => fail!(Request, "the request is not persistent, so it cannot be started"),
        };
        self.set_active(request, Some(start.start()?));
        Ok(())
    }

    /// What stands behind a persistent request, if that is an `S`, and whether the request is active.
    pub(crate) fn starter<S: Starter>(&self, request: Request) -> Result<Option<(Arc<S>, bool)>> {
        let (start, active): (Arc<dyn Any + Send + Sync>, _) =
            match self.lane(request.lane()).core.requests.get(request).map(|slot| slot.extra.as_deref()) {
                Some(Some(Extra::Persistent { start, active })) => (start.clone(), active.is_some()),
                None if request != Request::COMPLETE => return Err(invalid(request)),
                _ => return Ok(None),
            };
        Ok(start.downcast().ok().map(|start| (start, active)))
    }

    /// The communicator that a request belongs to, if it is still known.
    pub fn context_of(&self, request: Request) -> Option<ContextId> {
        self.lane(request.lane()).core.requests.get(request).map(|slot| ContextId::of(slot.key.context))
    }

    pub(super) fn set_active(&self, request: Request, run: Option<Request>) {
        let mut lane = self.lane(request.lane());
        let extra = lane.core.requests.get(request).and_then(|slot| slot.extra.as_deref_mut());
        if let Some(Extra::Persistent { active, .. }) = extra {
            *active = run;
        }
    }

    /// Asks for an operation to be cancelled. Its status will say whether it was.
    pub fn cancel(&self, request: Request) -> Result<()> {
        if request == Request::COMPLETE {
            return Ok(());
        }
        let mut lane = self.lane(request.lane());
        match lane.core.requests.get(request).ok_or_else(|| invalid(request))?.extra.as_deref() {
            Some(&Extra::Persistent { active, .. }) => {
                drop(lane);
                let Some(active) = active else { fail!(Request, "the persistent request is not active") };
                self.cancel(active)
            }
            Some(&Extra::Generalized { ref hooks, complete }) => {
                let hooks = hooks.clone();
                drop(lane);
                hooks.cancel(complete)
            }
            _ => {
                lane.cancel(request.index());
                lane.resolve_own_cancel(request.index(), self.me());
                Ok(())
            }
        }
    }

    /// Gives up a request. Its operation, if it is active, runs to its end.
    pub fn free(&self, request: Request) -> Result<()> {
        if request == Request::COMPLETE {
            return Ok(());
        }
        let mut lane = self.lane(request.lane());
        let slot = lane.core.requests.get(request).ok_or_else(|| invalid(request))?;
        match slot.extra.as_deref() {
            Some(Extra::Persistent { .. } | Extra::Generalized { complete: true, .. }) => {
                drop(lane);
                self.retire(request)
            }
            // The program still needs the handle, to say when the operation is complete.
            Some(Extra::Generalized { .. }) => {
                slot.flags |= flag::DETACHED;
                Ok(())
            }
            _ => {
                lane.core.requests.detach(request.index());
                Ok(())
            }
        }
    }

    /// A request that is pending until [`complete_generalized`](Self::complete_generalized).
    pub fn generalized(&self, hooks: Arc<dyn Generalized>) -> Result<Request> {
        let extra = Extra::Generalized { hooks: hooks.clone(), complete: false };
        self.lane(0).core.requests.insert_other(Phase::Elsewhere, 0, Some(extra))
    }

    /// Says that the operation behind a generalized request is complete.
    pub fn complete_generalized(&self, request: Request) -> Result<()> {
        let mut lane = self.lane(request.lane());
        let slot = lane.core.requests.get(request).ok_or_else(|| invalid(request))?;
        let Some(Extra::Generalized { complete: complete @ false, .. }) = slot.extra.as_deref_mut() else {
            fail!(Request, "the request is not a generalized one that has yet to complete")
        };
        *complete = true;
        let freed = slot.flags & flag::DETACHED != 0;
        lane.core.wake_sleepers();
        drop(lane);
        if freed { self.retire(request) } else { Ok(()) }
    }

    /// Releases a request that nobody will wait for, and whatever stands behind it.
    fn retire(&self, request: Request) -> Result<()> {
        match self.release(request).as_deref() {
            Some(Extra::Persistent { active: Some(active), .. }) => self.free(*active),
            Some(Extra::Generalized { hooks, .. }) => hooks.free(),
            _ => Ok(()),
        }
    }

    /// Frees a slot, and hands out what must not be dropped under the lane's lock.
    pub(super) fn release(&self, request: Request) -> Option<Box<Extra>> {
        let requests = &mut self.lane(request.lane()).core.requests;
        let extra = requests.get(request)?.extra.take();
        requests.release(request.index());
        extra
    }
}

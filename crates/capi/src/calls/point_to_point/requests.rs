//! Starting, cancelling and freeing requests, and those that the program completes itself.

use rankwire_engine::{Completion, Engine, Error, Generalized};

use crate::callback::{Function, RequestFunctions};
use crate::calls::prelude::*;

/// Acts on a request. An error goes to the handler of its communicator.
pub(super) fn control<T>(request: Request, act: impl FnOnce(&Engine, Request) -> Result<T, Error>) -> Result<T> {
    let engine = process::engine()?;
    act(engine, request).map_err(|error| engine.context_of(request).into_iter().fold(error.into(), Failure::within))
}

pub fn start(request: InOut<Request>) -> Result<()> {
    control(request.value, Engine::start_request)
}

pub fn startall(count: usize, requests: Array<Request>) -> Result<()> {
    let requests = requests.first(count)?;
    (0..count).try_for_each(|index| control(requests.get(index)?, Engine::start_request))
}

pub fn cancel(request: InOut<Request>) -> Result<()> {
    control(request.value, Engine::cancel)
}

pub fn request_free(request: InOut<Request>) -> Result<()> {
    control(request.value, Engine::free)?;
    request.set(None::<Request>);
    Ok(())
}

pub fn grequest_start(
    query: Function,
    free: Function,
    cancel: Function,
    state: Opaque,
    request: Out<Request>,
) -> Result<()> {
    let functions = RequestFunctions { query, free, cancel, state: state.passed };
    request.give(process::engine()?.generalized(Arc::new(functions))?)
}

pub fn grequest_complete(request: Request) -> Result<()> {
    control(request, Engine::complete_generalized)
}

impl Generalized for RequestFunctions {
    fn query(&self) -> Completion {
        let (status, outcome) = self.call_query();
        Completion { error: outcome.err().map(Error::from), ..Completion::new(status) }
    }

    fn free(&self) -> Result<(), Error> {
        Ok(self.call_free()?)
    }

    fn cancel(&self, complete: bool) -> Result<(), Error> {
        Ok(self.call_cancel(complete)?)
    }
}

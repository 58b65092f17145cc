//! Point-to-point communication, and requests of every kind.

pub mod buffers;
pub mod completion;
pub mod partitioned;
pub mod probes;
pub mod requests;
pub mod status;
pub mod transfers;

use rankwire_engine::Completion;

use super::prelude::*;

/// Stores the status of a finished operation, and gives its error, if it had one, to the right handler.
#[inline(always)]
fn report(completion: Completion, status: StatusOut) -> Result<()> {
    status.set(&completion.status);
    completion.error.map_or(Ok(()), |error| Err(Failure::from(error).within(completion.context)))
}

//! The MPI engine: communicators, matching, protocols, progress and collectives.

mod error;

pub use error::{Error, ErrorClass, Result};

//! The MPI engine: communicators, matching, protocols, progress and collectives.

mod error;
pub mod group;
mod peer_id;
pub mod topology;

pub use error::{Error, ErrorClass, Result};
pub use group::{Group, RankRange, Similarity};
pub use peer_id::PeerId;
pub use topology::Topology;

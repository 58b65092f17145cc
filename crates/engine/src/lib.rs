//! The MPI engine: communicators, matching, protocols, progress and collectives.
//!
//! It knows no C handle and no ABI constant. Start at [`Engine`] and [`Comm`].

pub mod collective;
mod comm;
mod context;
mod counters;
mod diagnosis;
mod dynamic;
mod engine;
mod error;
pub mod file;
mod fingerprint;
pub mod group;
mod lane;
mod lock;
mod matching;
mod memory;
mod mutex;
mod network;
mod partitioned;
mod peers;
mod progress;
mod request;
mod send_buffer;
#[cfg(any(test, feature = "sim"))]
pub mod sim;
mod sockets;
pub mod topology;
pub mod window;

pub use comm::{Arrival, Bridge, Comm, Label, Message, PendingComm, SendMode, SplitType, Transfer};
pub use context::{Channel, ContextId};
pub use counters::{Counter, CounterKind};
pub use diagnosis::Known;
pub use dynamic::{Command, Spawned};
pub use engine::{Engine, ThreadLevel};
pub use error::{Error, ErrorClass, Result};
pub use group::{Group, RankRange, Similarity};
pub use lane::transports::describe as describe_transports;
pub use network::describe_libraries;
pub use peers::{PeerId, Process};
pub use rankwire_transport::{Capabilities, Description, DeviceKind};
pub use request::{Collector, Completion, Generalized, Request, RequestState, Source, Staging, Status};
pub use send_buffer::{Attachment, BSEND_OVERHEAD, SendBuffer};
pub use topology::Topology;

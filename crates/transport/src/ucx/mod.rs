//! The `ucx` transport, on UCX's UCP layer, which is loaded at run time.
//!
//! A process has one [`Context`], and each lane a [`Ucx`] with a worker of its own. Messages are UCP's active messages,
//! always eager, since the engine has protocols of its own for long ones: it exposes their memory, and the receiver
//! gets it. `docs/networks.md` has what users need to know.

mod api;
mod context;
mod endpoint;
mod inbox;
mod memory;
mod operation;
mod pinning;
mod remote;
#[cfg(test)]
pub(crate) mod tests;
mod worker;

pub use context::Context;
pub use endpoint::Ucx;

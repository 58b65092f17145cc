//! The transport over libfabric, which is loaded at run time.
//!
//! An [`Ofi`] is one reliable, unconnected endpoint. Messages are untagged, and arrive in a ring of inboxes; RMA and
//! atomics serve long messages and windows; tagged messages are used only where the provider is to do the matching.
//! Every operation has a completion, so that the endpoint knows when the process may end.

mod abi;
mod advice;
mod device;
mod endpoint;
mod post;
mod provider;
mod remote;
mod send;
mod slots;
mod tagged;
#[cfg(test)]
pub(crate) mod tests;

pub use endpoint::Ofi;
pub use provider::Provider;

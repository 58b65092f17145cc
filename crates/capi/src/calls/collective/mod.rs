//! Collectives. A function that ends in a `Form` serves the blocking, the nonblocking and the persistent call.

pub mod movement;
pub mod neighbors;
pub mod reductions;

//! Long collectives on a communicator where some rank uses a GPU.
//!
//! Boards are in the host's memory, so they would take a GPU's data there and back in small pieces. Messages go from
//! device to device.

mod reduction;
mod vote;

pub(super) use self::reduction::{reduce, reduce_local};
pub(super) use self::vote::{Flow, Votes, is_chosen};

/// Shorter data passes through the host, in less time than a rendezvous and a kernel would take.
pub(super) const LONG: usize = 256 << 10;

/// Who gets what of a reduction.
#[derive(Clone, Copy)]
pub(super) enum Delivery<'a> {
    Everyone,
    Root(u32),
    /// Each rank gets the bytes from its bound to the next.
    Blocks(&'a [usize]),
    /// Each rank gets the combination of the ranks before it, and perhaps its own.
    Prefix {
        inclusive: bool,
    },
}

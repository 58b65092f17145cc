//! Each rank sends its block straight to the root.
//!
//! Any team and any blocks. One round; the root receives `n - 1` messages, and nothing is copied twice.

use crate::Result;
use crate::collective::message::InFlight;
use crate::collective::{Blocks, Team};

/// The root's part.
pub(in crate::collective) async fn collect(team: &Team<'_>, blocks: &Blocks) -> Result<()> {
    let mut in_flight = InFlight::default();
    for rank in team.others() {
        in_flight.push(team.recv(rank, blocks.get(rank)));
        in_flight.make_room().await?;
    }
    in_flight.finish().await
}

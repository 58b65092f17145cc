//! The root sends each block straight to its rank.
//!
//! Any team and any blocks. One round; the root sends `n - 1` messages, and nothing is copied twice.

use crate::Result;
use crate::collective::message::InFlight;
use crate::collective::{Blocks, Team};

/// The root's part.
pub(in crate::collective) async fn hand_out(team: &Team<'_>, blocks: &Blocks) -> Result<()> {
    let mut in_flight = InFlight::default();
    for rank in team.others() {
        in_flight.push(team.send(rank, blocks.get(rank)));
        in_flight.make_room().await?;
    }
    in_flight.finish().await
}

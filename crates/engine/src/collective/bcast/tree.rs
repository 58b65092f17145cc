//! The data goes down the binomial tree, to the largest subtree first.
//!
//! Any team, with the root as rank 0. `⌈log n⌉` rounds; the root sends `m ⌈log n⌉` bytes.

use rankwire_datatype::Buffer;

use crate::Result;
use crate::collective::message::InFlight;
use crate::collective::{Team, binomial};

pub(super) async fn bcast(team: &Team<'_>, buffer: &Buffer) -> Result<()> {
    if let Some(parent) = binomial::parent(team.rank()) {
        team.recv(parent, buffer).await?;
    }
    let sends: InFlight =
        binomial::children(team.rank(), team.size()).rev().map(|child| team.send(child.start, buffer)).collect();
    sends.finish().await
}

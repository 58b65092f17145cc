//! In round `k`, each rank signals the rank `2^k` above it, and waits for the one `2^k` below.
//!
//! Any team. `⌈log n⌉` rounds of one empty message.

use rankwire_datatype::Buffer;

use crate::Result;
use crate::collective::Team;
use crate::collective::binomial::distances;

pub(super) async fn barrier(team: &Team<'_>) -> Result<()> {
    for distance in distances(team.size()) {
        team.exchange((team.after(distance), Buffer::empty()), (team.before(distance), Buffer::empty())).await?;
    }
    Ok(())
}

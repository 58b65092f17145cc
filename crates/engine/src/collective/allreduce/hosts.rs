//! Each host reduces to its leader, the leaders reduce among themselves, and each tells its host.
//!
//! Needs an exact operation, or hosts that are the subtrees of one level. Only the leaders use the network.

use super::by_messages;
use crate::Result;
use crate::collective::hosts::Hosts;
use crate::collective::reduction::Operands;
use crate::collective::{Lent, Team, bcast, reduce};

pub(super) async fn allreduce(team: &Team<'_>, hosts: &Hosts, operands: &mut Operands<'_>) -> Result<()> {
    let levels = hosts.levels(team, 0);
    reduce::one_level(&levels.host, operands, levels.leader).await?;
    if let Some(leaders) = levels.leaders() {
        by_messages(&leaders, operands).await?;
    }
    let result = Lent::of(operands.for_bcast(levels.host.rank() == levels.leader));
    bcast::one_level(&levels.host, &result, levels.leader).await
}

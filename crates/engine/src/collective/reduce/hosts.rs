//! Each host reduces to its leader, and the leaders reduce to the root.
//!
//! Needs an exact operation, or hosts that are the subtrees of one level. Each host but the root's sends one vector.

use super::{by_messages, one_level};
use crate::Result;
use crate::collective::Team;
use crate::collective::hosts::Hosts;
use crate::collective::reduction::Operands;

pub(super) async fn reduce(team: &Team<'_>, hosts: &Hosts, operands: &mut Operands<'_>, root: u32) -> Result<()> {
    let levels = hosts.levels(team, root);
    one_level(&levels.host, operands, levels.leader).await?;
    if let Some(leaders) = levels.leaders() {
        by_messages(&leaders, operands, levels.root_host).await?;
    }
    Ok(())
}

//! The data goes to one leader on each host, and from there to the host's other ranks.
//!
//! Needs ranks that share hosts. Each host but the root's receives the data once.

use rankwire_datatype::Buffer;

use super::{by_messages, one_level};
use crate::Result;
use crate::collective::Team;
use crate::collective::hosts::Hosts;

pub(super) async fn bcast(team: &Team<'_>, hosts: &Hosts, buffer: &Buffer, root: u32) -> Result<()> {
    let levels = hosts.levels(team, root);
    if let Some(leaders) = levels.leaders() {
        by_messages(&leaders, buffer, levels.root_host).await?;
    }
    one_level(&levels.host, buffer, levels.leader).await
}

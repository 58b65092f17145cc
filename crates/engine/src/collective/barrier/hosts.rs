//! Each host meets, then the leaders meet, and each lets its host go.
//!
//! Needs ranks that share hosts. For `h` hosts, each leader sends `⌈log h⌉` empty messages over the network.

use rankwire_datatype::Buffer;

use super::{dissemination, one_level};
use crate::Result;
use crate::collective::hosts::Hosts;
use crate::collective::{Team, bcast};

pub(super) async fn barrier(team: &Team<'_>, hosts: &Hosts) -> Result<()> {
    let levels = hosts.levels(team, 0);
    one_level(&levels.host).await?;
    if let Some(leaders) = levels.leaders() {
        dissemination::barrier(&leaders).await?;
    }
    bcast::one_level(&levels.host, &Buffer::empty(), levels.leader).await
}

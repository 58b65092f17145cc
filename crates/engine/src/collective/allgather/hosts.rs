//! Each host collects its blocks, the leaders exchange them as one block for each host, and each tells its host.
//!
//! Needs ranks that share hosts. A block enters each other host once. A rank holds `nm` extra bytes.

use super::{by_messages, one_level};
use crate::Result;
use crate::collective::hosts::Hosts;
use crate::collective::memory::Scratch;
use crate::collective::pieces::bounds;
use crate::collective::{Blocks, Lent, Team, bcast};

pub(super) async fn allgather(team: &Team<'_>, hosts: &Hosts, blocks: &Blocks) -> Result<()> {
    let levels = hosts.levels(team, 0);
    let (ranks, here) = (hosts.ranks(), hosts.span(team.rank()));
    let bounds = bounds(ranks.iter().map(|&rank| blocks.len_of(rank)));
    let mut all = Scratch::new(bounds[ranks.len()])?;

    let own = here.start + levels.host.rank() as usize;
    blocks.get(team.rank()).pack(0, &mut all[bounds[own]..bounds[own + 1]]);
    one_level(&levels.host, &Lent::cut(&mut all, &bounds[here.start..=here.end])).await?;
    if let Some(leaders) = levels.leaders() {
        let by_host: Vec<usize> = hosts.starts().iter().map(|&start| bounds[start as usize]).collect();
        by_messages(&leaders, &Lent::cut(&mut all, &by_host)).await?;
    }
    bcast::one_level(&levels.host, &Lent::of(&mut all), levels.leader).await?;
    blocks.unpack(ranks.iter().copied(), &all);
    Ok(())
}

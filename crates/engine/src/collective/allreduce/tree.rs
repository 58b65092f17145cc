//! The [tree](crate::collective::reduce::tree) reduces to rank 0, which broadcasts the result.
//!
//! Any team. `2 ⌈log n⌉` rounds and `2 (n - 1)` messages in all. The result enters each other host once.

use crate::Result;
use crate::collective::reduction::Operands;
use crate::collective::{Lent, Team, bcast, reduce};

pub(super) async fn allreduce(team: &Team<'_>, operands: &mut Operands<'_>) -> Result<()> {
    reduce::tree::reduce(team, operands, 0).await?;
    bcast::run(team, &Lent::of(operands.for_bcast(team.rank() == 0)), 0).await
}

//! No rank leaves before all have arrived.

mod dissemination;
mod flat;
mod hosts;

use super::allreduce::two_level;
use super::tuning::Family;
use super::{Call, Kind, Operation, Signature, Team, bcast, boxed};
use crate::{Comm, Result};

/// `MPI_Barrier`.
pub struct Barrier;

impl Operation for Barrier {
    type Plan = ();
    type Output = ();

    #[inline]
    fn check(&self, _: &Comm) -> Result<(Signature, ())> {
        Ok((Signature::of(Kind::Barrier), ()))
    }

    #[inline]
    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<()> {
        let team = call.team();
        match team.hosts(Family::Barrier) {
            Some(hosts) => boxed(|| hosts::barrier(&team, hosts)).await?,
            None => one_level(&team).await?,
        }
        if call.remote().is_some() {
            boxed(|| bcast::swap_sides(call, &[], &mut [])).await?;
        }
        Ok(())
    }
}

#[inline]
async fn one_level(team: &Team<'_>) -> Result<()> {
    match team.board(Family::Barrier).await? {
        Some(board) if two_level::is_chosen(team, board, Family::Barrier) => {
            boxed(|| two_level::barrier(team, board)).await
        }
        Some(board) => flat::barrier(team, board).await,
        None => boxed(|| dissemination::barrier(team)).await,
    }
}

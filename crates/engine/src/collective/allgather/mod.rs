//! Every rank collects a block from each rank.
//!
//! The algorithms all work in place: a rank's own block is where it belongs before they start.

pub(super) mod bruck;
mod flat;
mod hosts;
mod ring;

use rankwire_datatype::Buffer;

use super::memory::{Scratch, copy_block};
use super::root::check_in_place;
use super::tuning::{Algorithm, Family};
use super::{Blocks, Call, Kind, Lent, Operation, Signature, Team, Way, bcast, boxed, device, gather};
use crate::{Comm, Result};

/// From this average block size, Bruck's extra copies cost more than the ring's extra rounds.
const LARGE_BLOCK: usize = 16 << 10;

/// `MPI_Allgather`, or with listed blocks `MPI_Allgatherv`.
pub struct Allgather {
    /// This rank's block, or `None` if it is in place.
    pub send: Option<Buffer>,
    /// Where the blocks go.
    pub recv: Blocks,
}

impl Operation for Allgather {
    type Plan = ();
    type Output = ();

    #[inline]
    fn check(&self, comm: &Comm) -> Result<(Signature, ())> {
        check_in_place(comm, self.send.is_none())?;
        self.recv.check_count(comm.targets().size() as usize)?;
        Ok((Signature::of(if self.recv.common_len().is_some() { Kind::Allgather } else { Kind::Allgatherv }), ()))
    }

    #[inline]
    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<()> {
        let team = call.team();
        if let Some(send) = &self.send {
            if call.remote().is_some() {
                return boxed(|| between_sides(call, send, &self.recv)).await;
            }
            copy_block(&self.recv.get(team.rank()), send)?;
        }
        let block = self.recv.common_len().unwrap_or_else(|| total_len(&team, &self.recv) / team.size() as usize);
        if block >= device::LONG && boxed(|| among_devices(call, &self.recv)).await? {
            return Ok(());
        }
        run(&team, &self.recv).await
    }
}

/// Says whether it has moved the blocks.
async fn among_devices(call: &Call<'_>, blocks: &Blocks) -> Result<bool> {
    let call = &call.taking(Way::Devices);
    let is_chosen = device::is_chosen(call, device::Flow::Allgather).await?;
    if is_chosen {
        ring::allgather(&call.team(), blocks).await?;
    }
    Ok(is_chosen)
}

/// Rank 0 of each side collects the other side's blocks, and passes them on.
async fn between_sides(call: &Call<'_>, send: &Buffer, recv: &Blocks) -> Result<()> {
    let (team, remote) = (call.team(), call.partners());
    let sending = remote.send(0, send);
    let mut all = Scratch::new(total_len(&remote, recv))?;
    if team.rank() == 0 {
        gather::linear::collect(&remote, recv).await?;
        recv.pack(0..remote.size(), &mut all);
    }
    bcast::run(&team, &Lent::of(&mut all), 0).await?;
    if team.rank() != 0 {
        recv.unpack(0..remote.size(), &all);
    }
    sending.await
}

#[inline]
pub(crate) async fn run(team: &Team<'_>, blocks: &Blocks) -> Result<()> {
    match team.hosts(Family::Allgather) {
        Some(hosts) => boxed(|| hosts::allgather(team, hosts, blocks)).await,
        None => one_level(team, blocks).await,
    }
}

#[inline]
async fn one_level(team: &Team<'_>, blocks: &Blocks) -> Result<()> {
    match team.board(Family::Allgather).await? {
        Some(board) => flat::allgather(team, board, blocks).await,
        None => boxed(|| by_messages(team, blocks)).await,
    }
}

async fn by_messages(team: &Team<'_>, blocks: &Blocks) -> Result<()> {
    let in_a_ring = match team.forced(Family::Allgather) {
        Some(Algorithm::Bruck) => false,
        Some(Algorithm::Ring) => true,
        _ => team.size() <= 3 || total_len(team, blocks) / team.size() as usize >= LARGE_BLOCK,
    };
    if in_a_ring { ring::allgather(team, blocks).await } else { bruck::allgather(team, blocks).await }
}

fn total_len(team: &Team<'_>, blocks: &Blocks) -> usize {
    (0..team.size()).map(|rank| blocks.len_of(rank)).fold(0, usize::saturating_add)
}

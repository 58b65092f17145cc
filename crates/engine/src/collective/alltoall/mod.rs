//! Every rank has a block for each rank.

mod bruck;
mod flat;
pub(super) mod pairwise;

use super::board::Board;
use super::memory::{Scratch, check_own_block, copy_block};
use super::pieces::bounds;
use super::root::check_in_place;
use super::tuning::{Algorithm, Family};
use super::{Blocks, Call, Kind, Lent, Operation, Signature, Team, Way, boxed};
use crate::{Comm, Result};

/// Up to this block size, Bruck's saving in messages outweighs moving each block `log n / 2` times.
const SMALL_BLOCK: usize = 256;
/// Above this block size, messages beat the board, because they can move in a single copy. A pair's parcels beat both.
const LARGE_BLOCK: usize = 256 << 10;

/// `MPI_Alltoall`, or with listed blocks `MPI_Alltoallv` and `MPI_Alltoallw`.
pub struct Alltoall {
    /// The block for each rank, or `None` if those in `recv` are to be replaced.
    pub send: Option<Blocks>,
    /// The block from each rank.
    pub recv: Blocks,
}

impl Operation for Alltoall {
    type Plan = ();
    type Output = ();

    #[inline]
    fn check(&self, comm: &Comm) -> Result<(Signature, ())> {
        check_in_place(comm, self.send.is_none())?;
        let (send, count) = (self.send.as_ref().unwrap_or(&self.recv), comm.targets().size());
        send.check_count(count as usize)?;
        self.recv.check_count(count as usize)?;
        if comm.remote_group().is_none() {
            check_own_block(send.len_of(comm.rank()), self.recv.len_of(comm.rank()))?;
        }
        let is_even = send.common_len().and(self.recv.common_len()).is_some();
        Ok((Signature::of(if is_even { Kind::Alltoall } else { Kind::Alltoallv }), ()))
    }

    #[inline]
    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<()> {
        match (call.remote(), &self.send) {
            (Some(remote), Some(send)) => boxed(|| pairwise::alltoall(&remote, send, &self.recv)).await,
            (_, send) => run(&call.team(), send.as_ref(), &self.recv).await,
        }
    }
}

pub(crate) async fn run(team: &Team<'_>, send: Option<&Blocks>, recv: &Blocks) -> Result<()> {
    let forced = team.forced(Family::Alltoall);
    let source = send.unwrap_or(recv);
    if let Some(len) = source.common_len().and(recv.common_len()) {
        if flat::fits(team)
            && let Some(board) = team.board(Family::Alltoall).await?
            && (len <= LARGE_BLOCK || forced.is_some() || boxed(|| stays_on_board(team, board, source, recv)).await?)
        {
            return flat::alltoall(team, board, send, recv, len).await;
        }
        if forced == Some(Algorithm::Bruck)
            || (forced != Some(Algorithm::Pairwise) && team.size() >= 8 && len <= SMALL_BLOCK)
        {
            return boxed(|| bruck::alltoall(team, source, recv, len)).await;
        }
    }
    boxed(|| by_pairs(team, send, recv)).await
}

/// Makes sure that all ranks have large blocks: one with smaller ones would stay at the board, and hear no message.
/// A pair stays too, unless messages are needed to move a device's blocks quickly, or to report unequal ones.
async fn stays_on_board(team: &Team<'_>, board: &Board, send: &Blocks, recv: &Blocks) -> Result<bool> {
    let wants_to_stay = team.size() == 2 && [send, recv].iter().all(|blocks| !blocks.get(0).is_foreign());
    let terms = if wants_to_stay { recv.len_of(0) } else { 0 }.to_ne_bytes();

    let call = team.call.taking(Way::Long);
    let team = team.on(&call);
    let rounds = board.rounds(&team, 1);
    rounds.post_copy(0, &terms).await;
    rounds.wait_for(0, 0..team.size(), terms.len()).await?;
    Ok(wants_to_stay && team.others().all(|rank| rounds.seen(0, rank) == terms))
}

async fn by_pairs(team: &Team<'_>, send: Option<&Blocks>, recv: &Blocks) -> Result<()> {
    if let Some(send) = send {
        copy_block(&recv.get(team.rank()), &send.get(team.rank()))?;
        return pairwise::alltoall(team, send, recv).await;
    }
    let bounds = bounds((0..team.size()).map(|rank| recv.len_of(rank)));
    let mut outgoing = Scratch::new(bounds[team.size() as usize])?;
    recv.pack(0..team.size(), &mut outgoing);
    pairwise::alltoall(team, &Lent::cut(&mut outgoing, &bounds), recv).await
}

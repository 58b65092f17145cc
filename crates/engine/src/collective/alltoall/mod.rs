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
/// Above this block size, messages beat the board, because they can move in a single copy.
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
        {
            if len <= LARGE_BLOCK || forced.is_some() {
                return flat::alltoall(team, board, send, recv, len).await;
            }
            boxed(|| leave_board(team, board)).await?;
        }
        if forced == Some(Algorithm::Bruck)
            || (forced != Some(Algorithm::Pairwise) && team.size() >= 8 && len <= SMALL_BLOCK)
        {
            return boxed(|| bruck::alltoall(team, source, recv, len)).await;
        }
    }
    boxed(|| by_pairs(team, send, recv)).await
}

/// Makes sure that all ranks have large blocks. One with smaller ones would stay at the board, and hear no message.
async fn leave_board(team: &Team<'_>, board: &Board) -> Result<()> {
    let call = team.call.taking(Way::Long);
    let team = team.on(&call);
    let rounds = board.rounds(&team, 1);
    rounds.post(0, 0, |_| {}).await;
    rounds.wait_for(0, 0..team.size(), 0).await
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

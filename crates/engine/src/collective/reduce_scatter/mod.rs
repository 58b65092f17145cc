//! The ranks' vectors are combined, and each rank gets one block of the result.

mod halving;
mod tree;

use rankwire_datatype::Typed;

use super::device::{self, Delivery};
use super::memory::check_own_block;
use super::pieces::bounds;
use super::reduction::{Operands, Reducer, Vectors};
use super::tuning::Family;
use super::{Call, Kind, Operation, Reduction, Signature, Way, boxed, reduce};
use crate::{Comm, Result, fail};

/// `MPI_Reduce_scatter` and `MPI_Reduce_scatter_block`.
pub struct ReduceScatter {
    /// This rank's whole vector. For `MPI_IN_PLACE`, it starts at the same address as `recv`.
    pub send: Typed,
    /// This rank's block of the result.
    pub recv: Typed,
    /// The elements in the block of each rank of the (local) group, or `None` if all have as many as this rank's.
    pub counts: Option<Vec<usize>>,
    /// How to combine.
    pub op: Reduction,
}

impl Operation for ReduceScatter {
    /// With the reducer, where each rank's block starts in the packed result, and where the last one ends.
    type Plan = (Reducer, Vec<usize>);
    type Output = ();

    fn check(&self, comm: &Comm) -> Result<(Signature, Self::Plan)> {
        let (rank, size) = (comm.rank() as usize, comm.size() as usize);
        let counts = self.counts.clone().unwrap_or_else(|| vec![self.recv.count(); size]);
        let total = counts.iter().copied().try_fold(0, usize::checked_add);
        if counts.len() != size || total != Some(self.send.count()) {
            fail!(
                Count,
                "there must be {size} counts, which add up to the {} elements of the vector",
                self.send.count()
            );
        }
        let bounds = bounds(counts.into_iter().map(|count| count * self.send.datatype().size()));
        check_own_block(bounds[rank + 1] - bounds[rank], self.recv.len())?;
        let reducer = Reducer::new(&self.op, &self.send)?;
        Ok((Signature::of(Kind::ReduceScatter).with_op(&self.op), (reducer, bounds)))
    }

    async fn execute(&self, (reducer, bounds): &Self::Plan, call: &Call<'_>) -> Result<()> {
        let on_devices = || device::reduce(call, &self.op, (&self.send, Some(&self.recv)), Delivery::Blocks(bounds));
        if self.send.len() >= device::LONG && boxed(on_devices).await? {
            return Ok(());
        }
        let mut vectors = Vectors::input_only(&self.send)?;
        let (team, operands, recv) = (call.team(), vectors.operands(reducer), self.recv.buffer());
        if call.remote().is_none() && reduce::halving::is_chosen(&team, Family::ReduceScatter, &operands) {
            let call = call.taking(Way::Long);
            let team = call.team();
            // A rank with a short vector would be at its host's board, and hear no message.
            if team.forced(Family::ReduceScatter).is_none() && (team.is_host() || team.hosts(Family::Reduce).is_some())
            {
                reduce::run(&team, &mut Operands::empty(reducer), 0).await?;
            }
            halving::reduce_scatter(&team, operands, bounds, &recv).await
        } else {
            tree::reduce_scatter(&team, operands, bounds, &recv).await
        }
    }
}

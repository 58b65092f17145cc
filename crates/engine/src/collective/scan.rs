//! Each rank gets the combination of the vectors before it, with or without its own.
//!
//! Recursive doubling from distance 1. Each rank keeps the value of its subtree, and puts the value of a subtree to its
//! left in front of its prefix. A prefix is thus the one tree over the ranks that it covers, bit for bit.
//!
//! Any team. `⌈log n⌉` rounds; in each, a rank sends at most `m` bytes. It holds `2m` extra.

use rankwire_datatype::Typed;
use rankwire_datatype::copy::copy;

use super::binomial::distances;
use super::device::{self, Delivery};
use super::memory::Scratch;
use super::reduction::{Operands, Reducer, Side, Vectors, check_lengths};
use super::{Call, Kind, Operation, Reduction, Signature, Team, boxed};
use crate::{Comm, Result};

/// `MPI_Scan`.
pub struct Scan {
    /// This rank's vector, or `None` if it is in `recv`.
    pub send: Option<Typed>,
    /// Where the prefix goes.
    pub recv: Typed,
    /// How to combine.
    pub op: Reduction,
}

/// `MPI_Exscan`: the prefix leaves out the rank's own vector, and rank 0's `recv` is not touched.
pub struct Exscan(pub Scan);

impl Operation for Scan {
    type Plan = Reducer;
    type Output = ();

    fn check(&self, comm: &Comm) -> Result<(Signature, Reducer)> {
        self.check_as(Kind::Scan, comm)
    }

    async fn execute(&self, reducer: &Reducer, call: &Call<'_>) -> Result<()> {
        self.run(reducer, &call.team(), true).await
    }
}

impl Operation for Exscan {
    type Plan = Reducer;
    type Output = ();

    fn check(&self, comm: &Comm) -> Result<(Signature, Reducer)> {
        self.0.check_as(Kind::Exscan, comm)
    }

    async fn execute(&self, reducer: &Reducer, call: &Call<'_>) -> Result<()> {
        self.0.run(reducer, &call.team(), false).await
    }
}

impl Scan {
    fn check_as(&self, kind: Kind, comm: &Comm) -> Result<(Signature, Reducer)> {
        comm.check_intra()?;
        check_lengths(self.send.as_ref(), &self.recv)?;
        let reducer = Reducer::new(&self.op, &self.recv)?;
        Ok((Signature::of(kind).with_op(&self.op), reducer))
    }

    async fn run(&self, reducer: &Reducer, team: &Team<'_>, inclusive: bool) -> Result<()> {
        let (input, has_result) = (self.send.as_ref().unwrap_or(&self.recv), inclusive || team.rank() > 0);
        let vectors = (input, has_result.then_some(&self.recv));
        let on_devices = || device::reduce(team.call, &self.op, vectors, Delivery::Prefix { inclusive });
        if input.len() >= device::LONG && boxed(on_devices).await? {
            return Ok(());
        }
        let mut vectors =
            if has_result { Vectors::new(self.send.as_ref(), &self.recv)? } else { Vectors::input_only(input)? };
        scan(team, vectors.operands(reducer), inclusive).await?;
        vectors.store();
        Ok(())
    }
}

pub(super) async fn scan(team: &Team<'_>, mut prefix: Operands<'_>, inclusive: bool) -> Result<()> {
    let (me, size, reducer) = (team.rank(), team.size(), prefix.reducer);
    let (mut subtree, mut incoming) = (Scratch::new(prefix.len())?, Scratch::new(prefix.len())?);
    copy(&mut subtree, prefix.value());
    let mut has_prefix = inclusive;
    for width in distances(size).filter(|width| me ^ width < size) {
        let other = me ^ width;
        // The joined subtree's value matters only to ranks after it.
        let is_needed = (me | (2 * width - 1)) + 1 < size;
        if is_needed {
            team.exchange((other, &subtree[..]), (other, &mut incoming[..])).await?;
        } else if me < other {
            team.send(other, &subtree[..]).await?;
        } else {
            team.recv(other, &mut incoming[..]).await?;
        }
        match Side::of(other, me) {
            Side::Left if is_needed => reducer.fold_left(&incoming, &mut subtree),
            Side::Right if is_needed => reducer.fold_right(&mut subtree, &incoming),
            _ => {}
        }
        if other < me {
            if std::mem::replace(&mut has_prefix, true) {
                prefix.merge(0..incoming.len(), &incoming, Side::Left);
            } else {
                copy(prefix.replace(), &incoming);
            }
        }
    }
    if inclusive {
        prefix.settle();
    }
    Ok(())
}

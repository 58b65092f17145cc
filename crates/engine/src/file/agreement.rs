//! Making all ranks of a file see one outcome, so that none goes on alone after a failure.

use bytemuck::{Pod, Zeroable};

use crate::collective::{Call, Kind, Lent, Operation, Signature, Team, allgather, bcast};
use crate::{Comm, Error, ErrorClass, Result, fail};

/// No error string of either ABI holds more.
const MESSAGE_LEN: usize = 512;

/// What one rank tells all others.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Vote<T> {
    has_failed: u32,
    /// That of its error, if it has.
    class: u32,
    value: T,
}

/// Every rank's value, unless some rank failed. Those that did keep their own error, and the rest get the first one's.
pub async fn exchange<T: Pod + Send>(team: &Team<'_>, own: Result<T>) -> Result<Vec<T>> {
    let mut votes = vec![Vote::<T>::zeroed(); team.size() as usize];
    votes[team.rank() as usize] = match &own {
        Ok(value) => Vote { value: *value, ..Vote::zeroed() },
        Err(error) => Vote { has_failed: 1, class: error.class().to_byte(ErrorClass::Io).into(), ..Vote::zeroed() },
    };
    allgather::run(team, &Lent::even(&mut votes, team.size())).await?;
    let Some(rank) = votes.iter().position(|vote| vote.has_failed != 0) else {
        return Ok(votes.into_iter().map(|vote| vote.value).collect());
    };
    let mut message = own.as_ref().err().map(Error::to_string).unwrap_or_default().into_bytes();
    message.resize(MESSAGE_LEN, 0);
    bcast::run(team, &Lent::of(&mut message), rank as u32).await?;
    own?;
    let (class, message) = (ErrorClass::from_byte(votes[rank].class as u8), String::from_utf8_lossy(&message));
    Err(Error::new(class, format!("rank {rank} of the file's group failed: {}", message.trim_end_matches('\0'))))
}

struct Exchange(Result<u64>);

impl Operation for Exchange {
    type Plan = ();
    type Output = Vec<u64>;

    fn check(&self, _: &Comm) -> Result<(Signature, ())> {
        Ok((Signature::of(Kind::FileControl), ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<Vec<u64>> {
        exchange(&call.team(), self.0.clone()).await
    }
}

/// [`exchange`] as a blocking collective of its own.
pub fn collect(comm: &Comm, own: Result<u64>) -> Result<Vec<u64>> {
    comm.block_on(comm.perform(&Exchange(own)))
}

/// Waits for all ranks, and fails if any has.
pub fn agree<T>(comm: &Comm, own: Result<T>) -> Result<T> {
    collect(comm, own.as_ref().map(|_| 0).map_err(Error::clone))?;
    own
}

/// The same, and fails too unless all ranks pass one value of the argument `what`.
pub fn agree_on(comm: &Comm, what: &str, own: Result<u64>) -> Result<()> {
    let values = collect(comm, own)?;
    if let Some(rank) = values.iter().position(|&value| value != values[0]) {
        fail!(NotSame, "ranks 0 and {rank} differ in {what}, but all ranks of a file must pass the same");
    }
    Ok(())
}

/// Has rank 0 do something for all, and gives its outcome to all.
pub fn delegate(comm: &Comm, action: impl FnOnce() -> Result<u64>) -> Result<u64> {
    Ok(collect(comm, if comm.rank() == 0 { action() } else { Ok(0) })?[0])
}

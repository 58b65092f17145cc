//! Agreeing on whether long calls go between devices.
//!
//! All ranks must choose alike, and only each knows its own memory, so they vote: at the first long call, the second,
//! the fourth and so on, which costs a program without a GPU next to nothing. One yes holds for good.
//!
//! A rank that wrongly has less data comes to neither the vote nor the devices' algorithms. So a call first *rehearses*
//! the host's algorithm, where that rank is waiting, and one of the two finds the other's signature there.

use std::future::poll_fn;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::Poll;

use rankwire_datatype::{Buffer, Kernel};

use super::Delivery;
use crate::Result;
use crate::collective::reduction::{Operands, Reducer};
use crate::collective::tuning::Family;
use crate::collective::{Call, Lent, Team, allgather, allreduce, bcast, reduce, scan};

const MOST_CALLS_BETWEEN_VOTES: u64 = 1024;

/// The long calls of one order, which are numbered from 1.
#[derive(Default)]
pub struct Votes {
    calls: AtomicU64,
    /// The latest call whose vote is over.
    decided: AtomicU64,
    /// The call at which a rank said yes, or zero.
    carried: AtomicU64,
}

#[cfg(test)]
impl Votes {
    /// As if a rank had said yes at the first call.
    pub fn carry(&self) {
        [&self.calls, &self.decided, &self.carried].into_iter().for_each(|count| count.store(1, Relaxed));
    }
}

/// The latest call with a vote, up to this one.
fn latest_vote(call: u64) -> u64 {
    match call {
        0 => 0,
        1..MOST_CALLS_BETWEEN_VOTES => 1 << call.ilog2(),
        _ => call - call % MOST_CALLS_BETWEEN_VOTES,
    }
}

/// How a call's data would move on the host.
#[derive(Clone, Copy)]
pub enum Flow<'a> {
    Bcast(u32),
    Allgather,
    Reduction(Delivery<'a>, Kernel),
}

impl Flow<'_> {
    fn family(self) -> Option<Family> {
        match self {
            Self::Bcast(_) => Some(Family::Bcast),
            Self::Allgather => Some(Family::Allgather),
            Self::Reduction(Delivery::Everyone, _) => Some(Family::Allreduce),
            Self::Reduction(Delivery::Root(_), _) => Some(Family::Reduce),
            Self::Reduction(Delivery::Blocks(_), _) => Some(Family::ReduceScatter),
            Self::Reduction(Delivery::Prefix { .. }, _) => None,
        }
    }

    /// Goes through the host's algorithm with no data.
    async fn rehearse(self, team: &Team<'_>) -> Result<()> {
        match self {
            Self::Bcast(root) => bcast::run(team, &Buffer::empty(), root).await,
            Self::Allgather => allgather::run(team, &Lent::even::<u8>(&mut [], team.size())).await,
            Self::Reduction(delivery, kernel) => {
                let reducer = Reducer::Builtin(kernel);
                let mut nothing = Operands::empty(&reducer);
                match delivery {
                    Delivery::Everyone => allreduce::run(team, &mut nothing).await,
                    Delivery::Root(root) => reduce::run(team, &mut nothing, root).await,
                    Delivery::Blocks(_) => reduce::run(team, &mut nothing, 0).await,
                    Delivery::Prefix { inclusive } => scan::scan(team, nothing, inclusive).await,
                }
            }
        }
    }
}

/// Whether a long call, marked with [`Way::Devices`](crate::collective::Way::Devices), is to go that way. This must be
/// the call's first step, and every rank must take it.
pub async fn is_chosen(call: &Call<'_>, flow: Flow<'_>) -> Result<bool> {
    let (team, votes) = (call.team(), &call.queue().votes);
    let is_forced = flow.family().is_some_and(|family| team.forced(family).is_some());
    if is_forced || team.size() == 1 || !call.is_in_order() || call.remote().is_some() {
        return Ok(false);
    }
    let number = votes.calls.fetch_add(1, Relaxed) + 1;
    poll_fn(|_| if votes.decided.load(Acquire) >= latest_vote(number - 1) { Poll::Ready(()) } else { Poll::Pending })
        .await;
    let (was_carried, is_vote) = ((1..number).contains(&votes.carried.load(Relaxed)), latest_vote(number) == number);
    if !was_carried && !is_vote {
        return Ok(false);
    }
    let outcome = match flow.rehearse(&team).await {
        Ok(()) if !was_carried => vote(&team).await,
        rehearsal => rehearsal.map(|()| true),
    };
    if is_vote {
        if !was_carried && outcome == Ok(true) {
            votes.carried.store(number, Relaxed);
        }
        votes.decided.store(number, Release);
        call.comm.engine().wake_sleepers();
    }
    outcome
}

async fn vote(team: &Team<'_>) -> Result<bool> {
    let mut ballots = vec![u8::from(rankwire_device::is_in_use()); team.size() as usize];
    allgather::run(team, &Lent::even(&mut ballots, team.size())).await?;
    Ok(ballots.contains(&1))
}

#[cfg(test)]
mod tests {
    use super::latest_vote;

    #[test]
    fn votes_grow_rare() {
        let votes: Vec<_> = (1..4000).filter(|&call| latest_vote(call) == call).collect();
        assert_eq!(votes, [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 3072]);
    }
}

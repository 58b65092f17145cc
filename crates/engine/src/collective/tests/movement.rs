//! One checked call of each collective that only moves data.

use std::sync::Arc;

use super::support::{Case, UNTOUCHED, pattern};
use crate::Comm;
use crate::collective::{Allgather, Alltoall, Bcast, Blocks, Gather, Gatherv, Root, Scatter, Scatterv};

pub async fn bcast(comm: &Arc<Comm>, case: Case) {
    let data = pattern(case.root, 0, case.count);
    let mut words = if comm.rank() == case.root { case.words(comm, &data) } else { case.blank(comm, case.count) };
    case.run(comm, Bcast { buffer: words.buffer(), root: Root::Rank(case.root) }).await;
    case.expect(comm, "bcast", &words, &data);
}

/// The count of each rank's block, all blocks end to end, and the same with only the caller's block if it is in place.
fn gathered(comm: &Comm, case: Case, varied: bool) -> (Vec<usize>, Vec<u64>, Vec<u64>) {
    let counts: Vec<usize> = (0..comm.size()).map(|rank| case.count_of(rank, varied)).collect();
    let block = |rank: u32| pattern(rank, 0, counts[rank as usize]);
    let at_first =
        |rank| if case.in_place && rank == comm.rank() { block(rank) } else { vec![UNTOUCHED; counts[rank as usize]] };
    let (all, initial) = ((0..comm.size()).flat_map(block).collect(), (0..comm.size()).flat_map(at_first).collect());
    (counts, all, initial)
}

pub async fn gather(comm: &Arc<Comm>, case: Case, varied: bool) {
    let mut own = case.words(comm, &pattern(comm.rank(), 0, case.count_of(comm.rank(), varied)));
    let mut gather = Gather { send: Some(own.buffer()), recv: Blocks::default(), root: Root::Rank(case.root) };
    let mut at_root = (comm.rank() == case.root).then(|| {
        let (counts, all, initial) = gathered(comm, case, varied);
        (counts, all, case.words(comm, &initial))
    });
    if let Some((counts, _, words)) = &mut at_root {
        gather.recv = words.blocks(counts, varied);
        gather.send.take_if(|_| case.in_place);
    }
    if varied {
        case.run(comm, Gatherv(gather)).await
    } else {
        case.run(comm, gather).await
    }
    if let Some((_, all, words)) = &at_root {
        case.expect(comm, "gather", words, all);
    }
}

pub async fn scatter(comm: &Arc<Comm>, case: Case, varied: bool) {
    let count = case.count_of(comm.rank(), varied);
    let mut own = case.blank(comm, count);
    let mut scatter = Scatter { send: Blocks::default(), recv: Some(own.buffer()), root: Root::Rank(case.root) };
    let mut at_root = (comm.rank() == case.root).then(|| {
        let (counts, all, _) = gathered(comm, case, varied);
        (counts, case.words(comm, &all))
    });
    if let Some((counts, words)) = &mut at_root {
        scatter.send = words.blocks(counts, varied);
        scatter.recv.take_if(|_| case.in_place);
    }
    let expected = if scatter.recv.is_some() { pattern(comm.rank(), 0, count) } else { vec![UNTOUCHED; count] };
    if varied {
        case.run(comm, Scatterv(scatter)).await
    } else {
        case.run(comm, scatter).await
    }
    case.expect(comm, "scatter", &own, &expected);
}

pub async fn allgather(comm: &Arc<Comm>, case: Case, varied: bool) {
    let (counts, all, initial) = gathered(comm, case, varied);
    let mut own = case.words(comm, &pattern(comm.rank(), 0, counts[comm.rank() as usize]));
    let mut words = case.words(comm, &initial);
    case.run(comm, Allgather { send: (!case.in_place).then(|| own.buffer()), recv: words.blocks(&counts, varied) })
        .await;
    case.expect(comm, "allgather", &words, &all);
}

pub async fn alltoall(comm: &Arc<Comm>, case: Case, varied: bool) {
    let me = comm.rank();
    let counts: Vec<usize> = (0..comm.size()).map(|rank| case.count_of(rank + me, varied)).collect();
    let outgoing: Vec<u64> = (0..).zip(&counts).flat_map(|(to, &count)| pattern(me, to, count)).collect();
    let incoming: Vec<u64> = (0..).zip(&counts).flat_map(|(from, &count)| pattern(from, me, count)).collect();
    let mut send = case.words(comm, &outgoing);
    let mut recv = if case.in_place { case.words(comm, &outgoing) } else { case.blank(comm, incoming.len()) };
    let blocks = (!case.in_place).then(|| send.blocks(&counts, varied));
    case.run(comm, Alltoall { send: blocks, recv: recv.blocks(&counts, varied) }).await;
    case.expect(comm, "alltoall", &recv, &incoming);
}

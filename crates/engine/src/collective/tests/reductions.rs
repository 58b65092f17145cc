//! One call of each reduction, whose bits are compared with the tree's.

use std::sync::Arc;

use super::support::{Arithmetic, Case, UNTOUCHED, Words};
use crate::Comm;
use crate::collective::{Allreduce, Exscan, Reduce, ReduceScatter, Root, Scan};

/// The input, and the output as it is before the call.
fn vectors(comm: &Comm, case: Case, arithmetic: Arithmetic) -> (Words, Words) {
    let input = arithmetic.input(comm.rank(), case.count);
    let output = if case.in_place { input.clone() } else { vec![UNTOUCHED; case.count] };
    (arithmetic.words(&case, &input), arithmetic.words(&case, &output))
}

pub async fn reduce(comm: &Arc<Comm>, case: Case, arithmetic: Arithmetic) {
    let (is_root, (mut input, mut output)) = (comm.rank() == case.root, vectors(comm, case, arithmetic));
    let (send, recv) = ((!case.in_place || !is_root).then(|| input.typed()), is_root.then(|| output.typed()));
    case.run(comm, Reduce { send, recv, op: arithmetic.reduction(&case), root: Root::Rank(case.root) }).await;
    case.expect(comm, "input after reduce", &input, &arithmetic.input(comm.rank(), case.count));
    if is_root {
        case.expect(comm, "reduce", &output, &arithmetic.expected(0..comm.size(), case.count));
    }
}

pub async fn allreduce(comm: &Arc<Comm>, case: Case, arithmetic: Arithmetic) {
    let (mut input, mut output) = vectors(comm, case, arithmetic);
    let send = (!case.in_place).then(|| input.typed());
    case.run(comm, Allreduce { send, recv: output.typed(), op: arithmetic.reduction(&case) }).await;
    case.expect(comm, "allreduce", &output, &arithmetic.expected(0..comm.size(), case.count));
}

pub async fn scan(comm: &Arc<Comm>, case: Case, arithmetic: Arithmetic, inclusive: bool) {
    let (mut input, mut output) = vectors(comm, case, arithmetic);
    let covered = comm.rank() + u32::from(inclusive);
    let expected = if covered == 0 { output.values() } else { arithmetic.expected(0..covered, case.count) };
    let scan =
        Scan { send: (!case.in_place).then(|| input.typed()), recv: output.typed(), op: arithmetic.reduction(&case) };
    if inclusive {
        case.run(comm, scan).await
    } else {
        case.run(comm, Exscan(scan)).await
    }
    case.expect(comm, "scan", &output, &expected);
}

pub async fn reduce_scatter(comm: &Arc<Comm>, case: Case, arithmetic: Arithmetic, varied: bool) {
    let counts: Vec<usize> = (0..comm.size()).map(|rank| case.count_of(rank, varied)).collect();
    let (rank, total) = (comm.rank() as usize, counts.iter().sum());
    let (start, count) = (counts[..rank].iter().sum(), counts[rank]);
    let (mut input, mut output) = vectors(comm, Case { count: total, ..case }, arithmetic);
    let send = if case.in_place { output.typed() } else { input.typed() };
    let (recv, op) = (output.part(0, count), arithmetic.reduction(&case));
    let mut expected = output.values();
    expected[..count].copy_from_slice(&arithmetic.expected(0..comm.size(), total)[start..][..count]);
    case.run(comm, ReduceScatter { send, recv, counts: varied.then_some(counts), op }).await;
    case.expect(comm, "reduce_scatter", &output, &expected);
}

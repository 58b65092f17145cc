//! Every algorithm, forced, at every small size and at a large one.

use std::cell::Cell;
use std::sync::Arc;

use rankwire_bootstrap::settings::Settings;

use super::support::{Arithmetic, Case, Form, forcing};
use super::{movement, reductions};
use crate::Comm;
use crate::collective::Barrier;
use crate::collective::tuning::{Algorithm, MENU};
use crate::sim::Simulation;

const ONE_HOST: &[u32] = &[];
const UNEQUAL_HOSTS: &[u32] = &[3, 1, 6, 2];
const ALIGNED_HOSTS: &[u32] = &[4];
const SHORT: &[usize] = &[75, 1, 2, 5, 33, 0, 100, 1, 40];

/// The automatic choice, and then settings that between them force every algorithm that is `wanted`.
fn all_settings(wanted: fn(&Algorithm) -> bool) -> impl Iterator<Item = Settings> {
    let nth = move |index: usize| {
        let choose = |(operation, all): (_, &[Algorithm])| {
            Some((operation, all.iter().copied().filter(wanted).nth(index)?.name()))
        };
        Some(MENU.into_iter().filter_map(choose).collect::<Vec<_>>()).filter(|choices| !choices.is_empty())
    };
    [Settings::default()].into_iter().chain((0..).map_while(nth).map(|choices| forcing(&choices)))
}

/// One checked call. Where each rank has a block, the count is divided among them. `either` picks between two forms.
async fn call(operation: &str, comm: &Arc<Comm>, case: Case, arithmetic: Arithmetic, either: bool) {
    let blocks = Case { count: case.count.div_ceil(comm.size() as usize), ..case };
    match operation {
        "barrier" => case.run(comm, Barrier).await,
        "bcast" => movement::bcast(comm, case).await,
        "gather" => movement::gather(comm, blocks, either).await,
        "scatter" => movement::scatter(comm, blocks, either).await,
        "allgather" => movement::allgather(comm, blocks, either).await,
        "alltoall" => movement::alltoall(comm, blocks, false).await,
        "reduce" => reductions::reduce(comm, case, arithmetic).await,
        "allreduce" => reductions::allreduce(comm, case, arithmetic).await,
        "reduce_scatter" => reductions::reduce_scatter(comm, blocks, arithmetic, either).await,
        "scan" => reductions::scan(comm, case, arithmetic, either).await,
        _ => panic!("{operation} has no test"),
    }
}

/// Calls each operation that is forced, or all if none is, once with each of `counts`.
async fn calls(comm: Arc<Comm>, seed: u64, counts: &[usize], arrived: &Cell<u32>) {
    let forced: Vec<&str> = comm.engine().settings().collectives.iter().map(|(name, _)| name.as_str()).collect();
    let all = MENU.iter().map(|&(name, _)| name).chain(["scan"]);
    let mut random = fastrand::Rng::with_seed(seed);
    for (round, &count) in (1..).zip(counts) {
        arrived.set(arrived.get() + 1);
        for operation in all.clone().filter(|name| forced.is_empty() || forced.contains(name)) {
            // Persistent calls skip the board and `v` forms skip the trees, so the first round has neither.
            let case = Case { form: Form::ALL[round as usize % 3], ..Case::random(&mut random, count, comm.size()) };
            call(operation, &comm, case, Arithmetic::ALL[(round + round / 3 + 1) as usize % 3], round % 2 == 0).await;
            assert!(operation != "barrier" || arrived.get() >= round * comm.size(), "a rank left the barrier early");
        }
    }
}

fn check(sizes: impl Iterator<Item = u32>, hosts: &[u32], counts: &[usize]) {
    check_some(sizes, hosts, counts, |_| true);
}

fn check_some(sizes: impl Iterator<Item = u32>, hosts: &[u32], counts: &[usize], wanted: fn(&Algorithm) -> bool) {
    for size in sizes {
        for (index, settings) in (0..).zip(all_settings(wanted)) {
            let (seed, arrived) = (u64::from(size * 100 + index), Cell::new(0));
            println!("{size} ranks, seed {seed}, forcing {:?}", settings.collectives);
            let simulation = Simulation::new(size, seed).hosts(hosts).crowded((size + index).is_multiple_of(2));
            simulation.settings(settings).run(|world| calls(world, seed, counts, &arrived));
        }
    }
}

#[test]
fn sizes_to_33_on_one_host() {
    check(1..=33, ONE_HOST, SHORT);
}

#[test]
fn sizes_to_33_on_unequal_hosts() {
    check(1..=33, UNEQUAL_HOSTS, SHORT);
}

#[test]
fn hosts_that_are_subtrees() {
    check([5, 8, 11, 16, 23].into_iter(), ALIGNED_HOSTS, SHORT);
}

#[test]
fn data_of_many_pieces() {
    check([2, 3].into_iter(), ONE_HOST, &[40_001, 16_384, 33_000]);
    check([7].into_iter(), UNEQUAL_HOSTS, &[20_001, 9000]);
}

#[test]
fn size_1024_on_one_host() {
    check([1024].into_iter(), ONE_HOST, &[3]);
}

#[test]
fn size_1024_on_unequal_hosts() {
    // An algorithm that is forced to use messages ignores the hosts.
    check_some([1024].into_iter(), &[48, 1, 64, 15], &[3], |algorithm| !algorithm.uses_messages());
}

#[test]
fn blocks_of_any_size_go_to_all() {
    for size in 1..=33 {
        Simulation::new(size, size.into()).hosts(UNEQUAL_HOSTS).run(|world| async move {
            let mut random = fastrand::Rng::with_seed(size.into());
            movement::alltoall(&world, Case::random(&mut random, 5, size), true).await;
        });
    }
}

//! Every algorithm, forced, at every small size and at a large one.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rankwire_bootstrap::settings::Settings;

use super::support::{Arithmetic, Case, forcing};
use super::{movement, reductions};
use crate::Comm;
use crate::collective::Barrier;
use crate::collective::tuning::MENU;
use crate::sim::Simulation;

const ONE_HOST: &[u32] = &[];
const UNEQUAL_HOSTS: &[u32] = &[3, 1, 6, 2];
const ALIGNED_HOSTS: &[u32] = &[4];

/// The automatic choice, and then settings that between them force every algorithm.
fn all_settings() -> impl Iterator<Item = Settings> {
    let longest = MENU.iter().map(|(_, algorithms)| algorithms.len()).max().unwrap();
    let nth = |index: usize| -> Vec<_> {
        MENU.iter().filter_map(|&(operation, algorithms)| Some((operation, algorithms.get(index)?.name()))).collect()
    };
    [Settings::default()].into_iter().chain((0..longest).map(move |index| forcing(&nth(index))))
}

/// Calls every collective with each of `counts`: for a vector, and divided among the ranks where each has a block.
async fn all_collectives(comm: Arc<Comm>, seed: u64, counts: &[usize], arrived: Arc<AtomicU32>) {
    let (comm, mut random) = (&comm, fastrand::Rng::with_seed(seed));
    for (round, &count) in (1..).zip(counts) {
        let [varied, inclusive] = [random.bool(), random.bool()];
        let any = Arithmetic::ALL[random.usize(..3)];
        let mut case = |count| Case::random(&mut random, count, comm.size());
        let block = count.div_ceil(comm.size() as usize);

        arrived.fetch_add(1, Relaxed);
        case(0).run(comm, Barrier).await;
        assert!(arrived.load(Relaxed) >= round * comm.size(), "a rank left the barrier early");

        movement::bcast(comm, case(count)).await;
        for varied in [false, true] {
            movement::gather(comm, case(block), varied).await;
            movement::scatter(comm, case(block), varied).await;
            movement::allgather(comm, case(block), varied).await;
        }
        movement::alltoall(comm, case(block), false).await;
        for arithmetic in Arithmetic::ALL {
            reductions::reduce(comm, case(count), arithmetic).await;
            reductions::allreduce(comm, case(count), arithmetic).await;
        }
        reductions::scan(comm, case(count), any, inclusive).await;
        reductions::reduce_scatter(comm, case(block), any, varied).await;
    }
}

fn check(sizes: impl Iterator<Item = u32>, hosts: &[u32], counts: &'static [usize]) {
    for size in sizes {
        for (index, settings) in (0..).zip(all_settings()) {
            let (seed, arrived) = (u64::from(size) * 100 + index, Arc::new(AtomicU32::new(0)));
            println!("{size} ranks, seed {seed}, forcing {:?}", settings.collectives);
            let simulation = Simulation::new(size, seed)
                .hosts(hosts)
                .settings(settings)
                .crowded((size + index as u32).is_multiple_of(2));
            simulation.run(|world| all_collectives(world, seed, counts, Arc::clone(&arrived)));
        }
    }
}

#[test]
fn sizes_to_33_on_one_host() {
    check(1..=33, ONE_HOST, &[0, 1, 75]);
}

#[test]
fn sizes_to_33_on_unequal_hosts() {
    check(1..=33, UNEQUAL_HOSTS, &[0, 1, 75]);
}

#[test]
fn hosts_that_are_subtrees() {
    check([5, 8, 11, 16, 23].into_iter(), ALIGNED_HOSTS, &[1, 75]);
}

#[test]
fn data_of_many_pieces() {
    check([2, 3].into_iter(), ONE_HOST, &[40_001]);
    check([7].into_iter(), UNEQUAL_HOSTS, &[20_001]);
}

#[test]
fn size_1024_on_one_host() {
    check([1024].into_iter(), ONE_HOST, &[3]);
}

#[test]
fn size_1024_on_unequal_hosts() {
    check([1024].into_iter(), &[48, 1, 64, 15], &[3]);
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

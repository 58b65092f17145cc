//! Ranks whose sizes disagree by so much that they choose different algorithms.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use rankwire_datatype::{Named, Op};

use super::support::{Arithmetic, Case, Words};
use super::{movement, reductions};
use crate::collective::device::LONG;
use crate::collective::{
    Allgather, Allreduce, Alltoall, Barrier, Bcast, Order, Reduce, ReduceScatter, Reduction, Root, Scan, Scatter,
};
use crate::progress::poll_once;
use crate::sim::Simulation;
use crate::{Comm, Result};

const LONG_WORDS: usize = LONG / 8 + 8;
/// One host, a host for each rank, and hosts of two.
const PLACEMENTS: [&[u32]; 3] = [&[], &[1], &[2]];

async fn call(comm: &Comm, name: &str, count: usize) -> Result<()> {
    let (size, op, root) = (comm.size() as usize, Reduction::Builtin(Op::Sum), Root::Rank(0));
    let zeros = |count| Words::new(&vec![0; count], Named::Uint64, false);
    let has_blocks = matches!(name, "MPI_Allgather" | "MPI_Alltoall" | "MPI_Scatter");
    let (mut own, mut all) = (zeros(count), zeros(if has_blocks { size * count } else { size * count.div_ceil(size) }));
    let mut blocks = || all.blocks(&vec![count; size], false);
    match name {
        "MPI_Bcast" => comm.perform(&Bcast { buffer: own.buffer(), root }).await,
        "MPI_Scatter" => comm.perform(&Scatter { send: blocks(), recv: Some(own.buffer()), root }).await,
        "MPI_Allgather" => comm.perform(&Allgather { send: None, recv: blocks() }).await,
        "MPI_Alltoall" => comm.perform(&Alltoall { send: None, recv: blocks() }).await,
        "MPI_Allreduce" => comm.perform(&Allreduce { send: None, recv: own.typed(), op }).await,
        "MPI_Scan" => comm.perform(&Scan { send: None, recv: own.typed(), op }).await,
        "MPI_Reduce" => {
            comm.perform(&Reduce { send: Some(own.typed()), recv: Some(all.part(0, count)), op, root }).await
        }
        _ => {
            let recv = own.part(0, count.div_ceil(size));
            comm.perform(&ReduceScatter { send: all.typed(), recv, counts: None, op }).await
        }
    }
}

/// Runs the call until a rank fails, which ends a real job too. Gives the ranks that had succeeded by then.
fn expect_mismatch(name: &str, hosts: &[u32], on_devices: bool, counts: &[usize]) -> Vec<u32> {
    let (failure, done) = (&RefCell::new(None), &RefCell::new(Vec::new()));
    println!("{name} of {counts:?} on hosts of {hosts:?}, on devices: {on_devices}");
    Simulation::new(counts.len() as u32, 1).hosts(hosts).ideal().run(|world| async move {
        world.perform(&Barrier).await.unwrap();
        if on_devices {
            world.collectives.queue(Order::Blocking).votes.carry();
        }
        let mut call = pin!(call(&world, name, counts[world.rank() as usize]));
        poll_fn(|_| {
            match failure.take().map(Err).or_else(|| poll_once(call.as_mut())) {
                Some(Ok(())) => done.borrow_mut().push(world.rank()),
                Some(Err(error)) => _ = failure.replace(Some(error)),
                None => return Poll::Pending,
            }
            Poll::Ready(())
        })
        .await;
    });
    let error = failure.take().expect("a rank should fail").to_string();
    assert!(error.contains(&format!("in {name}")) && error.ends_with("counts and datatypes must agree"), "{error}");
    done.take()
}

#[test]
fn sizes_on_both_sides_of_the_vote_are_an_error() {
    let reductions = ["MPI_Reduce", "MPI_Allreduce", "MPI_Reduce_scatter", "MPI_Scan"];
    for name in ["MPI_Bcast", "MPI_Allgather", "MPI_Alltoall"].into_iter().chain(reductions) {
        for (hosts, on_devices) in PLACEMENTS.into_iter().flat_map(|hosts| [(hosts, false), (hosts, true)]) {
            for (size, odd_one) in [(2, 0), (2, 1), (3, 2), (5, 0), (5, 1), (5, 4)] {
                for (most, odd) in
                    [0, LONG_WORDS / 2].into_iter().flat_map(|few| [(few, LONG_WORDS), (LONG_WORDS, few)])
                {
                    let counts: Vec<_> = (0..size).map(|rank| if rank == odd_one { odd } else { most }).collect();
                    expect_mismatch(name, hosts, on_devices, &counts);
                }
            }
        }
    }
}

#[test]
fn a_piece_of_long_data_is_not_taken_for_short_data() {
    let one_short = |size, rank, long, short| Vec::from_iter((0..size).map(|it| if it == rank { short } else { long }));
    for (name, rank, counts) in [
        ("MPI_Allreduce", 1, one_short(2, 1, 4096, 2048)),
        ("MPI_Bcast", 1, one_short(8, 1, 16 << 10, 2 << 10)),
        ("MPI_Scatter", 2, one_short(9, 2, 256, 128)),
    ] {
        assert!(!expect_mismatch(name, &[1], false, &counts).contains(&rank));
    }
}

#[test]
fn a_pair_exchanges_large_blocks_only_if_they_are_equal() {
    for in_place in [false, true] {
        Simulation::new(2, 1).hosts(&[2]).run(|world| async move {
            movement::alltoall(&world, Case { in_place, ..Case::plain(LONG_WORDS) }, false).await;
        });
    }
    assert_eq!(expect_mismatch("MPI_Alltoall", &[2], false, &[2 * LONG / 8, 3 * LONG / 8]), []);
}

#[test]
fn the_devices_way_gives_the_same_results_after_its_rehearsal() {
    for hosts in PLACEMENTS {
        Simulation::new(3, 1).hosts(hosts).ideal().run(|world: Arc<Comm>| async move {
            world.collectives.queue(Order::Blocking).votes.carry();
            let (case, arithmetic) = (Case::plain(LONG_WORDS), Arithmetic::FloatSum);
            reductions::allreduce(&world, case, arithmetic).await;
            reductions::reduce(&world, Case { root: 1, ..case }, arithmetic).await;
            reductions::scan(&world, case, arithmetic, false).await;
            reductions::reduce_scatter(&world, case, arithmetic, false).await;
        });
    }
}

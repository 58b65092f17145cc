use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use super::dup::Dup;
use super::from_group::meeting_place;
use super::inter::{Bridge, Join, Merge};
use super::split::{Split, SplitType};
use super::subset::Subset;
use super::with_topology::ScatteredGraph;
use crate::collective::tests::support::{Case, UNTOUCHED, completion};
use crate::collective::{Allgather, Kind, NeighborAllgather, NeighborAlltoall};
use crate::sim::Simulation;
use crate::topology::{Cartesian, Edges};
use crate::{Comm, Similarity, Topology};

/// The world ranks that a collective on `comm` hears from, which shows that its members agree on group and context.
async fn members(world: &Comm, comm: &Arc<Comm>) -> Vec<u32> {
    let (case, size) = (Case::plain(1), comm.targets().size() as usize);
    let (mut own, mut all) = (case.words(comm, &[world.rank().into()]), case.blank(comm, size));
    case.run(comm, Allgather { send: Some(own.buffer()), recv: all.blocks(&vec![1; size], false) }).await;
    all.values().into_iter().map(|rank| rank as u32).collect()
}

async fn split(comm: &Comm, color: Option<u32>, key: i32) -> Option<Arc<Comm>> {
    comm.perform(&Split { color, key, host: None }).await.unwrap()
}

/// Seven ranks, of which the even ones face the odd ones.
async fn evens_and_odds(world: &Comm) -> Arc<Comm> {
    let side = split(world, Some(world.rank() % 2), 0).await.unwrap();
    let bridge = Bridge { comm: world, remote_leader: 3 - world.rank() % 2, tag: 5 };
    side.perform(&Join { local_leader: 1, bridge: Some(bridge) }).await.unwrap()
}

fn on_seven_ranks<F: Future<Output = ()>>(program: impl Fn(Arc<Comm>) -> F) {
    for (seed, hosts) in (0..).zip([&[7][..], &[3, 1, 3], &[1]]) {
        Simulation::new(7, seed).hosts(hosts).run(&program);
    }
}

#[test]
fn split_orders_by_key_and_then_by_rank() {
    on_seven_ranks(|world| async move {
        let rank = world.rank();
        match split(&world, (rank != 3).then_some(rank % 2), -(rank as i32) / 4).await {
            None => assert_eq!(rank, 3),
            Some(part) => assert_eq!(members(&world, &part).await, [&[4, 6, 0, 2][..], &[5, 1]][rank as usize % 2]),
        }
    });
}

#[test]
fn split_type_follows_the_hosts() {
    Simulation::new(5, 0).hosts(&[3, 2]).run(|world| async move {
        let host = world.perform(&Split::by_type(&world, Some(SplitType::Shared), 0)).await.unwrap().unwrap();
        assert_eq!(members(&world, &host).await, [&[0, 1, 2][..], &[3, 4]][world.rank() as usize / 3]);
        assert!(host.perform(&Split::by_type(&host, Some(SplitType::HardwareUnguided), 0)).await.unwrap().is_none());
    });
}

#[test]
fn pending_duplicates_get_distinct_contexts() {
    on_seven_ranks(|world| async move {
        let [(first, one), (second, other)] = [world.idup().unwrap(), world.idup().unwrap()];
        completion(&world, other).await.unwrap();
        completion(&world, one).await.unwrap();
        let [first, second] = [first.get().unwrap(), second.get().unwrap()];
        assert_ne!(first.context().bits(), second.context().bits());
        assert_eq!((first.compare(second), first.compare(first)), (Similarity::Congruent, Similarity::Identical));
        assert_eq!(members(&world, second).await, [0, 1, 2, 3, 4, 5, 6]);
    });
}

#[test]
fn a_group_meets_without_the_other_ranks() {
    on_seven_ranks(|world| async move {
        let group = world.group().include(&[5, 1, 4]).unwrap();
        if !group.contains(world.engine().me()) {
            return;
        }
        for parent in [Arc::clone(&world), meeting_place(world.engine(), group.clone(), "a name".as_ref())] {
            let comm = parent.create_group_async(&group, 9).await.unwrap().unwrap();
            assert_eq!(members(&world, &comm).await, [5, 1, 4]);
        }
    });
}

#[test]
fn tags_that_are_not_utf8_meet_in_different_places() {
    on_seven_ranks(|world| async move {
        let context = |tag| meeting_place(world.engine(), world.group().clone(), OsStr::from_bytes(tag)).context();
        assert_eq!(context(b"caf\xe8"), context(b"caf\xe8"));
        assert_ne!(context(b"caf\xe8"), context(b"caf\xe9"));
    });
}

#[test]
fn intercommunicators_are_copied_split_and_merged() {
    on_seven_ranks(|world| async move {
        let (rank, inter) = (world.rank(), evens_and_odds(&world).await);
        let copy = inter.perform(&Dup).await.unwrap();
        assert_eq!(members(&world, &copy).await, [&[1, 3, 5][..], &[0, 2, 4, 6]][rank as usize % 2]);
        assert_eq!((copy.compare(&inter), copy.compare(&world)), (Similarity::Congruent, Similarity::Unequal));

        match split(&inter, Some(rank / 2), 0).await {
            None => assert_eq!(rank, 6),
            Some(pair) => assert_eq!(members(&world, &pair).await, [rank ^ 1]),
        }

        let merged = inter.perform(&Merge { high: rank % 2 == 0 }).await.unwrap();
        assert_eq!(members(&world, &merged).await, [1, 3, 5, 0, 2, 4, 6]);
        let tied = inter.perform(&Merge { high: true }).await.unwrap();
        assert_eq!(members(&world, &tied).await[tied.rank() as usize], rank);
    });
}

#[test]
fn blocks_cross_a_small_torus_in_their_direction() {
    on_seven_ranks(|world| async move {
        let grid = Cartesian::new([(2, true), (1, true), (3, false)], 7).unwrap();
        let subset =
            Subset { kind: Kind::CartCreate, ranks: (0..6).collect(), topology: Some(Topology::Cartesian(grid)) };
        let Some(torus) = world.perform(&subset).await.unwrap() else { return assert_eq!(world.rank(), 6) };
        let (case, block) = (Case::plain(1), |rank: u32, slot: u64| u64::from(rank) * 10 + slot);
        let outgoing: Vec<u64> = (0..6).map(|slot| block(torus.rank(), slot)).collect();
        let (mut send, mut recv) = (case.words(&torus, &outgoing), case.blank(&torus, 6));
        case.run(&torus, NeighborAlltoall { send: send.blocks(&[1; 6], false), recv: recv.blocks(&[1; 6], false) })
            .await;
        let sources = torus.topology().unwrap().sources(torus.rank());
        let expected: Vec<u64> =
            (0..).zip(sources).map(|(slot, rank)| rank.map_or(UNTOUCHED, |rank| block(rank, slot ^ 1))).collect();
        assert_eq!(recv.values(), expected);
    });
}

#[test]
fn edges_reach_both_of_their_ends() {
    on_seven_ranks(|world| async move {
        // Each rank names the two edges that leave the next one.
        let at = |distance: u32| (world.rank() + distance) % 7;
        let edges = Edges::new(&[at(2) as i32, at(4) as i32], Some(&[10, 30]), 7).unwrap();
        let ring = world.perform(&ScatteredGraph::new(&world, &[at(1) as i32], &[2], &edges).unwrap()).await.unwrap();
        let graph = ring.topology().unwrap().distributed().unwrap();
        assert_eq!((graph.outgoing().ranks(), graph.outgoing().weights()), (&[at(1), at(3)][..], Some(&[10, 30][..])));
        let sources = graph.incoming().ranks();
        assert!(sources == [at(6), at(4)] || sources == [at(4), at(6)]);

        let case = Case::plain(1);
        let (mut own, mut recv) = (case.words(&ring, &[at(0).into()]), case.blank(&ring, 2));
        case.run(&ring, NeighborAllgather { send: own.buffer(), recv: recv.blocks(&[1; 2], false) }).await;
        assert_eq!(recv.values(), [sources[0].into(), u64::from(sources[1])]);
    });
}

//! Several collectives under way at once, and many communicators.

use rankwire_datatype::Op;

use super::support::{Arithmetic, Case, Form, Words, completion};
use super::{movement, reductions};
use crate::collective::{Allreduce, Order};
use crate::sim::Simulation;
use crate::{Comm, ContextId};

const HASH: Arithmetic = Arithmetic::Hash;
const COUNTS: [usize; 4] = [9000, 1, 300, 2];

/// A reduction, with its input and output.
fn allreduce(comm: &Comm, count: usize) -> (Allreduce, [Words; 2]) {
    let case = Case::plain(count);
    let mut words = [HASH.input(comm.rank(), count), vec![0; count]].map(|values| HASH.words(&case, &values));
    (Allreduce { send: Some(words[0].typed()), recv: words[1].typed(), op: HASH.reduction(&case) }, words)
}

#[test]
fn nonblocking_calls_overlap_each_other_and_a_blocking_one() {
    for (seed, hosts) in (0..).zip([&[6][..], &[2], &[3, 1, 2]].repeat(3)) {
        Simulation::new(6, seed).hosts(hosts).run(|world| async move {
            let begun =
                COUNTS.map(|count| allreduce(&world, count)).map(|(call, words)| (world.begin(call).unwrap(), words));
            reductions::allreduce(&world, Case::plain(3), HASH).await;
            for ((request, [_, output]), count) in begun.iter().zip(COUNTS).rev() {
                completion(&world, *request).await.unwrap();
                assert_eq!(output.values(), HASH.expected(0..6, count));
            }
        });
    }
}

#[test]
fn ranks_may_differ_on_whether_a_blocking_call_comes_before_a_nonblocking_one() {
    for (seed, hosts) in (0..).zip([&[5][..], &[1], &[3, 2]].repeat(2)) {
        Simulation::new(5, seed).hosts(hosts).run(|world| async move {
            for early in 0..5 {
                let (call, [_input, output]) = allreduce(&world, 2);
                let mut begin = std::iter::once_with(|| world.begin(call).unwrap());
                let begun = if world.rank() == early { begin.next() } else { None };
                reductions::allreduce(&world, Case::plain(3), HASH).await;
                completion(&world, begun.or_else(|| begin.next()).unwrap()).await.unwrap();
                assert_eq!(output.values(), HASH.expected(0..5, 2));
            }
        });
    }
}

#[test]
fn a_pair_goes_on_whichever_rank_the_broadcasts_leave_with_the_parcels() {
    for seed in 0..4 {
        Simulation::new(2, seed).hosts(&[2]).run(|world| async move {
            let mut random = fastrand::Rng::with_seed(seed);
            for _ in 0..100 {
                let case = Case { root: random.u32(..2), ..Case::plain(random.usize(..12_000) >> random.u32(..8)) };
                match random.u32(..5) {
                    0 => movement::alltoall(&world, case, false).await,
                    1 => reductions::allreduce(&world, case, HASH).await,
                    _ => movement::bcast(&world, case).await,
                }
            }
        });
    }
}

#[test]
fn persistent_calls_start_again_and_in_any_order() {
    for seed in 0..6 {
        Simulation::new(5, seed).hosts(&[3, 2]).run(|world| async move {
            let prepare = |(call, words): (Allreduce, _)| (call.recv.buffer(), world.prepare(call).unwrap(), words);
            let mut prepared = COUNTS.map(|count| allreduce(&world, count)).map(prepare);
            let mut random = fastrand::Rng::with_seed(seed * 10 + u64::from(world.rank()));
            for _ in 0..3 {
                random.shuffle(&mut prepared);
                for (output, request, _) in &prepared {
                    output.unpack(0, &vec![0; output.len()]);
                    world.engine().start_request(*request).unwrap();
                }
                reductions::allreduce(&world, Case::plain(3), HASH).await;
                for (output, request, words) in &prepared {
                    completion(&world, *request).await.unwrap();
                    assert_eq!(words[1].values(), HASH.expected(0..5, output.len() / 8));
                }
            }
        });
    }
}

#[test]
fn ranks_agree_on_messages_when_one_has_no_panel_left() {
    Simulation::new(3, 0).run(|world| async move {
        let panels = world.engine().panels().unwrap();
        let hoard: Vec<_> =
            std::iter::from_fn(|| panels.take(0)).take(if world.rank() == 1 { usize::MAX } else { 0 }).collect();
        reductions::allreduce(&world, Case::plain(3), HASH).await;
        assert!(matches!(world.collectives.queue(Order::Blocking).board.get(), Some(None)));

        drop(hoard);
        let next = Comm::new(world.engine(), ContextId::named(1), world.group().clone(), None, None);
        reductions::allreduce(&next, Case::plain(3), HASH).await;
        assert!(matches!(next.collectives.queue(Order::Blocking).board.get(), Some(Some(_))));
    });
}

#[test]
fn the_short_way_meets_the_general_one() {
    for size in 2..=9 {
        Simulation::new(size, size.into()).run(|world| async move {
            let (sum, case) = (Arithmetic::FloatSum, Case { form: Form::Nonblocking, ..Case::plain(3) });
            reductions::allreduce(&world, case, sum).await;
            if world.rank() % 2 == 1 {
                return reductions::allreduce(&world, case, sum).await;
            }
            let mut words = sum.words(&case, &sum.input(world.rank(), case.count));
            let data = words.typed();
            let element = data.datatype().as_named().unwrap();
            let short = world.begin_short_allreduce(&data.buffer(), data.buffer(), Op::Sum, element);
            completion(&world, short.unwrap().unwrap()).await.unwrap();
            assert_eq!(words.values(), sum.expected(0..size, case.count));
        });
    }
}

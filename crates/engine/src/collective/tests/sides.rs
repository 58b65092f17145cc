//! Collectives between the two sides of an intercommunicator.

use std::sync::Arc;

use super::support::{Arithmetic, Case, UNTOUCHED, pattern};
use crate::collective::*;
use crate::sim::Simulation;
use crate::{Comm, ContextId, Group};

/// Ranks below `cut` are one side. Data is numbered by rank in the world.
struct Sides {
    comm: Arc<Comm>,
    is_low: bool,
    me: u32,
    theirs: std::ops::Range<u32>,
}

impl Sides {
    fn new(world: &Comm, cut: u32) -> Self {
        let is_low = world.rank() < cut;
        let (ours, theirs) = if is_low { (0..cut, cut..world.size()) } else { (cut..world.size(), 0..cut) };
        let group = |ranks: std::ops::Range<u32>| ranks.map(|rank| world.group().peer(rank)).collect::<Group>();
        let comm = Comm::new(world.engine(), ContextId::named(1), group(ours), Some(group(theirs.clone())), None);
        Self { comm, is_low, me: world.rank(), theirs }
    }

    /// The last rank of the low side, which has `cut` ranks.
    fn root(&self, cut: u32) -> Root {
        match self.is_low {
            false => Root::Rank(cut - 1),
            true if self.me == cut - 1 => Root::Here,
            true => Root::Elsewhere,
        }
    }

    /// The count of each remote block, and those blocks as they are sent to `to`.
    fn incoming(&self, case: Case, to: u32, varied: bool) -> (Vec<usize>, Vec<u64>) {
        let counts: Vec<usize> = self.theirs.clone().map(|rank| case.count_of(rank + to, varied)).collect();
        let data = self.theirs.clone().zip(&counts).flat_map(|(rank, &count)| pattern(rank, to, count)).collect();
        (counts, data)
    }

    async fn rooted(&self, case: Case, root: Root) {
        let (comm, count) = (&self.comm, case.count);
        let only_if =
            |condition: bool, values: Vec<u64>| if condition { values } else { vec![UNTOUCHED; values.len()] };

        let mut words = case.words(comm, &only_if(root == Root::Here, pattern(0, 0, count)));
        case.run(comm, Bcast { buffer: words.buffer(), root }).await;
        case.expect(comm, "bcast", &words, &only_if(root != Root::Elsewhere, pattern(0, 0, count)));

        let (counts, all) = self.incoming(case, 0, false);
        let (mut own, mut blocks) = (case.words(comm, &pattern(self.me, 0, count)), case.blank(comm, all.len()));
        case.run(
            comm,
            Gather { send: (!self.is_low).then(|| own.buffer()), recv: blocks.blocks(&counts, false), root },
        )
        .await;
        case.expect(comm, "gather", &blocks, &only_if(root == Root::Here, all));

        let mut own = case.blank(comm, count);
        case.run(
            comm,
            Scatter { send: blocks.blocks(&counts, false), recv: (!self.is_low).then(|| own.buffer()), root },
        )
        .await;
        case.expect(comm, "scatter", &own, &only_if(!self.is_low, pattern(self.me, 0, count)));

        let hash = Arithmetic::Hash;
        let (mut input, mut output) =
            (hash.words(&case, &hash.input(self.me, count)), hash.words(&case, &vec![UNTOUCHED; count]));
        let (send, recv) = ((!self.is_low).then(|| input.typed()), Some(output.typed()));
        case.run(comm, Reduce { send, recv, op: hash.reduction(&case), root }).await;
        case.expect(comm, "reduce", &output, &only_if(root == Root::Here, hash.expected(self.theirs.clone(), count)));
    }

    async fn exchanges(&self, case: Case, varied: bool) {
        let comm = &self.comm;
        let (counts, all) = self.incoming(case, 0, varied);
        let mut own = case.words(comm, &pattern(self.me, 0, case.count_of(self.me, varied)));
        let mut recv = case.blank(comm, all.len());
        case.run(comm, Allgather { send: Some(own.buffer()), recv: recv.blocks(&counts, varied) }).await;
        case.expect(comm, "allgather", &recv, &all);

        let (counts, incoming) = self.incoming(case, self.me, varied);
        let outgoing: Vec<u64> =
            self.theirs.clone().zip(&counts).flat_map(|(to, &count)| pattern(self.me, to, count)).collect();
        let (mut send, mut recv) = (case.words(comm, &outgoing), case.blank(comm, incoming.len()));
        case.run(comm, Alltoall { send: Some(send.blocks(&counts, varied)), recv: recv.blocks(&counts, varied) }).await;
        case.expect(comm, "alltoall", &recv, &incoming);
    }

    async fn reductions(&self, case: Case, arithmetic: Arithmetic) {
        let (comm, block) = (&self.comm, self.theirs.len());
        let total = block * comm.size() as usize;
        let expected = arithmetic.expected(self.theirs.clone(), total);
        let mut input = arithmetic.words(&case, &arithmetic.input(self.me, total));

        let mut output = arithmetic.words(&case, &vec![UNTOUCHED; total]);
        case.run(comm, Allreduce { send: Some(input.typed()), recv: output.typed(), op: arithmetic.reduction(&case) })
            .await;
        case.expect(comm, "allreduce", &output, &expected);

        let (mut output, op) = (arithmetic.words(&case, &vec![UNTOUCHED; block]), arithmetic.reduction(&case));
        case.run(comm, ReduceScatter { send: input.typed(), recv: output.typed(), counts: None, op }).await;
        case.expect(comm, "reduce_scatter", &output, &expected[comm.rank() as usize * block..][..block]);
    }
}

#[test]
fn each_side_gets_the_other_sides_data() {
    for (seed, (low, high)) in (0..).zip([(1, 1), (1, 4), (4, 1), (3, 3), (2, 7), (9, 5)].repeat(3)) {
        Simulation::new(low + high, seed).hosts(&[3, 1, 4]).run(|world| async move {
            let (sides, mut random) = (Sides::new(&world, low), fastrand::Rng::with_seed(seed));
            let mut case = || Case::random(&mut random, 5, 1);
            case().run(&sides.comm, Barrier).await;
            sides.rooted(case(), sides.root(low)).await;
            for varied in [false, true] {
                sides.exchanges(case(), varied).await;
            }
            for arithmetic in Arithmetic::ALL {
                sides.reductions(case(), arithmetic).await;
            }
        });
    }
}

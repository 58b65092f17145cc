//! Communicators with a topology. Ranks keep their order, as the standard allows even when reordering is permitted.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::fresh_context;
use super::subset::Subset;
use crate::collective::{Call, Kind, Lent, Operation, Signature, alltoall};
use crate::topology::{Cartesian, DistributedGraph, Edges, Graph};
use crate::{Comm, Result, Topology, fail};

impl Comm {
    /// `MPI_Cart_create`. The ranks past the grid get no communicator.
    pub fn cart_create(&self, grid: Cartesian) -> Result<Option<Arc<Self>>> {
        self.first_ranks(Kind::CartCreate, grid.size(), Topology::Cartesian(grid))
    }

    /// `MPI_Cart_sub`: the slice of the grid, along the axes to `keep`, that holds the caller.
    pub fn cart_sub(&self, keep: &[bool]) -> Result<Arc<Self>> {
        let Some(topology) = self.topology() else {
            fail!(Topology, "the communicator has no topology, but this needs a Cartesian one");
        };
        let (grid, ranks) = topology.cartesian()?.slice(self.rank(), keep)?;
        let slice = self.construct(Subset { kind: Kind::CartSub, ranks, topology: Some(Topology::Cartesian(grid)) })?;
        Ok(slice.expect("the slice holds the caller"))
    }

    /// `MPI_Graph_create`. The ranks past the graph get no communicator.
    pub fn graph_create(&self, graph: Graph) -> Result<Option<Arc<Self>>> {
        self.first_ranks(Kind::GraphCreate, graph.size(), Topology::Graph(graph))
    }

    /// `MPI_Dist_graph_create_adjacent`, from the caller's own edges.
    pub fn dist_graph_create_adjacent(&self, graph: DistributedGraph) -> Result<Arc<Self>> {
        let all = self.first_ranks(Kind::DistGraphCreate, self.size(), Topology::Distributed(graph))?;
        Ok(all.expect("all ranks are members"))
    }

    /// `MPI_Dist_graph_create`. Each of `sources` has as many of the following `destinations` as its degree says.
    pub fn dist_graph_create(&self, sources: &[i32], degrees: &[i32], destinations: &Edges) -> Result<Arc<Self>> {
        self.construct(ScatteredGraph::new(self, sources, degrees, destinations)?)
    }

    fn first_ranks(&self, kind: Kind, count: u32, topology: Topology) -> Result<Option<Arc<Self>>> {
        if count > self.size() {
            fail!(Arg, "the topology has {count} ranks, but the communicator has only {}", self.size());
        }
        self.construct(Subset { kind, ranks: (0..count).collect(), topology: Some(topology) })
    }
}

/// One end of an edge, as its owner is told of it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct End {
    is_incoming: u32,
    /// The rank at the other end.
    other: i32,
    weight: i32,
}

/// Edges that any rank may name. Each goes to the ranks at its two ends.
pub(super) struct ScatteredGraph {
    /// With the rank that each end belongs to, in the order of those ranks.
    ends: Vec<(u32, End)>,
    is_weighted: bool,
}

impl ScatteredGraph {
    pub fn new(comm: &Comm, sources: &[i32], degrees: &[i32], destinations: &Edges) -> Result<Self> {
        let total = degrees.iter().try_fold(0, |total: usize, &degree| Some(total + usize::try_from(degree).ok()?));
        if sources.len() != degrees.len() || total != Some(destinations.ranks().len()) {
            let edges = destinations.ranks().len();
            fail!(Arg, "each source needs a degree that is not negative, and they must add up to the {edges} edges");
        }
        let sources = Edges::new(sources, None, comm.size())?;
        let starts = sources
            .ranks()
            .iter()
            .zip(degrees)
            .flat_map(|(&source, &degree)| std::iter::repeat_n(source, degree as usize));
        let mut ends = Vec::new();
        for (edge, (from, &to)) in starts.zip(destinations.ranks()).enumerate() {
            comm.group().check_rank(to as i32)?;
            let weight = destinations.weights().map_or(0, |weights| weights[edge] as i32);
            ends.push((from, End { is_incoming: 0, other: to as i32, weight }));
            ends.push((to, End { is_incoming: 1, other: from as i32, weight }));
        }
        ends.sort_by_key(|&(owner, _)| owner);
        Ok(Self { ends, is_weighted: destinations.weights().is_some() })
    }

    fn edges(&self, ends: &[End], incoming: bool, size: u32) -> Result<Edges> {
        let side = ends.iter().filter(|end| end.is_incoming == u32::from(incoming));
        let (ranks, weights): (Vec<i32>, Vec<i32>) = side.map(|end| (end.other, end.weight)).unzip();
        Edges::new(&ranks, self.is_weighted.then_some(&weights), size)
    }
}

impl Operation for ScatteredGraph {
    type Plan = ();
    type Output = Arc<Comm>;

    fn check(&self, comm: &Comm) -> Result<(Signature, ())> {
        comm.check_intra()?;
        Ok((Signature::of(Kind::DistGraphCreate), ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<Arc<Comm>> {
        let (comm, team, size) = (call.comm, call.team(), call.comm.size());
        let mut counts = vec![0_u64; size as usize];
        self.ends.iter().for_each(|&(owner, _)| counts[owner as usize] += 1);
        let bounds = |counts: &[u64]| crate::collective::bounds(counts.iter().map(|&count| count as usize));
        let outgoing_bounds = bounds(&counts);
        alltoall::run(&team, None, &Lent::even(&mut counts, size)).await?;
        let incoming_bounds = bounds(&counts);

        let mut outgoing: Vec<End> = self.ends.iter().map(|&(_, end)| end).collect();
        let mut ends = vec![End::zeroed(); incoming_bounds[size as usize]];
        let outgoing = Lent::cut(&mut outgoing, &outgoing_bounds);
        alltoall::run(&team, Some(&outgoing), &Lent::cut(&mut ends, &incoming_bounds)).await?;

        let graph = DistributedGraph::new(self.edges(&ends, true, size)?, self.edges(&ends, false, size)?);
        Ok(comm.sibling(fresh_context(&team, comm).await?, comm.group().clone(), Some(Topology::Distributed(graph))))
    }
}

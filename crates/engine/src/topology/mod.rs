//! Process topologies, as plain data: who is whose neighbour.
//!
//! Numbers that come from the program are `i32` and are checked here. Ranks that leave are `u32`, with `None` for
//! `MPI_PROC_NULL`.

mod cartesian;
mod dims;
mod distributed;
mod graph;

pub use cartesian::{Cartesian, Dimension};
pub use dims::dims_create;
pub use distributed::{DistributedGraph, Edges};
pub use graph::Graph;

use crate::{Result, fail};

/// The topology of a communicator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topology {
    /// A grid or torus.
    Cartesian(Cartesian),
    /// A graph that every rank knows in full.
    Graph(Graph),
    /// A graph of which each rank knows its own edges.
    Distributed(DistributedGraph),
}

impl Topology {
    /// The grid, or an error if this is another kind of topology.
    pub fn cartesian(&self) -> Result<&Cartesian> {
        match self {
            Self::Cartesian(grid) => Ok(grid),
            _ => fail!(Topology, "the communicator has a {} topology, but this needs a Cartesian one", self.kind()),
        }
    }

    /// The graph, or an error if this is another kind of topology.
    pub fn graph(&self) -> Result<&Graph> {
        match self {
            Self::Graph(graph) => Ok(graph),
            _ => fail!(Topology, "the communicator has a {} topology, but this needs a graph", self.kind()),
        }
    }

    /// The distributed graph, or an error if this is another kind of topology.
    pub fn distributed(&self) -> Result<&DistributedGraph> {
        match self {
            Self::Distributed(graph) => Ok(graph),
            _ => fail!(Topology, "the communicator has a {} topology, but this needs a distributed graph", self.kind()),
        }
    }

    /// The ranks from which the caller, `rank`, receives in a neighbourhood collective, in the order of its blocks.
    pub fn sources(&self, rank: u32) -> Vec<Option<u32>> {
        self.neighbors(rank, DistributedGraph::incoming)
    }

    /// The ranks to which the caller, `rank`, sends in a neighbourhood collective, in the order of its blocks.
    pub fn destinations(&self, rank: u32) -> Vec<Option<u32>> {
        self.neighbors(rank, DistributedGraph::outgoing)
    }

    /// The numbers of the caller's sources and destinations.
    pub fn degrees(&self, rank: u32) -> (usize, usize) {
        match self {
            Self::Cartesian(grid) => (2 * grid.dimensions().len(), 2 * grid.dimensions().len()),
            Self::Graph(graph) => (graph.adjacent(rank).len(), graph.adjacent(rank).len()),
            Self::Distributed(graph) => (graph.incoming().ranks().len(), graph.outgoing().ranks().len()),
        }
    }

    fn neighbors(&self, rank: u32, side: fn(&DistributedGraph) -> &Edges) -> Vec<Option<u32>> {
        let ranks = match self {
            Self::Cartesian(grid) => return grid.neighbors(rank),
            Self::Graph(graph) => graph.adjacent(rank),
            Self::Distributed(graph) => side(graph).ranks(),
        };
        ranks.iter().copied().map(Some).collect()
    }

    fn kind(&self) -> &'static str {
        match self {
            Self::Cartesian(_) => "Cartesian",
            Self::Graph(_) => "graph",
            Self::Distributed(_) => "distributed graph",
        }
    }
}

/// Accepts a number from the program as one of `size` ranks.
fn check_rank(rank: i32, size: u32) -> Result<u32> {
    match u32::try_from(rank) {
        Ok(rank) if rank < size => Ok(rank),
        _ => fail!(Rank, "there is no rank {rank}: ranks are at least 0 and below {size}"),
    }
}

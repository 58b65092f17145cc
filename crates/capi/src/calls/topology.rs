//! Process topologies. Ranks are never reordered.

use rankwire_engine::Topology;
use rankwire_engine::topology::{self, Cartesian, DistributedGraph, Edges, Graph};

use super::prelude::*;

pub(super) fn topology_of(comm: &Comm) -> Result<&Topology> {
    let Some(topology) = comm.topology() else {
        fail!(Topology, "the communicator has no topology, but this call needs one");
    };
    Ok(topology)
}

/// Stores as many of `values` as the program has room for.
fn write_some(array: &Array<u32>, room: usize, values: &[u32]) -> Result<()> {
    array.write(values.iter().copied().take(room))
}

pub fn topo_test(comm: &Arc<Comm>, kind: Out<Constant>) -> Result<()> {
    kind.give(match comm.topology().map(|topology| &**topology) {
        None => MPI_UNDEFINED,
        Some(Topology::Cartesian(_)) => MPI_CART,
        Some(Topology::Graph(_)) => MPI_GRAPH,
        Some(Topology::Distributed(_)) => MPI_DIST_GRAPH,
    })
}

pub fn dims_create(ranks: i32, count: usize, dims: Array<i32>) -> Result<()> {
    let mut sizes = dims.read(count)?;
    topology::dims_create(ranks, &mut sizes)?;
    dims.write(sizes)
}

fn read_grid(comm: &Comm, count: usize, dims: Array<i32>, periods: Array<bool>) -> Result<Cartesian> {
    Ok(Cartesian::new(dims.read(count)?.into_iter().zip(periods.read(count)?), comm.size())?)
}

pub fn cart_create(
    comm: &CommObject,
    count: usize,
    dims: Array<i32>,
    periods: Array<bool>,
    _reorder: bool,
    new: NewComm,
) -> Result<()> {
    let parent = comm.engine_comm()?;
    new.set(Handle::NULL);
    new.give(comm.child_handle(parent.cart_create(read_grid(parent, count, dims, periods)?)?)?)
}

pub fn cart_map(
    comm: &Arc<Comm>,
    count: usize,
    dims: Array<i32>,
    periods: Array<bool>,
    rank: Out<Option<u32>>,
) -> Result<()> {
    let size = read_grid(comm, count, dims, periods)?.size();
    rank.give(Some(comm.rank()).filter(|&rank| rank < size))
}

pub fn cart_sub(caller: Caller, comm: &CommObject, keep: Array<bool>, new: NewComm) -> Result<()> {
    let parent = comm.engine_comm()?;
    let keep = keep.read(topology_of(parent)?.cartesian()?.dimensions().len())?;
    // MPICH gives a grid of no dimensions to rank 0 alone, and programs built with it do not free one elsewhere.
    let gets_one = caller.abi.is_standard() || keep.contains(&true) || parent.rank() == 0;
    new.give(comm.child_handle(Some(parent.cart_sub(&keep)?).filter(|_| gets_one))?)
}

pub fn cartdim_get(comm: &Arc<Comm>, count: Out<usize>) -> Result<()> {
    count.give(topology_of(comm)?.cartesian()?.dimensions().len())
}

pub fn cart_get(
    comm: &Arc<Comm>,
    room: usize,
    dims: Array<u32>,
    periods: Array<bool>,
    coords: Array<u32>,
) -> Result<()> {
    let axes = topology_of(comm)?.cartesian()?.dimensions().iter().take(room);
    dims.write(axes.clone().map(|axis| axis.size))?;
    periods.write(axes.map(|axis| axis.periodic))?;
    cart_coords(comm, comm.rank().cast_signed(), room, coords)
}

pub fn cart_coords(comm: &Arc<Comm>, rank: i32, room: usize, coords: Array<u32>) -> Result<()> {
    let coordinates = topology_of(comm)?.cartesian()?.coordinates(rank)?;
    if room < coordinates.len() {
        fail!(Arg, "maxdims is {room}, but the grid has {} dimensions", coordinates.len());
    }
    coords.write(coordinates)
}

pub fn cart_rank(comm: &Arc<Comm>, coords: Array<i32>, rank: Out<u32>) -> Result<()> {
    let grid = topology_of(comm)?.cartesian()?;
    rank.give(grid.rank_at(&coords.read(grid.dimensions().len())?)?)
}

pub fn cart_shift(
    comm: &Arc<Comm>,
    axis: i32,
    distance: i32,
    source: Out<Destination>,
    dest: Out<Destination>,
) -> Result<()> {
    let (from, to) = topology_of(comm)?.cartesian()?.shift(comm.rank(), axis, distance)?;
    source.set(Destination(from));
    dest.give(Destination(to))
}

fn read_graph(comm: &Comm, nodes: usize, index: Array<i32>, edges: Array<i32>) -> Result<Graph> {
    if nodes > comm.size() as usize {
        fail!(Arg, "nnodes is {nodes}, but the communicator has only {} ranks", comm.size());
    }
    let index = index.read(nodes)?;
    let edges = edges.read(index.last().map_or(0, |&last| last.max(0) as usize))?;
    Ok(Graph::new(&index, &edges, comm.size())?)
}

pub fn graph_create(
    comm: &CommObject,
    nodes: usize,
    index: Array<i32>,
    edges: Array<i32>,
    _reorder: bool,
    new: NewComm,
) -> Result<()> {
    let parent = comm.engine_comm()?;
    new.give(comm.child_handle(parent.graph_create(read_graph(parent, nodes, index, edges)?)?)?)
}

pub fn graph_map(
    comm: &Arc<Comm>,
    nodes: usize,
    index: Array<i32>,
    edges: Array<i32>,
    rank: Out<Option<u32>>,
) -> Result<()> {
    let size = read_graph(comm, nodes, index, edges)?.size();
    rank.give(Some(comm.rank()).filter(|&rank| rank < size))
}

pub fn graphdims_get(comm: &Arc<Comm>, nodes: Out<u32>, edges: Out<usize>) -> Result<()> {
    let graph = topology_of(comm)?.graph()?;
    nodes.set(graph.size());
    edges.give(graph.edges().len())
}

pub fn graph_get(
    comm: &Arc<Comm>,
    index_room: usize,
    edge_room: usize,
    index: Array<u32>,
    edges: Array<u32>,
) -> Result<()> {
    let graph = topology_of(comm)?.graph()?;
    write_some(&index, index_room, graph.index())?;
    write_some(&edges, edge_room, graph.edges())
}

pub fn graph_neighbors_count(comm: &Arc<Comm>, rank: i32, count: Out<usize>) -> Result<()> {
    count.give(topology_of(comm)?.graph()?.neighbors(rank)?.len())
}

pub fn graph_neighbors(comm: &Arc<Comm>, rank: i32, room: usize, neighbors: Array<u32>) -> Result<()> {
    write_some(&neighbors, room, topology_of(comm)?.graph()?.neighbors(rank)?)
}

fn read_edges(comm: &Comm, count: usize, ranks: Array<i32>, weights: Array<i32>) -> Result<Edges> {
    let weights = if weights.is(MPI_UNWEIGHTED) { None } else { Some(weights.read(count)?) };
    Ok(Edges::new(&ranks.read(count)?, weights.as_deref(), comm.size())?)
}

pub fn dist_graph_create_adjacent(
    comm: &CommObject,
    in_degree: usize,
    sources: Array<i32>,
    source_weights: Array<i32>,
    out_degree: usize,
    destinations: Array<i32>,
    destination_weights: Array<i32>,
    _info: Info,
    _reorder: bool,
    new: NewComm,
) -> Result<()> {
    let parent = comm.engine_comm()?;
    let incoming = read_edges(parent, in_degree, sources, source_weights)?;
    let outgoing = read_edges(parent, out_degree, destinations, destination_weights)?;
    new.give(comm.child_handle(Some(parent.dist_graph_create_adjacent(DistributedGraph::new(incoming, outgoing))?))?)
}

pub fn dist_graph_create(
    comm: &CommObject,
    count: usize,
    sources: Array<i32>,
    degrees: Array<usize>,
    destinations: Array<i32>,
    weights: Array<i32>,
    _info: Info,
    _reorder: bool,
    new: NewComm,
) -> Result<()> {
    let (parent, degrees) = (comm.engine_comm()?, degrees.read(count)?);
    let edges = read_edges(parent, degrees.iter().sum(), destinations, weights)?;
    let degrees: Vec<_> = degrees.into_iter().map(|degree| degree as i32).collect();
    new.give(comm.child_handle(Some(parent.dist_graph_create(&sources.read(count)?, &degrees, &edges)?))?)
}

pub fn dist_graph_neighbors_count(
    comm: &Arc<Comm>,
    incoming: Out<usize>,
    outgoing: Out<usize>,
    weighted: Out<bool>,
) -> Result<()> {
    let graph = topology_of(comm)?.distributed()?;
    incoming.set(graph.incoming().ranks().len());
    outgoing.set(graph.outgoing().ranks().len());
    weighted.give(graph.is_weighted())
}

pub fn dist_graph_neighbors(
    comm: &Arc<Comm>,
    source_room: usize,
    sources: Array<u32>,
    source_weights: Array<u32>,
    destination_room: usize,
    destinations: Array<u32>,
    destination_weights: Array<u32>,
) -> Result<()> {
    let graph = topology_of(comm)?.distributed()?;
    write_edges(graph.incoming(), source_room, sources, source_weights)?;
    write_edges(graph.outgoing(), destination_room, destinations, destination_weights)
}

fn write_edges(edges: &Edges, room: usize, ranks: Array<u32>, weights: Array<u32>) -> Result<()> {
    write_some(&ranks, room, edges.ranks())?;
    edges.weights().filter(|_| !weights.is(MPI_UNWEIGHTED)).map_or(Ok(()), |values| write_some(&weights, room, values))
}

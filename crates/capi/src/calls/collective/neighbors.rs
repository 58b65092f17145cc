//! Collectives among the neighbours of a topology.

use rankwire_engine::collective::{Blocks, NeighborAllgather, NeighborAlltoall};

use crate::calls::prelude::*;
use crate::calls::topology::topology_of;

/// The numbers of this rank's sources and destinations.
fn degrees(comm: &Comm) -> Result<(usize, usize)> {
    Ok(topology_of(comm)?.degrees(comm.rank()))
}

/// A rank with no neighbours on one side may pass a null buffer there.
fn repeating(data: Data, neighbors: usize) -> Result<Blocks> {
    if neighbors == 0 { Ok(Blocks::default()) } else { data.repeating() }
}

pub fn neighbor_allgather(send: Data, recv: Data, comm: &Arc<Comm>, form: Form) -> Result<()> {
    form.run(comm, NeighborAllgather { send: send.buffer()?, recv: repeating(recv, degrees(comm)?.0)? })
}

pub fn neighbor_allgatherv(send: Data, recv: BlockList, comm: &Arc<Comm>, form: Form) -> Result<()> {
    form.run(comm, NeighborAllgather { send: send.buffer()?, recv: Blocks::listed(recv.blocks(degrees(comm)?.0)?) })
}

pub fn neighbor_alltoall(send: Data, recv: Data, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (sources, destinations) = degrees(comm)?;
    form.run(comm, NeighborAlltoall { send: repeating(send, destinations)?, recv: repeating(recv, sources)? })
}

pub fn neighbor_alltoallv(send: BlockList, recv: BlockList, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (sources, destinations) = degrees(comm)?;
    let (send, recv) = (send.blocks(destinations)?, recv.blocks(sources)?);
    form.run(comm, NeighborAlltoall { send: Blocks::listed(send), recv: Blocks::listed(recv) })
}

pub fn neighbor_alltoallw(send: MixedBlockList, recv: MixedBlockList, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (sources, destinations) = degrees(comm)?;
    let (send, recv) = (send.blocks(destinations)?, recv.blocks(sources)?);
    form.run(comm, NeighborAlltoall { send: Blocks::listed(send), recv: Blocks::listed(recv) })
}

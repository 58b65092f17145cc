//! Each rank exchanges blocks with its neighbours in the communicator's topology.
//!
//! One round, with a message for each edge and no extra copy.

use rankwire_datatype::Buffer;

use super::message::InFlight;
use super::{Blocks, Call, Kind, Operation, Signature};
use crate::{Comm, Result, Topology, fail};

/// `MPI_Neighbor_allgather`, or with listed blocks `MPI_Neighbor_allgatherv`.
pub struct NeighborAllgather {
    /// The block for all destinations.
    pub send: Buffer,
    /// The block from each source.
    pub recv: Blocks,
}

/// `MPI_Neighbor_alltoall`, or with listed blocks `MPI_Neighbor_alltoallv` and `MPI_Neighbor_alltoallw`.
pub struct NeighborAlltoall {
    /// The block for each destination.
    pub send: Blocks,
    /// The block from each source.
    pub recv: Blocks,
}

impl Operation for NeighborAllgather {
    type Plan = Neighbors;
    type Output = ();

    fn check(&self, comm: &Comm) -> Result<(Signature, Neighbors)> {
        let neighbors = Neighbors::of(comm)?;
        self.recv.check_count(neighbors.sources.len())?;
        Ok((Signature::of(Kind::NeighborAllgather), neighbors))
    }

    async fn execute(&self, neighbors: &Neighbors, call: &Call<'_>) -> Result<()> {
        neighbors.start(call, |_| self.send.clone(), &self.recv).finish().await
    }
}

impl Operation for NeighborAlltoall {
    type Plan = Neighbors;
    type Output = ();

    fn check(&self, comm: &Comm) -> Result<(Signature, Neighbors)> {
        let neighbors = Neighbors::of(comm)?;
        self.send.check_count(neighbors.destinations.len())?;
        self.recv.check_count(neighbors.sources.len())?;
        Ok((Signature::of(Kind::NeighborAlltoall), neighbors))
    }

    async fn execute(&self, neighbors: &Neighbors, call: &Call<'_>) -> Result<()> {
        neighbors.start(call, |block| self.send.get(block), &self.recv).finish().await
    }
}

pub(crate) struct Neighbors {
    sources: Vec<Option<u32>>,
    destinations: Vec<Option<u32>>,
    is_grid: bool,
}

impl Neighbors {
    fn of(comm: &Comm) -> Result<Self> {
        let Some(topology) = comm.topology() else {
            fail!(Topology, "a neighbourhood collective needs a communicator with a topology, but this one has none");
        };
        let (sources, destinations) = (topology.sources(comm.rank()), topology.destinations(comm.rank()));
        Ok(Self { sources, destinations, is_grid: matches!(**topology, Topology::Cartesian(_)) })
    }

    fn start<'a>(&self, call: &'a Call<'_>, send: impl Fn(u32) -> Buffer, recv: &Blocks) -> InFlight<'a> {
        let team = call.team();
        let receives = (0..).zip(&self.sources).filter_map(|(block, &rank)| Some(team.recv(rank?, recv.get(block))));
        // On a periodic axis of one or two ranks, both neighbours are the same rank. What goes up the axis must arrive
        // in the block from below, which is received first, so it is sent first.
        let order = (0..self.destinations.len() as u32).map(|block| block ^ u32::from(self.is_grid));
        let sends = order.filter_map(|block| Some(team.send(self.destinations[block as usize]?, send(block))));
        receives.chain(sends).collect()
    }
}

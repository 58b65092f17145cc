//! Graphs of which each rank knows only its own edges.

use super::check_rank;
use crate::{Result, fail};

/// The edges that enter one rank, or those that leave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edges {
    ranks: Vec<u32>,
    weights: Option<Vec<u32>>,
}

impl Edges {
    /// Edges to or from `ranks`, in a communicator of `size`.
    pub fn new(ranks: &[i32], weights: Option<&[i32]>, size: u32) -> Result<Self> {
        if let Some(weights) = weights {
            if weights.len() != ranks.len() {
                fail!(Arg, "{} weights were given for {} edges", weights.len(), ranks.len());
            }
            if let Some(weight) = weights.iter().find(|&&weight| weight < 0) {
                fail!(Arg, "an edge has weight {weight}, but weights must not be negative");
            }
        }
        Ok(Self {
            ranks: ranks.iter().map(|&rank| check_rank(rank, size)).collect::<Result<_>>()?,
            weights: weights.map(|weights| weights.iter().map(|&weight| weight as u32).collect()),
        })
    }

    /// The rank at the other end of each edge.
    pub fn ranks(&self) -> &[u32] {
        &self.ranks
    }

    /// The weight of each edge, in a weighted graph.
    pub fn weights(&self) -> Option<&[u32]> {
        self.weights.as_deref()
    }
}

/// One rank's part of a distributed graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DistributedGraph {
    incoming: Edges,
    outgoing: Edges,
}

impl DistributedGraph {
    /// The part of the rank that has these edges.
    pub fn new(incoming: Edges, outgoing: Edges) -> Self {
        Self { incoming, outgoing }
    }

    /// The edges from this rank's sources.
    pub fn incoming(&self) -> &Edges {
        &self.incoming
    }

    /// The edges to this rank's destinations.
    pub fn outgoing(&self) -> &Edges {
        &self.outgoing
    }

    /// Whether the graph was given weights.
    pub fn is_weighted(&self) -> bool {
        self.incoming.weights.is_some() || self.outgoing.weights.is_some()
    }
}

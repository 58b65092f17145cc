//! Graphs that every rank knows in full.

use super::check_rank;
use crate::{Result, fail};

/// A graph in the standard's compressed form. Loops and repeated edges are allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    index: Box<[u32]>,
    edges: Box<[u32]>,
}

impl Graph {
    /// Node `i` has the neighbours `edges[index[i - 1]..index[i]]`. The nodes must fit into `available` ranks.
    pub fn new(index: &[i32], edges: &[i32], available: u32) -> Result<Self> {
        let nodes = index.len();
        if nodes > available as usize {
            fail!(Arg, "the graph has {nodes} nodes, but the communicator has only {available} ranks");
        }
        let mut total = 0;
        for (node, &end) in index.iter().enumerate() {
            if end < total {
                fail!(Arg, "index[{node}] is {end}, but it counts the edges so far and must be at least {total}");
            }
            total = end;
        }
        if total as usize != edges.len() {
            fail!(Arg, "the index counts {total} edges, but {} were given", edges.len());
        }
        if let Some(node) = edges.iter().find(|&&node| !(0..nodes as i32).contains(&node)) {
            fail!(Arg, "an edge leads to node {node}, but the graph has nodes 0 to {}", nodes - 1);
        }
        let unsigned = |numbers: &[i32]| numbers.iter().map(|&number| number as u32).collect();
        Ok(Self { index: unsigned(index), edges: unsigned(edges) })
    }

    /// The number of nodes.
    pub fn size(&self) -> u32 {
        self.index.len() as u32
    }

    /// For each node, the number of edges that leave it or an earlier node.
    pub fn index(&self) -> &[u32] {
        &self.index
    }

    /// The neighbours of all nodes, node by node.
    pub fn edges(&self) -> &[u32] {
        &self.edges
    }

    /// The neighbours of `rank`.
    pub fn neighbors(&self, rank: i32) -> Result<&[u32]> {
        Ok(self.adjacent(check_rank(rank, self.size())?))
    }

    pub(super) fn adjacent(&self, rank: u32) -> &[u32] {
        let start = rank.checked_sub(1).map_or(0, |previous| self.index[previous as usize]);
        &self.edges[start as usize..self.index[rank as usize] as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbors_come_from_the_index() {
        let graph = Graph::new(&[2, 2, 5], &[1, 2, 0, 0, 2], 4).unwrap();
        assert_eq!(graph.neighbors(0), Ok(&[1, 2][..]));
        assert_eq!(graph.neighbors(1), Ok(&[][..]));
        assert_eq!(graph.neighbors(2), Ok(&[0, 0, 2][..]));
        assert!(graph.neighbors(3).is_err());
    }

    #[test]
    fn malformed_graphs_are_refused() {
        assert!(Graph::new(&[0, 0, 0], &[], 2).is_err());
        assert!(Graph::new(&[2, 1], &[0], 2).is_err());
        assert!(Graph::new(&[1, 2], &[1, 2], 2).is_err());
    }
}

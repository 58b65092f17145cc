//! Who the other processes are: the table between [`Process`] and [`PeerId`], and which host each is on.

use std::ops::Range;
use std::sync::RwLock;

use crate::{PeerId, Result, fail};

/// A process, by a name that means the same to everybody.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Process {
    /// The random id of its job.
    pub job: u64,
    /// Its rank in that job's world.
    pub rank: u32,
}

/// The jobs that this process knows. Each takes a run of peer ids, so a peer as such costs nothing.
pub(crate) struct Peers {
    jobs: RwLock<Vec<(u64, Range<u32>)>>,
    /// Where each pretended host ends, in one repeat of the pattern.
    host_ends: Vec<u32>,
}

impl Peers {
    /// A table that starts with this process's own job, whose ranks pose as hosts of these sizes, if any.
    pub fn new(job: u64, size: u32, host_sizes: &[u32]) -> Self {
        let ends = host_sizes.iter().scan(0u32, |end, &size| {
            *end = end.saturating_add(size);
            Some(*end)
        });
        Self { jobs: RwLock::new(vec![(job, 0..size)]), host_ends: ends.collect() }
    }

    pub fn process(&self, PeerId(peer): PeerId) -> Process {
        let jobs = self.jobs.read().expect("nothing panics under this lock");
        let (job, peers) = &jobs[jobs.partition_point(|(_, peers)| peers.end <= peer)];
        Process { job: *job, rank: peer - peers.start }
    }

    pub fn peer(&self, Process { job, rank }: Process) -> Result<PeerId> {
        let jobs = self.jobs.read().expect("nothing panics under this lock");
        match jobs.iter().find(|(id, peers)| *id == job && (rank as usize) < peers.len()) {
            Some((_, peers)) => Ok(PeerId(peers.start + rank)),
            None => fail!(Group, "rank {rank} of job {job:016x} is not connected to this process"),
        }
    }

    pub fn host_of(&self, PeerId(peer): PeerId) -> u32 {
        let Some(&period) = self.host_ends.last() else { return 0 };
        peer / period * self.host_ends.len() as u32 + self.host_ends.partition_point(|&end| end <= peer % period) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pretended_hosts_repeat_their_pattern() {
        let peers = Peers::new(1, 9, &[3, 1, 2]);
        assert_eq!((0..9).map(|peer| peers.host_of(PeerId(peer))).collect::<Vec<_>>(), [0, 0, 0, 1, 2, 2, 3, 3, 3]);
    }
}

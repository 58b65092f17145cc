//! Who the other processes are: the table between [`Process`] and [`PeerId`], and which host each is on.

use std::collections::BTreeSet;
use std::sync::{RwLock, RwLockReadGuard};

use rankwire_bootstrap::HostMap;
pub use rankwire_transport::socket::Process;
use rustc_hash::FxHashMap;

/// A process, as an index into this process's growing peer table. It means nothing to any other process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PeerId(pub u32);

/// The processes that this one knows. Those of its own job are numbered by rank, so they cost nothing. Others follow,
/// in the order in which it hears of them.
pub(crate) struct Peers {
    job: u64,
    size: u32,
    hosts: HostMap,
    others: RwLock<Others>,
    /// Where each pretended host ends, in one repeat of the pattern.
    host_ends: Vec<u32>,
}

#[derive(Default)]
struct Others {
    /// Each with its host.
    processes: Vec<(Process, u32)>,
    peers: FxHashMap<Process, PeerId>,
    /// By job, and number within the job.
    hosts: FxHashMap<(u64, u32), u32>,
}

impl Peers {
    /// A table that starts with this process's own job. If that has one host, it poses as hosts of these sizes.
    pub fn new(job: u64, hosts: HostMap, host_sizes: &[u32]) -> Self {
        let ends = host_sizes.iter().filter(|_| hosts.hosts() == 1).scan(0u32, |end, &size| {
            *end = end.saturating_add(size);
            Some(*end)
        });
        Self { job, size: hosts.size(), host_ends: ends.collect(), hosts, others: RwLock::default() }
    }

    /// Whether the peer belongs to another job.
    pub fn is_foreign(&self, PeerId(peer): PeerId) -> bool {
        peer >= self.size
    }

    pub fn process(&self, PeerId(peer): PeerId) -> Process {
        match peer.checked_sub(self.size) {
            None => Process { job: self.job, rank: peer },
            Some(index) => self.others().processes[index as usize].0,
        }
    }

    /// The peer of that name, which is added if it is new. `None` for a rank that this process's own job lacks.
    pub fn peer(&self, process: Process) -> Option<PeerId> {
        if process.job == self.job {
            return (process.rank < self.size).then_some(PeerId(process.rank));
        }
        let Others { processes, peers, hosts } = &mut *self.others.write().expect("nothing panics under this lock");
        Some(*peers.entry(process).or_insert_with(|| {
            let new_host = self.size + hosts.len() as u32;
            let host = *hosts.entry((process.job, self.pretended_host(process.rank))).or_insert(new_host);
            processes.push((process, host));
            PeerId(self.size + processes.len() as u32 - 1)
        }))
    }

    /// Jobs share no memory, so no two share a host. The numbers differ between processes, but the grouping does not.
    pub fn host_of(&self, PeerId(peer): PeerId) -> u32 {
        match peer.checked_sub(self.size) {
            None => self.hosts.host_of(peer) + self.pretended_host(peer),
            Some(index) => self.others().processes[index as usize].1,
        }
    }

    /// The ids of the other jobs that it has heard of.
    pub fn other_jobs(&self) -> Vec<u64> {
        let jobs: BTreeSet<_> = self.others().processes.iter().map(|(process, _)| process.job).collect();
        jobs.into_iter().collect()
    }

    /// At most `rank`.
    fn pretended_host(&self, rank: u32) -> u32 {
        let Some(&period) = self.host_ends.last() else { return 0 };
        rank / period * self.host_ends.len() as u32 + self.host_ends.partition_point(|&end| end <= rank % period) as u32
    }

    fn others(&self) -> RwLockReadGuard<'_, Others> {
        self.others.read().expect("nothing panics under this lock")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pretended_hosts_repeat_their_pattern() {
        let peers = Peers::new(1, HostMap::single(9), &[3, 1, 2]);
        assert_eq!((0..9).map(|peer| peers.host_of(PeerId(peer))).collect::<Vec<_>>(), [0, 0, 0, 1, 2, 2, 3, 3, 3]);
    }

    #[test]
    fn every_job_groups_all_processes_into_the_same_hosts() {
        let all: Vec<_> = [(7, 2), (8, 0), (7, 0), (9, 1), (8, 2), (7, 1), (8, 1), (9, 0)]
            .map(|(job, rank)| Process { job, rank })
            .into();
        for (job, size) in [(7, 3), (8, 3), (9, 2)] {
            let table = Peers::new(job, HostMap::single(size), &[2]);
            let peer = |process| table.peer(process).unwrap();
            for (&one, &other) in all.iter().flat_map(|one| all.iter().map(move |other| (one, other))) {
                let together = one.job == other.job && one.rank / 2 == other.rank / 2;
                assert_eq!(table.host_of(peer(one)) == table.host_of(peer(other)), together);
                assert_eq!((table.process(peer(one)), table.is_foreign(peer(one))), (one, one.job != job));
            }
            assert_eq!(table.peer(Process { job, rank: size }), None);
        }
    }
}

//! Which CPUs each rank may use.

use std::collections::BTreeSet;
use std::fs;

use rustix::thread::{CpuSet, sched_getaffinity};

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// Equal shares of the allowed cores, so that each rank's threads have room.
    #[default]
    Shares,
    None,
    /// So many of a unit for each rank, starting over when they run out.
    To(Unit, u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Thread,
    Core,
    Socket,
    Numa,
}

impl Unit {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "hwthread" => Some(Self::Thread),
            "core" => Some(Self::Core),
            "socket" | "package" => Some(Self::Socket),
            "numa" => Some(Self::Numa),
            _ => None,
        }
    }
}

type Cpus = Vec<usize>;

/// The CPUs of each rank in turn. Empty when the ranks are left unbound.
pub fn place(binding: Binding, ranks: u32) -> Vec<Cpus> {
    // This fails on a machine with more CPUs than a `CpuSet` holds.
    let Ok(mask) = sched_getaffinity(None) else { return Vec::new() };
    let allowed = (0..CpuSet::MAX_CPU).filter(|&cpu| mask.is_set(cpu)).collect();
    Machine { allowed, neighbours: neighbours_from_sysfs }.place(binding, ranks as usize)
}

struct Machine {
    allowed: Cpus,
    /// The CPUs that share a unit with the given one, if the system says.
    neighbours: fn(Unit, usize) -> Option<Cpus>,
}

impl Machine {
    fn place(&self, binding: Binding, ranks: usize) -> Vec<Cpus> {
        match binding {
            Binding::None => Vec::new(),
            Binding::Shares if ranks == 1 || ranks > self.allowed.len() => Vec::new(),
            // With a CPU each, the layout of the machine makes little difference and is not worth reading.
            Binding::Shares if ranks == self.allowed.len() => self.allowed.iter().map(|&cpu| vec![cpu]).collect(),
            Binding::Shares => {
                let cores = self.units(Unit::Core);
                let units = if ranks <= cores.len() { cores } else { threads_of(cores) };
                (0..ranks).map(|rank| units[rank * units.len() / ranks..][..units.len() / ranks].concat()).collect()
            }
            Binding::To(unit, count) => {
                let units = self.units(unit);
                let count = units.len().min(count as usize);
                let of_rank = |rank: usize| units.iter().cycle().skip(rank * count % units.len()).take(count);
                (0..ranks).map(|rank| of_rank(rank).flatten().copied().collect()).collect()
            }
        }
    }

    /// The allowed CPUs in groups. Groups that are close in the machine are close in the list.
    fn units(&self, unit: Unit) -> Vec<Cpus> {
        match unit {
            Unit::Socket | Unit::Numa => self.split(&self.allowed, unit),
            Unit::Core => self.units(Unit::Socket).iter().flat_map(|socket| self.split(socket, unit)).collect(),
            Unit::Thread => threads_of(self.units(Unit::Core)),
        }
    }

    fn split(&self, cpus: &[usize], unit: Unit) -> Vec<Cpus> {
        let mut left: BTreeSet<_> = cpus.iter().copied().collect();
        let mut groups = Vec::new();
        while let Some(first) = left.pop_first() {
            let unknown = || if unit == Unit::Core { Vec::new() } else { cpus.to_vec() };
            let neighbours = (self.neighbours)(unit, first).unwrap_or_else(unknown);
            groups.push([first].into_iter().chain(neighbours.into_iter().filter(|cpu| left.remove(cpu))).collect());
        }
        groups
    }
}

fn threads_of(cores: Vec<Cpus>) -> Vec<Cpus> {
    cores.into_iter().flatten().map(|cpu| vec![cpu]).collect()
}

fn neighbours_from_sysfs(unit: Unit, cpu: usize) -> Option<Cpus> {
    let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
    let file = match unit {
        Unit::Thread => return Some(vec![cpu]),
        Unit::Core => "topology/thread_siblings_list".to_owned(),
        Unit::Socket => "topology/core_siblings_list".to_owned(),
        Unit::Numa => {
            let mut names = fs::read_dir(&folder).ok()?.flatten().flat_map(|entry| entry.file_name().into_string());
            names.find(|name| name.starts_with("node"))? + "/cpulist"
        }
    };
    parse_list(&fs::read_to_string(format!("{folder}/{file}")).ok()?)
}

/// Reads the kernel's notation, such as `0-3,8`.
fn parse_list(text: &str) -> Option<Cpus> {
    let mut cpus = Vec::new();
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(first.parse::<usize>().ok()?..=last.parse().ok()?);
    }
    Some(cpus)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two sockets of two cores of two threads. The numbers alternate between sockets, and second threads come last.
    fn machine(allowed: &str) -> Machine {
        let neighbours = |unit, cpu: usize| match unit {
            Unit::Core => Some(vec![cpu % 4, cpu % 4 + 4]),
            Unit::Socket => Some((cpu % 2..8).step_by(2).collect()),
            Unit::Thread | Unit::Numa => None,
        };
        Machine { allowed: parse_list(allowed).unwrap(), neighbours }
    }

    #[test]
    fn shares_are_equal_and_made_of_whole_cores() {
        let shares = |allowed, ranks| machine(allowed).place(Binding::Shares, ranks);
        assert_eq!(shares("0-7", 2), [[0, 4, 2, 6], [1, 5, 3, 7]]);
        assert_eq!(shares("0-7", 3), [[0, 4], [2, 6], [1, 5]]);
        assert_eq!(shares("0-7", 5), [[0], [4], [6], [1], [3]]);
        assert_eq!(shares("0-2,4", 3), [vec![0, 4], vec![2], vec![1]]);
        assert_eq!(shares("2,5", 2), [[2], [5]]);
        assert!(shares("0-7", 9).is_empty());
    }

    #[test]
    fn explicit_bindings_wrap_around() {
        let place = |unit, count, ranks| machine("0-7").place(Binding::To(unit, count), ranks);
        assert_eq!(place(Unit::Core, 1, 5), [[0, 4], [2, 6], [1, 5], [3, 7], [0, 4]]);
        assert_eq!(place(Unit::Thread, 3, 2), [[0, 4, 2], [6, 1, 5]]);
        assert_eq!(place(Unit::Socket, 1, 2), [[0, 2, 4, 6], [1, 3, 5, 7]]);
        assert_eq!(place(Unit::Numa, 9, 1), [[0, 1, 2, 3, 4, 5, 6, 7]]);
    }
}

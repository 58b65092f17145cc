//! How much more memory the machine, and this process's control groups, can back.
//!
//! Shared memory is not refused when it runs out: the kernel kills somebody. So the heap asks here first.

use std::fs;
use std::path::Path;

/// This fraction of what is free stays so, for page tables and everybody's ordinary needs.
const MARGIN: u64 = 16;

/// The files of one version of control groups.
struct Accounts {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The lines of `memory.stat` that count cached files, which make way.
    caches: [&'static str; 2],
}

const VERSION_1: Accounts = Accounts {
    mount: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    caches: ["total_active_file", "total_inactive_file"],
};

const VERSION_2: Accounts = Accounts {
    mount: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    caches: ["active_file", "inactive_file"],
};

/// The bytes that may still be taken, as the system under `root` tells. What it does not tell is no limit.
pub fn room(root: &Path) -> u64 {
    let machine = field(&read(&root.join("proc/meminfo")), "MemAvailable:").map(|kilobytes| kilobytes << 10);
    let memberships = read(&root.join("proc/self/cgroup"));
    let groups = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let accounts = match controllers {
            "" => &VERSION_2,
            _ if controllers.split(',').any(|name| name == "memory") => &VERSION_1,
            _ => return None,
        };
        let lineage = Path::new(group.trim_start_matches('/')).ancestors();
        lineage.filter_map(|group| accounts.room(&root.join(accounts.mount).join(group))).min()
    });
    groups.chain(machine).min().map_or(u64::MAX, |free| free - free / MARGIN)
}

impl Accounts {
    fn room(&self, group: &Path) -> Option<u64> {
        let number = |name| read(&group.join(name)).trim().parse::<u64>().ok();
        // Version 1 writes "no limit" as a number near 2^63.
        let limit = number(self.limit).filter(|&limit| limit < 1 << 62)?;
        let statistics = read(&group.join("memory.stat"));
        let cached = self.caches.iter().filter_map(|name| field(&statistics, name)).sum();
        Some(limit.saturating_sub(number(self.usage)?.saturating_sub(cached)))
    }
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|&first| first == name).and(words.next())?.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_counts_and_caches_make_way() {
        let root = std::env::temp_dir().join(format!("rankwire-capacity-{}", std::process::id()));
        let write = |name: &str, text: &str| {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        };
        assert_eq!(room(&root), u64::MAX);
        write("proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   16 kB\n");
        assert_eq!(room(&root), 15 << 10);

        write("proc/self/cgroup", "4:cpu,memory:/old\n3:pids:/\n0::/job/step\n");
        write("sys/fs/cgroup/job/step/memory.max", "max\n");
        write("sys/fs/cgroup/job/memory.max", "4000\n");
        write("sys/fs/cgroup/job/memory.current", "3000\n");
        write("sys/fs/cgroup/job/memory.stat", "shmem 900\ninactive_file 500\nactive_file 100\n");
        assert_eq!(room(&root), 1500);

        write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "200\n");
        write("sys/fs/cgroup/memory/old/memory.usage_in_bytes", "40\n");
        assert_eq!(room(&root), 150);
        fs::remove_dir_all(root).unwrap();
    }
}

//! What Rankwire's launcher would have told the ranks, worked out among themselves.
//!
//! Each rank puts a [`Card`]. Rank 0 reads them, and puts the job's id, its secret and its map of hosts. The first rank
//! of each host then hands the others the shared memory.
//!
//! The launcher's own map is no use here: containers can keep the ranks of one of its nodes apart.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::{AsFd, OwnedFd};
use std::{fs, io};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::thread::{CpuSet, sched_getaffinity};

use super::{Client, Place, decode, invalid};
use crate::control::{Channel, Facts, Field, Listener, Message, PROTOCOL_VERSION};
use crate::{host, records};

const CARD: &str = "card";
const FACTS: &str = "facts";

records! {
    /// What a rank tells the others about where it runs.
    Card {
        /// The same for ranks that can reach each other's abstract sockets.
        site: u64,
        /// Names the socket on which it hands out the memory, should it be the first of its host.
        door: u64,
        /// A bit for each CPU that it may use.
        cpus: Vec<u8>,
        /// Its control group's limit in cores, if that is below the number of its CPUs.
        quota: Option<u32>,
    }
}

pub fn assemble(client: &mut dyn Client, place: Place) -> io::Result<(Facts, OwnedFd)> {
    let card = Card::of_this_process()?;
    let door = Listener::bind(&card.door_name())?;
    client.put(CARD, &(PROTOCOL_VERSION, card).encode())?;
    client.fence()?;
    if place.rank == 0 {
        let facts = found_job(client, place.size)?;
        client.put(FACTS, &facts.encode())?;
    }
    client.fence()?;

    let facts: Facts = decode(&client.get(0, FACTS)?)?;
    if facts.hosts.size() != place.size {
        return Err(invalid(format_args!("it has {} ranks, but {} for rank 0", place.size, facts.hosts.size())));
    }
    let neighbours: Vec<u32> = facts.hosts.ranks_on(facts.hosts.host_of(place.rank)).collect();
    let (facts, memory) = if neighbours[0] == place.rank {
        let cards = neighbours.iter().map(|&rank| Card::of(rank, client)).collect::<io::Result<Vec<_>>>()?;
        let (facts, memory) = (Facts { host_cores: cores(&cards), ..facts }, host::new_memory()?);
        welcome(&door, neighbours.len() - 1, &facts, &memory)?;
        (facts, memory)
    } else {
        visit(&Card::of(neighbours[0], client)?).map_err(|error| {
            io::Error::other(format!("cannot get the shared memory from rank {}: {error}", neighbours[0]))
        })?
    };
    let universe_size = place.universe_size.unwrap_or(0).max(place.size);
    Ok((Facts { app_number: place.app_number.unwrap_or(0), universe_size, ..facts }, memory))
}

fn found_job(client: &mut dyn Client, size: u32) -> io::Result<Facts> {
    let hosts = (0..size).map(|rank| Ok(Card::of(rank, client)?.site)).collect::<io::Result<_>>()?;
    let (id, secret) = (host::random_id()?, (host::random_id()?, host::random_id()?));
    Ok(Facts { id, hosts, lineage: id, secret, ..Facts::default() })
}

fn welcome(door: &Listener, mut expected: usize, facts: &Facts, memory: &OwnedFd) -> io::Result<()> {
    let welcome = Message::Welcome { facts: facts.clone() };
    while expected > 0 {
        retry_on_intr(|| poll(&mut [PollFd::new(door, PollFlags::IN)], None))?;
        if let Some(neighbour) = door.accept()? {
            neighbour.send(&welcome, Some(memory.as_fd()))?;
            expected -= 1;
        }
    }
    Ok(())
}

fn visit(first: &Card) -> io::Result<(Facts, OwnedFd)> {
    match Channel::connect(&first.door_name())?.receive()? {
        (Message::Welcome { facts }, Some(memory)) => Ok((facts, memory)),
        _ => Err(invalid("it sent something else")),
    }
}

/// How many cores these ranks can keep busy together. Launchers often bind each to one.
fn cores(cards: &[Card]) -> u32 {
    let bytes = cards.iter().map(|card| card.cpus.len()).max().unwrap_or(0);
    let union = (0..bytes).map(|at| cards.iter().filter_map(|card| card.cpus.get(at)).fold(0, |all, bits| all | bits));
    let cpus = union.map(u8::count_ones).sum();
    cards.iter().filter_map(|card| card.quota).fold(cpus, u32::min).max(1)
}

/// An abstract socket belongs to one network namespace of one running kernel, and ours admit only their own user.
fn site() -> io::Result<u64> {
    let (Ok(boot), Ok(network)) = (fs::read("/proc/sys/kernel/random/boot_id"), fs::read_link("/proc/self/ns/net"))
    else {
        return host::random_id();
    };
    let mut hasher = DefaultHasher::new();
    (host::name(), boot, network, host::user()).hash(&mut hasher);
    Ok(hasher.finish())
}

impl Card {
    fn of_this_process() -> io::Result<Self> {
        let cores = host::cores();
        // A machine with more CPUs than a set can hold refuses to fill it.
        let allowed: Vec<usize> = match sched_getaffinity(None) {
            Ok(set) => (0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).collect(),
            Err(_) => (0..cores as usize).collect(),
        };
        let mut cpus = vec![0; allowed.last().map_or(0, |last| last / 8 + 1)];
        allowed.iter().for_each(|cpu| cpus[cpu / 8] |= 1 << (cpu % 8));
        let quota = ((cores as usize) < allowed.len()).then_some(cores);
        Ok(Self { site: site()?, door: host::random_id()?, cpus, quota })
    }

    fn of(rank: u32, client: &mut dyn Client) -> io::Result<Self> {
        match decode(&client.get(rank, CARD)?)? {
            (PROTOCOL_VERSION, card) => Ok(card),
            _ => Err(invalid(format_args!("rank {rank} runs another release of Rankwire"))),
        }
    }

    fn door_name(&self) -> String {
        format!("rankwire-host-{:016x}", self.door)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_has_the_cores_of_all_its_ranks_within_their_quota() {
        let card = |cpus: &[u8], quota| Card { site: 0, door: 0, cpus: cpus.into(), quota };
        assert_eq!(cores(&[card(&[0b01], None), card(&[0b10], None), card(&[0b10, 0b1], None)]), 3);
        assert_eq!(cores(&[card(&[0b1], None), card(&[0b1], None)]), 1);
        assert_eq!(cores(&[card(&[0xff], Some(2)), card(&[0, 0xff], Some(2))]), 2);
    }
}

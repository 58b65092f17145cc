//! One of the MPI programs that a job's ranks run in turn, with its own id and shared memory.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rankwire_bootstrap::control::{Channel, Facts, Message};
use rankwire_bootstrap::host;

/// Spaces out the ids of rounds, which every host must work out alike.
const ID_STEP: u64 = 0x9e37_79b9_7f4a_7c15;

/// The rank that publishes a value, and its key.
pub type Name = (u32, String);

pub struct Round {
    id: u64,
    /// Held until every rank of this host has it.
    memory: Option<OwnedFd>,
    /// How many of those have yet to join.
    missing: usize,
    /// What ranks have published.
    pub values: HashMap<Name, Vec<u8>>,
}

impl Round {
    /// The round that follows `earlier` others, for so many ranks on this host.
    pub fn new(job_id: u64, earlier: usize, ranks: usize) -> io::Result<Self> {
        let id = job_id.wrapping_add(ID_STEP.wrapping_mul(earlier as u64));
        Ok(Self { id, memory: Some(host::new_memory()?), missing: ranks, values: HashMap::new() })
    }

    /// Gives a rank the job's facts, with this round's id and memory.
    pub fn welcome(&mut self, channel: &Channel, facts: Facts) -> io::Result<()> {
        let welcome = Message::Welcome { facts: Facts { id: self.id, ..facts } };
        match channel.send(&welcome, self.memory.as_ref().map(AsFd::as_fd)) {
            // Its death will be noticed like any other.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            sent => sent?,
        }
        self.missing -= 1;
        if self.missing == 0 {
            self.memory = None;
        }
        Ok(())
    }
}

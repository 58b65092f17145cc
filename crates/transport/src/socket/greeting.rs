//! What the process that dials says first. There is no answer, so its messages follow at once.

use super::frame::{put_words, words};
use super::{Process, Secret};

/// Changes whenever the greeting, the frames or the engine's packets do.
const PROTOCOL: u64 = u64::from_le_bytes(*b"rankwi\0\x01");

#[derive(Clone, Copy)]
pub struct Greeting {
    pub from: Process,
    /// Whose messages the stream carries. With none, it only shows when either end goes.
    pub lane: Option<u32>,
}

impl Greeting {
    pub const LEN: usize = 40;

    pub fn encode(self, secret: Secret) -> [u8; Self::LEN] {
        let (mut bytes, lane) = ([0; Self::LEN], self.lane.map_or(0, |lane| u64::from(lane) + 1));
        put_words(&mut bytes, [PROTOCOL, secret[0], secret[1], self.from.job, lane << 32 | u64::from(self.from.rank)]);
        bytes
    }

    /// `None` for a stranger's.
    pub fn decode(bytes: &[u8], secret: Secret) -> Option<Self> {
        let [protocol, first, second, job, place] = words(bytes)?;
        // One comparison, so that its time says nothing of the secret.
        let wrong_bits = (protocol ^ PROTOCOL) | (first ^ secret[0]) | (second ^ secret[1]);
        let (rank, lane) = (place as u32, ((place >> 32) as u32).checked_sub(1));
        (wrong_bits == 0).then_some(Self { from: Process { job, rank }, lane })
    }
}

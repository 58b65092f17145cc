//! What the process that dials says first. There is no answer, so its messages follow at once.

use std::hash::Hasher;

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
    pub const LEN: usize = 32;

    pub fn encode(self, to: Process, secret: Secret) -> [u8; Self::LEN] {
        let (mut bytes, lane) = ([0; Self::LEN], self.lane.map_or(0, |lane| u64::from(lane) + 1));
        let (job, place) = (self.from.job, lane << 32 | u64::from(self.from.rank));
        put_words(&mut bytes, [PROTOCOL, job, place, proof([job, place], to, secret)]);
        bytes
    }

    /// `None` for a stranger's.
    pub fn decode(bytes: &[u8], to: Process, secret: Secret) -> Option<Self> {
        let [protocol, job, place, proved] = words(bytes)?;
        let (rank, lane) = (place as u32, ((place >> 32) as u32).checked_sub(1));
        let is_genuine = protocol == PROTOCOL && proved == proof([job, place], to, secret);
        is_genuine.then_some(Self { from: Process { job, rank }, lane })
    }
}

/// The secret itself never travels, and a proof is good for one listener only. So whoever takes over the port of a
/// rank that has gone learns nothing that the others would accept.
#[expect(deprecated, reason = "what replaces it takes no key, and promises no algorithm")]
fn proof([job, place]: [u64; 2], to: Process, secret: Secret) -> u64 {
    let mut hasher = std::hash::SipHasher::new_with_keys(secret[0], secret[1]);
    hasher.write([job, place, to.job, to.rank.into()].map(u64::to_le_bytes).as_flattened());
    hasher.finish()
}

//! Making a [`Card`]: each member registers its memory on every rail, and all of them learn the keys.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rankwire_transport::RemoteLimits;

use super::rail::Rail;
use super::{Area, Card};
use crate::lane::LANES;
use crate::window::create::{gather, gather_slices};
use crate::window::memory::Region;
use crate::{Comm, Result};

/// What a member's network can do for a window. All zeroes is nothing.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Ability {
    /// Members reach each other if theirs are equal.
    network: u64,
    max_len: usize,
    atomics_32: u16,
    atomics_64: u16,
    imitates_atomics: u16,
    rails: u16,
}

/// For each member: on each rail, the keys of its memory and of its control block. Each follows its length.
#[derive(Default)]
pub struct Keys {
    bytes: Vec<u8>,
    bytes_per_member: usize,
}

impl Ability {
    pub fn of(comm: &Comm) -> Self {
        let engine = comm.engine();
        let is_one_job = comm.group().peers().all(|peer| engine.world_group().rank_of(peer).is_some());
        let Some((network, limits)) = engine.remote_access().filter(|_| is_one_job) else { return Self::zeroed() };
        let rails = if engine.has_many_callers() { LANES as u16 } else { 1 };
        let [atomics_32, atomics_64, imitates_atomics] =
            [limits.atomics_32, limits.atomics_64, limits.imitates_atomics].map(u16::from);
        Self { network, max_len: limits.max_len, atomics_32, atomics_64, imitates_atomics, rails }
    }

    pub fn limits(self) -> RemoteLimits {
        let [atomics_32, atomics_64, imitates_atomics] =
            [self.atomics_32, self.atomics_64, self.imitates_atomics].map(|flag| flag != 0);
        RemoteLimits { max_len: self.max_len, atomics_32, atomics_64, imitates_atomics }
    }

    /// What two members can do together.
    pub fn and(self, other: Self) -> Self {
        Self {
            network: self.network,
            max_len: self.max_len.min(other.max_len),
            atomics_32: self.atomics_32 & other.atomics_32,
            atomics_64: self.atomics_64 & other.atomics_64,
            imitates_atomics: self.imitates_atomics | other.imitates_atomics,
            rails: if self.network == other.network { self.rails.min(other.rails) } else { 0 },
        }
    }
}

impl Keys {
    pub(super) fn get(&self, rail: usize, area: Area) -> &[u8] {
        let mut rest = &self.bytes[area.rank() as usize * self.bytes_per_member..];
        let mut keys = std::iter::from_fn(|| {
            let len: u32 = bytemuck::pod_read_unaligned(rest.split_off(..size_of::<u32>())?);
            rest.split_off(..len as usize)
        });
        keys.nth(2 * rail + area.index() % 2).expect("every member gave all its keys")
    }
}

impl Card {
    /// Collectively makes one for the window over `comm`, given what all members can do together. `None` if that is
    /// nothing, or if one of them cannot register its memory.
    pub async fn create(
        parent: &Comm,
        comm: &Arc<Comm>,
        ability: Ability,
        control: &Region,
        memory: Option<&Region>,
    ) -> Result<Option<Self>> {
        if ability.rails == 0 {
            return Ok(None);
        }
        let mut card = Self {
            comm: comm.clone(),
            limits: ability.limits(),
            keys: Keys::default(),
            rails: (0..ability.rails.into())
                .map(|rail: usize| Rail::new((comm.context().lane() + rail) % LANES))
                .collect(),
        };
        let own = card.register_all(control, memory);
        let lens = gather(parent, own.as_ref().map_or(0, Vec::len)).await?;
        let Some(mut own) = own.filter(|_| !lens.contains(&0)) else { return Ok(None) };
        own.resize(lens.into_iter().fold(0, usize::max), 0);
        card.keys = Keys { bytes: gather_slices(parent, &own).await?, bytes_per_member: own.len() };
        Ok(Some(card))
    }

    fn register_all(&self, control: &Region, memory: Option<&Region>) -> Option<Vec<u8>> {
        let mut keys = Vec::new();
        self.rails.iter().for_each(|rail| self.engine().activate(rail.lane));
        for (rail, region) in self.rails.iter().flat_map(|rail| [(rail, memory), (rail, Some(control))]) {
            let key = rail.register(self.engine(), region)?;
            keys.extend((key.len() as u32).to_ne_bytes());
            keys.extend(key);
        }
        Some(keys)
    }
}

impl Drop for Card {
    fn drop(&mut self) {
        self.rails.iter().for_each(|rail| rail.close(self.engine()));
    }
}

//! Recursive halving from distance 1, by binary blocks.
//!
//! The ranks fall into blocks whose sizes are the binary digits of `n`, largest first. The tree over all ranks is then
//! `B1 + (B2 + (B3 + ..))`. In round `k`, ranks of a block that are `2^k` apart swap halves of the part that both hold,
//! and each combines the half that it keeps. Then, from the smallest block up, each hands its parts to the next larger.
//! The result ends up spread over the first block.
//!
//! Any team. At most `2 ⌈log n⌉` rounds; a rank sends and combines at most `m` bytes, and holds `m/2` extra.

use std::ops::Range;

use crate::Result;
use crate::collective::binomial::distances;
use crate::collective::memory::Scratch;
use crate::collective::message::InFlight;
use crate::collective::reduction::{Operands, Side};
use crate::collective::tuning::{Algorithm, Family};
use crate::collective::{Lent, Team};

/// A shorter vector gains less from being shared out than it loses by the extra rounds.
const LONG: usize = 32 << 10;
/// A shorter part is not worth a message of its own.
const SHORTEST_PART: usize = 2 << 10;

/// Whether the vector is so long that bandwidth matters more than the number of rounds.
pub(in crate::collective) fn is_chosen(team: &Team<'_>, family: Family, operands: &Operands<'_>) -> bool {
    let (len, size) = (operands.len(), team.size());
    // One rank may have a message for each of many parts: the root, or a member of a much smaller block.
    let blocks = std::iter::successors(Some(Block::of(0, size)), |block| block.smaller(size));
    let ratios = blocks.filter_map(|block| Some(block.size / block.smaller(size)?.size));
    let messages = if family == Family::Reduce { size } else { ratios.max().unwrap_or(1) } as usize;
    match team.forced(family).filter(|forced| forced.uses_messages()) {
        Some(forced) => forced == Algorithm::Halving,
        None => size > 1 && len >= LONG.max(messages * SHORTEST_PART) && len / operands.reducer.element_size() >= 2,
    }
}

/// A run of ranks whose length is one binary digit of the team's size.
#[derive(Clone, Copy)]
pub(in crate::collective) struct Block {
    pub start: u32,
    pub size: u32,
}

impl Block {
    pub fn of(rank: u32, team_size: u32) -> Self {
        // The highest digit in which the two differ is set in the size, and not in the rank.
        let size = 1 << (rank ^ team_size).ilog2();
        Self { start: rank - rank % size, size }
    }

    pub fn larger(self, team_size: u32) -> Option<Self> {
        self.start.checked_sub(1).map(|rank| Self::of(rank, team_size))
    }

    pub fn smaller(self, team_size: u32) -> Option<Self> {
        (self.start + self.size < team_size).then(|| Self::of(self.start + self.size, team_size))
    }

    /// The member whose part contains that of `rank`, which is in a larger block.
    pub fn covering(self, rank: u32) -> u32 {
        self.start + rank % self.size
    }

    /// The members whose parts make up that of `rank`, which is in the `smaller` block.
    pub fn covered_by(self, rank: u32, smaller: Self) -> impl Iterator<Item = u32> {
        (self.start + rank % smaller.size..self.start + self.size).step_by(smaller.size as usize)
    }
}

/// How a vector is halved.
#[derive(Clone, Copy)]
pub(in crate::collective) struct Halves {
    len: usize,
    element: usize,
}

impl Halves {
    pub fn of(operands: &Operands<'_>) -> Self {
        Self { len: operands.len(), element: operands.reducer.element_size() }
    }

    /// The part that `rank` holds when the vector is spread over `ranks`, a power of two.
    pub fn part(self, rank: u32, ranks: u32) -> Range<usize> {
        let elements = distances(ranks).fold(0..self.len / self.element, |part, distance| {
            let middle = part.start + part.len() / 2;
            if rank & distance == 0 { part.start..middle } else { middle..part.end }
        });
        elements.start * self.element..elements.end * self.element
    }
}

/// Leaves each rank of the first block with its part of the result.
pub(in crate::collective) async fn spread(team: &Team<'_>, operands: &mut Operands<'_>) -> Result<()> {
    let (me, size, halves) = (team.rank(), team.size(), Halves::of(operands));
    let block = Block::of(me, size);
    let mut incoming = Scratch::new(if block.size > 1 { halves.part(1, 2).len() } else { 0 })?;
    for distance in distances(block.size) {
        let other = me ^ distance;
        let (kept, given) = (halves.part(me, 2 * distance), halves.part(other, 2 * distance));
        let incoming = &mut incoming[..kept.len()];
        team.exchange((other, &operands.value()[given]), (other, &mut *incoming)).await?;
        operands.merge(kept, incoming, Side::of(other, me));
    }
    if let Some(smaller) = block.smaller(size) {
        let own = halves.part(me, block.size);
        let incoming = &mut incoming[..own.len()];
        team.recv(smaller.covering(me), &mut *incoming).await?;
        operands.merge(own, incoming, Side::Right);
    }
    if let Some(larger) = block.larger(size) {
        let mut in_flight = InFlight::default();
        for rank in larger.covered_by(me, block) {
            in_flight.push(team.send(rank, &operands.value()[halves.part(rank, larger.size)]));
            in_flight.make_room().await?;
        }
        in_flight.finish().await?;
    }
    Ok(())
}

/// Spreads the result, and then sends the parts straight to the root.
pub(super) async fn reduce(team: &Team<'_>, operands: &mut Operands<'_>, root: u32) -> Result<()> {
    spread(team, operands).await?;
    let (me, halves, holders) = (team.rank(), Halves::of(operands), Block::of(0, team.size()).size);
    if me == root && team.size() > 1 {
        collect(team, operands.replace(), halves, (0..holders).filter(|&rank| rank != me), holders).await?;
    } else if me != root && me < holders {
        team.send(root, &operands.value()[halves.part(me, holders)]).await?;
    }
    Ok(())
}

/// Receives the parts that `ranks` hold, of a vector that is spread over `holders`.
pub(in crate::collective) async fn collect(
    team: &Team<'_>,
    vector: &mut [u8],
    halves: Halves,
    ranks: impl Iterator<Item = u32>,
    holders: u32,
) -> Result<()> {
    let vector = Lent::of(vector);
    let mut in_flight = InFlight::default();
    for rank in ranks {
        let part = halves.part(rank, holders);
        in_flight.push(team.recv(rank, vector.slice(part.start, part.len()).expect("a slice is contiguous")));
        in_flight.make_room().await?;
    }
    in_flight.finish().await
}

//! [Recursive halving](crate::collective::reduce::halving) spreads the result. Halving from distance 1 leaves the parts
//! in bit-reversed order, so their holders then send each rank what they have of its block.
//!
//! Any team. One round more than halving; a rank sends little more than `m` bytes.

use std::ops::Range;

use rankwire_datatype::Buffer;

use crate::Result;
use crate::collective::Team;
use crate::collective::memory::Packed;
use crate::collective::message::InFlight;
use crate::collective::reduce::halving::{Block, Halves, spread};
use crate::collective::reduction::Operands;

pub(super) async fn reduce_scatter(
    team: &Team<'_>,
    mut operands: Operands<'_>,
    bounds: &[usize],
    recv: &Buffer,
) -> Result<()> {
    spread(team, &mut operands).await?;
    let (me, halves, holders) = (team.rank(), Halves::of(&operands), Block::of(0, team.size()).size);
    let block_of = |rank: u32| bounds[rank as usize]..bounds[rank as usize + 1];
    // From here on the input is not read, so `recv` may overlap it.
    let result = &*operands.for_bcast(team.size() == 1);
    let mut block = Packed::blank(recv.clone())?;

    let mut in_flight = InFlight::default();
    let mut unfilled = &mut block[..];
    // Parts lie in the order of their holders' reversed ranks.
    for holder in (0..holders).map(|index| index.reverse_bits().unbounded_shr(u32::BITS - holders.ilog2())) {
        if let Some(shared) = overlap(halves.part(holder, holders), block_of(me)) {
            in_flight.push(team.recv(holder, unfilled.split_off_mut(..shared.len()).expect("parts tile the block")));
        }
    }
    if me < holders {
        let held = halves.part(me, holders);
        for (rank, shared) in (0..team.size()).filter_map(|rank| Some((rank, overlap(held.clone(), block_of(rank))?))) {
            in_flight.push(team.send(rank, &result[shared]));
        }
    }
    in_flight.finish().await?;
    block.store();
    Ok(())
}

fn overlap(left: Range<usize>, right: Range<usize>) -> Option<Range<usize>> {
    Some(left.start.max(right.start)..left.end.min(right.end)).filter(|shared| !shared.is_empty())
}

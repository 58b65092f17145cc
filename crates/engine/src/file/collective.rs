//! A collective access: the ranks compare what they ask for, and either merge it or each do their own.
//!
//! The blocking, split and nonblocking calls all run this one operation. It ends with an agreement, so it succeeds
//! only where every rank's bytes have been moved.

use bytemuck::{Pod, Zeroable};

use super::access::Task;
use super::hints::Switch;
use super::two_phase::{self, Striping};
use super::{Direction, agreement};
use crate::collective::{Call, Kind, Operation, Signature};
use crate::{Comm, Error, Result, Status};

/// Pieces that average this much gain less from merging than they lose by the copies.
const LARGE_PIECE: u64 = 128 << 10;
/// That average is taken over the first few.
const SAMPLED_PIECES: usize = 32;

/// A rank that could not make its task takes part all the same, to tell the others.
pub struct Together {
    pub direction: Direction,
    pub task: Result<Task>,
}

/// What a rank asks for.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Summary {
    /// The offsets that its bytes lie between.
    start: u64,
    end: u64,
    /// Whether it has several pieces, and small ones.
    is_fragmented: u32,
    /// Whether the ranks may merge, and whether they must, as far as this one is concerned.
    merging: u32,
    stripe: u32,
    aggregators: u32,
}

impl Summary {
    fn of(task: &Task) -> Self {
        let (hull, direction) = (task.view.hull(&task.range), task.access.direction);
        let sample = task.view.pieces(task.range.clone()).take(SAMPLED_PIECES);
        let (pieces, bytes) =
            sample.fold((0, 0), |(pieces, bytes), piece| (pieces + 1, bytes + piece.end - piece.start));
        // Merging would cut an atomic access into parts, and it finds the end of the file from its size.
        let can_merge = !task.atomic
            && task.view.ascends(&task.range)
            && (direction == Direction::Write || task.descriptor.is_regular());
        Self {
            start: hull.start,
            end: hull.end,
            is_fragmented: u32::from(pieces > 1 && bytes / pieces < LARGE_PIECE),
            merging: if can_merge { task.hints.merging(direction) } else { Switch::Disable } as u32,
            stripe: task.hints.stripe,
            aggregators: task.hints.aggregators,
        }
    }
}

/// Where to start merging, if that is called for. All ranks come to the same answer.
fn first_to_merge(summaries: &[Summary]) -> Option<u64> {
    let any_says = |switch: Switch| summaries.iter().any(|summary| summary.merging == switch as u32);
    let mut active: Vec<_> = summaries.iter().filter(|summary| summary.start < summary.end).collect();
    active.sort_unstable_by_key(|summary| summary.start);
    let interleave = active.windows(2).any(|pair| pair[1].start < pair[0].end);
    let pays = interleave && active.iter().any(|summary| summary.is_fragmented != 0);
    let first = active.first()?.start;
    (!any_says(Switch::Disable) && (pays || any_says(Switch::Enable))).then_some(first)
}

impl Operation for Together {
    type Plan = ();
    type Output = Status;

    fn check(&self, _: &Comm) -> Result<(Signature, ())> {
        Ok((Signature::of(if self.direction == Direction::Read { Kind::FileRead } else { Kind::FileWrite }), ()))
    }

    async fn execute(&self, (): &(), call: &Call<'_>) -> Result<Status> {
        let team = call.team();
        let ready = self.task.as_ref().map_err(Error::clone).and_then(|task| Ok((task, task.open_stream()?)));
        let summary = ready.as_ref().map(|(task, _)| Summary::of(task)).map_err(Error::clone);
        let summaries = agreement::exchange(&team, summary).await?;
        let (task, mut stream) = ready?;
        let moved = match first_to_merge(&summaries) {
            Some(first) => {
                // Hints should be the same everywhere, but only those of one rank are sure to be.
                let Summary { stripe, aggregators, .. } = summaries[0];
                let end = summaries.iter().map(|summary| summary.end).fold(first, u64::max);
                let striping =
                    Striping { len: stripe.into(), end, aggregators: two_phase::aggregators(call.comm, aggregators) };
                two_phase::run(&team, task, &mut stream, &striping, first).await?
            }
            None => task.move_alone(&mut stream),
        };
        agreement::exchange(&team, moved.clone().map(|_| 0u64)).await?;
        task.close_stream(stream, moved?)
    }
}

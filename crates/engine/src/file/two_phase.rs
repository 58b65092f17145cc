//! Merging the ranks' interleaved pieces into large reads and writes.
//!
//! The file is cut into stripes, which are dealt in turn to a few ranks, the aggregators. In one round each aggregator
//! moves one stripe between the file and its memory, and trades the pieces of it with the ranks that they belong to.
//! A round starts at the lowest offset that any rank still needs, so empty stretches of the file cost nothing.
//!
//! Every rank's bytes must ascend. A round takes one all-to-all of 32 bytes, and two messages for each pair of a rank
//! and an aggregator that have something to trade. A rank holds at most three stripes of data, whatever it moves.

use std::collections::HashMap;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::Direction;
use super::access::Task;
use super::coverage::Coverage;
use super::dense::write_pieces;
use super::runs::{self, Run};
use super::stream::{Stream, reserve};
use crate::collective::{Lent, Scratch, Team, alltoall};
use crate::{Comm, Error, Result, fail};

/// More would only queue for the file's lock in the kernel, or for the host's link.
const AGGREGATORS_PER_HOST: u32 = 4;

/// Stripe `i` starts at offset `i * len`, and belongs to `aggregators[i % aggregators.len()]`.
pub struct Striping {
    pub len: u64,
    /// No rank's bytes lie past this offset.
    pub end: u64,
    pub aggregators: Vec<u32>,
}

/// The ranks that aggregate, spread evenly over the hosts: as many as `wanted`, unless that is 0.
pub fn aggregators(comm: &Comm, wanted: u32) -> Vec<u32> {
    let mut seen = HashMap::new();
    let place_on_host = |rank| {
        let count = seen.entry(comm.engine().host_of(comm.group().peer(rank))).or_insert(0);
        (std::mem::replace(count, *count + 1), rank)
    };
    let mut ranks: Vec<(u32, u32)> = (0..comm.size()).map(place_on_host).collect();
    ranks.sort_unstable();
    let usual = ranks.partition_point(|&(place, _)| place < AGGREGATORS_PER_HOST);
    ranks.into_iter().take(if wanted == 0 { usual } else { wanted as usize }).map(|(_, rank)| rank).collect()
}

/// What a rank tells each other one at the start of a round.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Notice {
    /// The lowest offset that the sender needs after this round, or `u64::MAX`.
    next: u64,
    /// Whether the sender has met an error, which makes the rest pointless.
    has_failed: u64,
    /// The sender's share of the receiver's stripe: how many runs and bytes, and the part of the stripe that they span.
    runs: u32,
    bytes: u32,
    start: u32,
    end: u32,
}

/// This rank's part of one aggregator's stripe.
#[derive(Clone, Default)]
struct Share {
    runs: Vec<Run>,
    /// Which bytes of the stream those are.
    bytes: Range<usize>,
}

struct Exchange<'a> {
    team: &'a Team<'a>,
    task: &'a Task,
    stream: &'a mut Stream,
    /// The part of the view that no round has dealt with yet.
    rest: Range<usize>,
    /// By rank.
    shares: Vec<Share>,
    notices: Vec<Notice>,
    /// As an aggregator: the stripe, and one other rank's runs and bytes of it.
    stripe: Scratch,
    runs: Vec<Run>,
    packed: Scratch,
    coverage: Coverage,
    /// The first failure of the file or of an allocation. The others hear of it at the next all-to-all.
    failure: Option<Error>,
}

/// Moves every rank's bytes, of which the lowest lies at `first`. The inner result is the number of this rank's bytes,
/// or the failure that it met; the others know only that they have to stop.
pub async fn run(
    team: &Team<'_>,
    task: &Task,
    stream: &mut Stream,
    striping: &Striping,
    first: u64,
) -> Result<Result<usize>> {
    let range = match task.access.direction {
        Direction::Read => task.descriptor.size().map(|size| task.view.clip(&task.range, size)),
        Direction::Write => Ok(task.range.clone()),
    };
    let mut exchange = Exchange {
        team,
        task,
        stream,
        rest: range.clone().unwrap_or(task.range.start..task.range.start),
        shares: vec![Share::default(); team.size() as usize],
        notices: vec![Notice::default(); team.size() as usize],
        stripe: Scratch::default(),
        runs: Vec::new(),
        packed: Scratch::default(),
        coverage: Coverage::default(),
        failure: range.clone().err(),
    };
    let mut next = Some(first);
    while let Some(offset) = next {
        next = exchange.round(striping, offset / striping.len).await?;
    }
    Ok(exchange.failure.map_or(range.map(|range| range.len()), Err))
}

impl Exchange<'_> {
    /// Deals with one stripe for each aggregator, from the `first` on, and says where the next round starts.
    async fn round(&mut self, striping: &Striping, first: u64) -> Result<Option<u64>> {
        let (count, mut own_offset) = (striping.aggregators.len() as u64, striping.end);
        self.notices.fill(Notice::default());
        for index in first..first + count {
            let (rank, offset) = (striping.aggregators[(index % count) as usize], index * striping.len);
            self.cut_share(rank as usize, offset..offset + striping.len);
            if rank == self.team.rank() {
                own_offset = offset;
            }
        }
        if self.failure.is_none() {
            self.failure = self.make_room(striping.end.saturating_sub(own_offset).min(striping.len) as usize).err();
        }
        let next = if self.rest.is_empty() { u64::MAX } else { self.task.view.locate(self.rest.start) };
        let has_failed = self.failure.is_some().into();
        self.notices.iter_mut().for_each(|notice| *notice = Notice { next, has_failed, ..*notice });
        alltoall::run(self.team, None, &Lent::even(&mut self.notices, self.team.size())).await?;
        if self.notices.iter().any(|notice| notice.has_failed != 0) {
            return Ok(None);
        }

        let spans = self.notices.iter().filter(|notice| notice.bytes > 0).map(|notice| notice.start..notice.end);
        let hull = spans.reduce(|all, span| all.start.min(span.start)..all.end.max(span.end)).unwrap_or_default();
        let hull = hull.start as usize..hull.end as usize;
        match self.task.access.direction {
            Direction::Read => {
                let read = self.read_stripe(own_offset, hull);
                self.failure = read.err();
                self.hand_out().await?;
            }
            Direction::Write => {
                self.coverage.reset(hull.end);
                self.take_in().await?;
                self.failure = self.write_stripe(own_offset).err();
            }
        }
        Ok(self.notices.iter().map(|notice| notice.next).min().filter(|&next| next != u64::MAX))
    }

    /// Gets the round's buffers while the others can still be told of a failure. Later they would wait for ever.
    fn make_room(&mut self, own_stripe: usize) -> Result<()> {
        reserve(&mut self.stripe, own_stripe)?;
        reserve(&mut self.packed, own_stripe)?;
        self.stream.prepare(self.shares.iter().map(|share| share.bytes.len()).max().unwrap_or(0))
    }

    /// Takes the bytes that lie in `stripe` off the front of the rest.
    fn cut_share(&mut self, aggregator: usize, stripe: Range<u64>) {
        let (view, share) = (&self.task.view, &mut self.shares[aggregator]);
        let (mut bytes, mut end) = (0, 0);
        share.runs.clear();
        let at_most = self.rest.len().min((stripe.end - stripe.start) as usize);
        for piece in
            view.pieces(self.rest.start..self.rest.start + at_most).take_while(|piece| piece.start < stripe.end)
        {
            let start = piece.start - stripe.start;
            end = piece.end.min(stripe.end) - stripe.start;
            runs::push(&mut share.runs, start..end);
            bytes += (end - start) as usize;
        }
        let position = self.rest.start - self.task.range.start;
        share.bytes = position..position + bytes;
        if bytes > 0 {
            let start = (view.locate(self.rest.start) - stripe.start) as u32;
            let (runs, bytes, end) = (share.runs.len() as u32, bytes as u32, end as u32);
            self.notices[aggregator] = Notice { runs, bytes, start, end, ..Notice::default() };
        }
        self.rest.start += bytes;
    }

    /// For each step, the aggregator that this rank trades with, and the rank that trades with this one.
    fn partners(&self) -> impl Iterator<Item = (u32, u32)> + use<> {
        let (rank, size) = (self.team.rank(), self.team.size());
        (1..size).map(move |step| ((rank + step) % size, (rank + size - step) % size))
    }

    /// Tells `aggregator` which pieces are this rank's, and learns which are `client`'s.
    async fn trade_runs(&mut self, aggregator: u32, client: u32) -> Result<()> {
        self.runs.resize(self.notices[client as usize].runs as usize, Run::default());
        let own = cast_slice(&self.shares[aggregator as usize].runs);
        trade(self.team, (aggregator, own), (client, cast_slice_mut(&mut self.runs))).await
    }

    /// Fills the stripe with all ranks' pieces.
    async fn take_in(&mut self) -> Result<()> {
        let own = &self.shares[self.team.rank() as usize];
        runs::scatter(&own.runs, self.stream.bytes(own.bytes.clone())?, &mut self.stripe);
        self.coverage.add(&own.runs);
        for (aggregator, client) in self.partners() {
            self.trade_runs(aggregator, client).await?;
            let outgoing = self.stream.bytes(self.shares[aggregator as usize].bytes.clone())?;
            let incoming = &mut self.packed[..self.notices[client as usize].bytes as usize];
            trade(self.team, (aggregator, outgoing), (client, incoming)).await?;
            runs::scatter(&self.runs, incoming, &mut self.stripe);
            self.coverage.add(&self.runs);
        }
        Ok(())
    }

    /// Gives all ranks their pieces of the stripe.
    async fn hand_out(&mut self) -> Result<()> {
        let own = &self.shares[self.team.rank() as usize];
        runs::gather(&own.runs, &self.stripe, self.stream.room(own.bytes.clone())?);
        self.stream.keep(own.bytes.clone());
        for (aggregator, client) in self.partners() {
            self.trade_runs(aggregator, client).await?;
            let outgoing = &mut self.packed[..self.notices[client as usize].bytes as usize];
            runs::gather(&self.runs, &self.stripe, outgoing);
            let bytes = self.shares[aggregator as usize].bytes.clone();
            trade(self.team, (client, outgoing), (aggregator, self.stream.room(bytes.clone())?)).await?;
            self.stream.keep(bytes);
        }
        Ok(())
    }

    /// Holes stay as they are: filling them from the file first could undo another process's write.
    fn write_stripe(&mut self, offset: u64) -> Result<()> {
        let mut ranges = self.coverage.ranges();
        let Some(mut packed) = ranges.next() else { return Ok(()) };
        for range in ranges {
            self.stripe.copy_within(range.clone(), packed.end);
            packed.end += range.len();
        }
        let pieces = self.coverage.ranges().map(|range| offset + range.start as u64..offset + range.end as u64);
        write_pieces(&self.task.descriptor, pieces, &self.stripe[packed])
    }

    fn read_stripe(&mut self, offset: u64, hull: Range<usize>) -> Result<()> {
        let (descriptor, start) = (&self.task.descriptor, offset + hull.start as u64);
        let read = descriptor.read(start, &mut self.stripe[hull.clone()])?;
        if read < hull.len() {
            fail!(Io, "{descriptor} shrank to at most {} bytes while it was being read", start + read as u64);
        }
        Ok(())
    }
}

/// Sends and receives at once. Both sides know which messages would be empty, and leave those out.
async fn trade(team: &Team<'_>, (to, data): (u32, &[u8]), (from, room): (u32, &mut [u8])) -> Result<()> {
    let receiving = (!room.is_empty()).then(|| team.recv(from, room));
    let sending = (!data.is_empty()).then(|| team.send(to, data));
    for message in [receiving, sending].into_iter().flatten() {
        message.await?;
    }
    Ok(())
}

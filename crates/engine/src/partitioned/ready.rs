//! Which partitions of a send are ready, and which of those have yet to leave.

use std::collections::BTreeMap;
use std::ops::Range;

use super::check_partition;
use crate::{Result, fail};

#[derive(Default)]
pub struct Readiness {
    ready: Vec<bool>,
    unready: usize,
    /// The end of each run of ready partitions that is held back, by its start. No two runs touch.
    held: BTreeMap<usize, usize>,
}

impl Readiness {
    /// Makes this many partitions unready.
    pub fn reset(&mut self, partitions: usize) {
        self.ready.clear();
        self.ready.resize(partitions, false);
        self.unready = partitions;
        self.held.clear();
    }

    /// Marks partitions as ready, and gives the held run that they are now part of.
    pub fn mark(&mut self, range: Range<usize>) -> Result<Range<usize>> {
        if range.is_empty() {
            fail!(Arg, "the range starts at partition {}, which is past its end", range.start);
        }
        check_partition(range.end - 1, self.ready.len())?;
        if let Some(partition) = range.clone().find(|&partition| self.ready[partition]) {
            fail!(Arg, "partition {partition} is ready already: each is marked once after each start");
        }
        self.ready[range.clone()].fill(true);
        self.unready -= range.len();

        let end = self.held.remove(&range.end).unwrap_or(range.end);
        let before = self.held.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        let start = before.map_or(range.start, |(&start, _)| start);
        self.held.insert(start, end);
        Ok(start..end)
    }

    /// Stops holding a run that [`mark`](Self::mark) has just given.
    pub fn release(&mut self, run: &Range<usize>) {
        self.held.remove(&run.start);
    }

    /// Stops holding the first run.
    pub fn release_next(&mut self) -> Option<Range<usize>> {
        self.held.pop_first().map(|(start, end)| start..end)
    }

    pub fn all_ready(&self) -> bool {
        self.unready == 0
    }

    pub fn all_released(&self) -> bool {
        self.all_ready() && self.held.is_empty()
    }
}

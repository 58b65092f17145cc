//! One rank reads or writes its own bytes.
//!
//! A read takes neighbouring pieces in one call, gaps and all. A write never touches a gap, since it could undo what
//! another rank writes there meanwhile.

use std::ops::Range;

use super::Direction;
use super::access::Task;
use super::dense::write_pieces;
use super::hints::Switch;
use super::runs::{self, Run};
use super::stream::{Stream, reserve};
use crate::Result;
use crate::collective::Scratch;

/// Reading through a longer gap costs more than another system call.
const LONGEST_GAP: u64 = 8 << 10;

impl Task {
    /// Gives the number of bytes moved, which only the end of the file makes fewer than were asked for.
    pub(super) fn move_alone(&self, stream: &mut Stream) -> Result<usize> {
        let direction = self.access.direction;
        let mut transfer = || if direction == Direction::Read { self.read(stream) } else { self.write(stream) };
        if self.atomic && !self.range.is_empty() {
            self.descriptor.atomically(direction, self.view.hull(&self.range), transfer)
        } else {
            transfer()
        }
    }

    fn pieces(&self, step: &Range<usize>) -> impl Iterator<Item = Range<u64>> {
        self.view.pieces(self.range.start + step.start..self.range.start + step.end)
    }

    fn write(&self, stream: &mut Stream) -> Result<usize> {
        for step in stream.steps(self.range.len()) {
            write_pieces(&self.descriptor, self.pieces(&step), stream.bytes(step.clone())?)?;
        }
        Ok(self.range.len())
    }

    fn read(&self, stream: &mut Stream) -> Result<usize> {
        let mut sieve = Sieve::default();
        for step in stream.steps(self.range.len()) {
            let end = step.start + sieve.read(self, self.pieces(&step), stream.room(step.clone())?)?;
            stream.keep(step.start..end);
            if end < step.end {
                return Ok(end);
            }
        }
        Ok(self.range.len())
    }
}

#[derive(Default)]
struct Sieve {
    buffer: Scratch,
    runs: Vec<Run>,
}

impl Sieve {
    /// Fills `out` from `pieces` until the file ends, and says how far that got.
    fn read(&mut self, task: &Task, pieces: impl Iterator<Item = Range<u64>>, out: &mut [u8]) -> Result<usize> {
        let capacity = if task.hints.sieve_reads == Switch::Disable { 0 } else { u64::from(task.hints.sieve) };
        let longest_gap = if task.hints.sieve_reads == Switch::Enable { capacity } else { LONGEST_GAP };
        let (mut pieces, mut done) = (pieces.peekable(), 0);
        while let Some(first) = pieces.next() {
            let (start, mut end, mut wanted) = (first.start, first.end, len(&first));
            // Counting the wanted bytes too bounds the list of runs when pieces overlap.
            let joins = |piece: &Range<u64>, end: u64, wanted: usize| {
                (start..=end + longest_gap).contains(&piece.start)
                    && piece.end - start <= capacity
                    && (wanted as u64) < capacity
            };
            self.runs.clear();
            while let Some(piece) = pieces.next_if(|piece| joins(piece, end, wanted)) {
                if self.runs.is_empty() {
                    runs::push(&mut self.runs, 0..first.end - start);
                }
                runs::push(&mut self.runs, piece.start - start..piece.end - start);
                (end, wanted) = (end.max(piece.end), wanted + len(&piece));
            }
            let out = &mut out[done..][..wanted];
            let got =
                if self.runs.is_empty() { task.descriptor.read(start, out) } else { self.sift(task, start..end, out) }?;
            done += got;
            if got < wanted {
                break;
            }
        }
        Ok(done)
    }

    fn sift(&mut self, task: &Task, hull: Range<u64>, out: &mut [u8]) -> Result<usize> {
        let buffer = reserve(&mut self.buffer, len(&hull))?;
        let available = task.descriptor.read(hull.start, buffer)?;
        if available < buffer.len() {
            return Ok(runs::gather_available(&self.runs, &buffer[..available], out));
        }
        runs::gather(&self.runs, buffer, out);
        Ok(out.len())
    }
}

fn len(piece: &Range<u64>) -> usize {
    (piece.end - piece.start) as usize
}

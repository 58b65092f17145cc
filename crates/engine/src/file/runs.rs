//! Pieces of a buffer that holds part of a file, listed compactly enough to send, and copies to and from them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// `count` pieces of `len` bytes, `stride` apart from `start` on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    start: u32,
    len: u32,
    stride: u32,
    count: u32,
}

impl Run {
    #[inline(always)]
    pub fn pieces(self) -> impl Iterator<Item = Range<usize>> {
        let (start, len, stride) = (self.start as usize, self.len as usize, self.stride as usize);
        (0..self.count as usize).map(move |index| start + index * stride..start + index * stride + len)
    }

    fn bytes(self) -> usize {
        self.len as usize * self.count as usize
    }

    /// Calls `copy` with where each piece starts, where it starts when they are packed, and its length. For single
    /// numbers that is a constant, which spares each a call to `memcpy`.
    #[inline(always)]
    fn for_each_copy(self, mut copy: impl FnMut(usize, usize, usize)) {
        let places = self.pieces().map(|piece| piece.start).enumerate();
        match self.len as usize {
            4 => places.for_each(|(index, start)| copy(start, index * 4, 4)),
            8 => places.for_each(|(index, start)| copy(start, index * 8, 8)),
            16 => places.for_each(|(index, start)| copy(start, index * 16, 16)),
            len => places.for_each(|(index, start)| copy(start, index * len, len)),
        }
    }
}

/// Appends a piece, which ends within the first gibibyte.
#[inline]
pub fn push(runs: &mut Vec<Run>, piece: Range<u64>) {
    let (start, len) = (piece.start as u32, (piece.end - piece.start) as u32);
    match runs.last_mut().filter(|last| last.len == len && start >= last.start) {
        Some(last) if last.count == 1 => (last.stride, last.count) = (start - last.start, 2),
        Some(last) if start == last.start + last.stride * last.count => last.count += 1,
        _ => runs.push(Run { start, len, stride: 0, count: 1 }),
    }
}

/// Copies `packed` to the pieces of `buffer`.
pub fn scatter(runs: &[Run], mut packed: &[u8], buffer: &mut [u8]) {
    for run in runs {
        let from = packed.split_off(..run.bytes()).expect("there are bytes for all runs");
        run.for_each_copy(|place, at, len| buffer[place..][..len].copy_from_slice(&from[at..][..len]));
    }
}

/// Copies the pieces of `buffer` to `packed`.
pub fn gather(runs: &[Run], buffer: &[u8], mut packed: &mut [u8]) {
    for run in runs {
        let to = packed.split_off_mut(..run.bytes()).expect("there is room for all runs");
        run.for_each_copy(|place, at, len| to[at..][..len].copy_from_slice(&buffer[place..][..len]));
    }
}

/// The same, up to the first byte that `buffer` is too short for. It gives the number of bytes before that one.
pub fn gather_available(runs: &[Run], buffer: &[u8], packed: &mut [u8]) -> usize {
    let mut done = 0;
    for piece in runs.iter().flat_map(|run| run.pieces()) {
        let available = &buffer[piece.start.min(buffer.len())..piece.end.min(buffer.len())];
        packed[done..][..available.len()].copy_from_slice(available);
        done += available.len();
        if available.len() < piece.len() {
            break;
        }
    }
    done
}

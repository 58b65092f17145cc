//! Writing many small pieces that lie close together.
//!
//! No system call writes to several places of a file, and reading the gaps to write them back could undo another
//! process's write. So on a local file system, whose page cache all processes share, the pieces are copied into a
//! mapping of the file. The kernel makes that copy: where a store would raise `SIGBUS`, for a full disk or a file that
//! has shrunk, it only fails, and ordinary writes then take over and name the cause.

use std::ops::Range;
use std::slice;

use super::descriptor::Descriptor;
use super::os::MOST_PIECES;
use crate::Result;

/// Pieces that start further apart pay more for page faults than they save in system calls.
const LONGEST_STRIDE: u64 = 1 << 10;
/// Fewer do not repay the mapping.
const FEWEST_PIECES: usize = 32;

/// Writes `bytes` to `pieces`, which are as long together.
pub fn write_pieces(descriptor: &Descriptor, pieces: impl Iterator<Item = Range<u64>>, mut bytes: &[u8]) -> Result<()> {
    let (mut pieces, mut batch) = (pieces.peekable(), Vec::new());
    while let Some(mut last) = pieces.next() {
        batch.clear();
        while batch.len() < MOST_PIECES
            && let Some(next) = pieces.next_if(|next| (last.end..=last.start + LONGEST_STRIDE).contains(&next.start))
        {
            batch.push(std::mem::replace(&mut last, next));
        }
        let mut batch_bytes = take(&mut bytes, &batch);
        // A mapping cannot extend the file, so the last piece goes first, in the ordinary way.
        descriptor.write(last.start, take(&mut bytes, slice::from_ref(&last)))?;
        if batch.len() >= FEWEST_PIECES && descriptor.write_mapped(&batch, batch_bytes) {
            continue;
        }
        for piece in &batch {
            descriptor.write(piece.start, take(&mut batch_bytes, slice::from_ref(piece)))?;
        }
    }
    Ok(())
}

/// Takes the bytes for `pieces` off the front of `bytes`.
fn take<'a>(bytes: &mut &'a [u8], pieces: &[Range<u64>]) -> &'a [u8] {
    let len: usize = pieces.iter().map(|piece| (piece.end - piece.start) as usize).sum();
    bytes.split_off(..len).expect("there are bytes for all pieces")
}

//! The bytes of a file that one rank sees.
//!
//! Laid end to end they form the view's *stream*. Positions in the stream are `usize`, and offsets in the file `u64`.

use std::ops::Range;
use std::sync::Arc;

use rankwire_datatype::{Datatype, Layout, Named, Progression};

use super::Representation;
use crate::{Result, fail};

pub struct View {
    pub displacement: u64,
    pub representation: Representation,
    /// In the file.
    etype_size: usize,
    /// The filetype, scaled to the file's representation.
    tile: Arc<Layout>,
    /// Whether the bytes of one tile ascend, and whether those of many do.
    tile_ascends: bool,
    tiling_ascends: bool,
}

impl Default for View {
    fn default() -> Self {
        let byte = Datatype::named(Named::Byte);
        Self::new(0, byte, byte, Representation::Native, true).expect("bytes make a view")
    }
}

impl View {
    pub fn new(
        displacement: u64,
        etype: &Datatype,
        filetype: &Datatype,
        representation: Representation,
        writable: bool,
    ) -> Result<Self> {
        let (etype, filetype) = (representation.scale(etype)?, representation.scale(filetype)?);
        check_type("etype", &etype, writable)?;
        let tile_ascends = check_type("filetype", &filetype, writable)? == Progression::Ascending;
        let (etype_size, tile) = (etype.size(), filetype.layout().clone());
        if !tile.size().is_multiple_of(etype_size) {
            fail!(Type, "the filetype has {} bytes, but must consist of whole etypes of {etype_size}", tile.size());
        }
        let tiling_ascends = tile.progression(2) == Progression::Ascending;
        Ok(Self { displacement, representation, etype_size, tile, tile_ascends, tiling_ascends })
    }

    /// Whether it shows nothing of the file.
    pub fn is_empty(&self) -> bool {
        self.tile.size() == 0
    }

    /// The number of etypes in `len` bytes of the stream.
    pub fn etypes_in(&self, len: usize) -> Result<u64> {
        if !len.is_multiple_of(self.etype_size) {
            fail!(Type, "the data has {len} bytes, but must consist of whole etypes of {}", self.etype_size);
        }
        Ok(len.checked_div(self.etype_size).unwrap_or(0) as u64)
    }

    /// `len` bytes of the stream, from the etype `offset` on. Only such ranges may be passed to the other methods.
    pub fn select(&self, offset: u64, len: usize) -> Result<Range<usize>> {
        if len == 0 || self.is_empty() {
            return Ok(0..0);
        }
        let start = (offset as usize).checked_mul(self.etype_size);
        let range = start.and_then(|start| Some(start..start.checked_add(len)?));
        match range.filter(|range| self.span_up_to(range.end).is_some()) {
            Some(range) => Ok(range),
            None => {
                fail!(Arg, "{len} bytes at offset {offset} of the view lie outside bytes 0 to {} of a file", i64::MAX)
            }
        }
    }

    /// What the tiles that hold the stream's first `len` bytes cover, if a file can have that.
    fn span_up_to(&self, len: usize) -> Option<Range<u64>> {
        let span = self.tile.span(len.div_ceil(self.tile.size()))?;
        let place = |at: isize| u64::try_from(self.displacement.cast_signed().checked_add(at as i64)?).ok();
        Some(place(span.start)?..place(span.end)?)
    }

    /// Where the bytes of `range` lie, in the stream's order.
    #[inline]
    pub fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = Range<u64>> {
        self.tile.pieces(range.start, range.len()).map(|piece| {
            let start = self.displacement.wrapping_add_signed(piece.displacement as i64);
            start..start + piece.len as u64
        })
    }

    /// Where one byte lies.
    pub fn locate(&self, position: usize) -> u64 {
        self.pieces(position..position + 1).next().map_or(self.displacement, |piece| piece.start)
    }

    /// Whether each byte of `range` lies after the one before.
    pub fn ascends(&self, range: &Range<usize>) -> bool {
        let tile_of = |position: usize| position / self.tile.size();
        range.is_empty() || self.tiling_ascends || (self.tile_ascends && tile_of(range.start) == tile_of(range.end - 1))
    }

    /// Offsets that all of `range` lies between.
    pub fn hull(&self, range: &Range<usize>) -> Range<u64> {
        if range.is_empty() {
            0..0
        } else if self.ascends(range) {
            self.locate(range.start)..self.locate(range.end - 1) + 1
        } else {
            self.span_up_to(range.end).expect("the range was selected")
        }
    }

    /// The part of an ascending range that a file of `size` bytes has.
    pub fn clip(&self, range: &Range<usize>, size: u64) -> Range<usize> {
        range.start..partition_point(range.clone(), |position| self.locate(position) < size)
    }

    /// `MPI_File_get_byte_offset`.
    pub fn byte_offset(&self, offset: u64) -> Result<u64> {
        Ok(self.locate(self.select(offset, 1)?.start))
    }

    /// The first etype that starts past the end of a file of `size` bytes.
    pub fn end_of_file(&self, size: u64) -> u64 {
        if self.is_empty() {
            return 0;
        }
        // Tiles that do not advance never reach the end, so only the first counts.
        let tiles = if self.tile.extent() > 0 { size as usize / self.tile.extent() as usize + 1 } else { 1 };
        let etypes = tiles.saturating_mul(self.tile.size() / self.etype_size);
        partition_point(0..etypes, |etype| self.byte_offset(etype as u64).is_ok_and(|start| start < size)) as u64
    }
}

/// The class is the one that programs know from other libraries; the standard names none.
fn check_type(role: &str, datatype: &Datatype, writable: bool) -> Result<Progression> {
    if datatype.true_lower_bound() < 0 {
        fail!(Io, "the {role} has the displacement {}, but none may be negative", datatype.true_lower_bound());
    }
    match datatype.layout().progression(1) {
        Progression::Descending => fail!(Io, "the displacements of the {role} decrease, but they must not"),
        Progression::Overlapping if writable => {
            fail!(Io, "parts of the {role} overlap, which is allowed only with MPI_MODE_RDONLY")
        }
        progression => Ok(progression),
    }
}

/// The first of `candidates` for which `holds` does not, given that it holds for all before and none after.
fn partition_point(mut candidates: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    while !candidates.is_empty() {
        let middle = candidates.start + candidates.len() / 2;
        if holds(middle) { candidates.start = middle + 1 } else { candidates.end = middle }
    }
    candidates.start
}

//! Moving data between memory and a representation other than the native one.

use std::ops::Range;

use rankwire_datatype::{Typed, external32};

use super::representation::Prefix;
use super::stream::Stream;
use super::{Access, Direction, Representation};
use crate::collective::Scratch;
use crate::{Result, fail};

/// The program's conversion for one access. It gets the data, some of its basic items, and their bytes in the file's
/// representation: to fill for a write, and to take from for a read. No lock is held meanwhile.
pub type Converter = Box<dyn Fn(&Typed, Range<usize>, &mut [u8]) -> Result<()> + Send + Sync>;

/// A converter gets at most about this many bytes at once, so that an `int` can count their items.
const USER_BATCH: usize = 1 << 30;
/// About how many bytes of `external32` are decoded at a time.
const DECODE_BATCH: usize = 64 << 10;

impl Access {
    /// The bytes that the data takes in the file.
    pub(super) fn len_in(&self, representation: &Representation) -> Result<usize> {
        let (count, size) = (self.data.count(), representation.size_of(self.data.datatype())?);
        match count.checked_mul(size) {
            Some(len) => Ok(len),
            None => fail!(Count, "{count} elements of {size} bytes are more than a file can hold"),
        }
    }

    /// What to write from or read to, given the [`len_in`](Self::len_in) the file.
    pub(super) fn open_stream(&self, representation: &Representation, len: usize) -> Result<Stream> {
        match (representation, &self.converter) {
            (Representation::Native, _) => return Ok(Stream::of(self.data.buffer())),
            (Representation::User(_), None) if len == self.data.len() => return Ok(Stream::of(self.data.buffer())),
            (Representation::User(_), None) => {
                fail!(
                    Conversion,
                    "the data representation changes the size of the data, so it needs a conversion function"
                )
            }
            _ => {}
        }
        let mut bytes = Scratch::new(len)?;
        match (self.direction, &self.converter) {
            _ if len == 0 => {}
            (Direction::Read, _) => {}
            (Direction::Write, Some(converter)) => _ = self.convert(converter, representation, &mut bytes)?,
            (Direction::Write, None) => _ = external32::pack(&self.data, &mut bytes)?,
        }
        Ok(Stream::Converted(bytes))
    }

    /// Ends an access that moved `len` bytes of the file, and gives the number of bytes of memory that they stand for.
    pub(super) fn close_stream(&self, representation: &Representation, stream: Stream, len: usize) -> Result<usize> {
        let Stream::Converted(mut bytes) = stream else { return Ok(len) };
        match (self.direction, &self.converter) {
            (Direction::Write, _) => Ok(self.data.len()),
            (Direction::Read, Some(converter)) => self.convert(converter, representation, &mut bytes[..len]),
            (Direction::Read, None) => {
                let delivered = representation.prefix(self.data.datatype(), len)?.in_memory;
                self.decode(&bytes, delivered)?;
                Ok(delivered)
            }
        }
    }

    /// Has the program convert the whole items in `bytes`, and gives their size in memory.
    fn convert(&self, converter: &Converter, representation: &Representation, bytes: &mut [u8]) -> Result<usize> {
        let (mut done, mut limit) = (Prefix::default(), 0);
        while limit < bytes.len() {
            limit = bytes.len().min(limit + USER_BATCH);
            let next = representation.prefix(self.data.datatype(), limit)?;
            if next.items > done.items {
                converter(&self.data, done.items..next.items, &mut bytes[done.in_file..next.in_file])?;
            }
            done = next;
        }
        Ok(done.in_memory)
    }

    /// Fills the first `len` bytes of the data. The end of the file may cut an element short: all of that one is
    /// decoded, from whatever follows, but only its start is stored.
    fn decode(&self, external: &[u8], len: usize) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        let (buffer, datatype) = (self.data.buffer(), self.data.datatype());
        let size = datatype.size();
        let mut native = Scratch::new(DECODE_BATCH.min(len).next_multiple_of(size))?;
        for start in (0..len).step_by(native.len()) {
            let stored = native.len().min(len - start);
            let elements = &mut native[..stored.next_multiple_of(size)];
            external32::decode(datatype, &external[start / size * datatype.external32_size()..], elements);
            buffer.unpack(start, &native[..stored]);
        }
        Ok(())
    }
}

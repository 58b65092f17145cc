//! A layout as bytes, so that a one-sided call can describe its target to another process.
//!
//! Every number is a base-128 varint, and signed ones are zigzagged. The origin, the extent and the number of nodes
//! come first, then each node as a tag and its fields.

use super::{Layout, Pattern, Piece};
use crate::TypeError;

const BLOCKS: usize = 0;
const STRIDED: usize = 1;
const INDEXED: usize = 2;
const SEQUENCE: usize = 3;

impl Layout {
    /// A compact form that [`Layout::from_bytes`] reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer(Vec::new());
        out.signed(self.origin).signed(self.extent).unsigned(self.nodes.len());
        for node in &self.nodes {
            out.pattern(&node.pattern);
        }
        out.0
    }

    /// Reads what [`Layout::to_bytes`] wrote. Whatever the bytes, a layout that this returns stays within its
    /// [`span`](Layout::span).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, TypeError> {
        let mut input = Reader(bytes);
        let (origin, extent) = (input.signed()?, input.signed()?);
        let patterns = input.list(Reader::pattern)?;
        if !input.0.is_empty() {
            return Err(TypeError::Malformed("bytes follow its last node"));
        }
        Self::new(patterns.into(), origin, extent)
            .ok_or(TypeError::Malformed("a node is empty, overflows, or refers to one that does not precede it"))
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn unsigned(&mut self, mut value: usize) -> &mut Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    fn signed(&mut self, value: isize) -> &mut Self {
        self.unsigned((value << 1 ^ value >> (isize::BITS - 1)) as usize)
    }

    fn list<T>(&mut self, items: &[T], write: impl for<'a> Fn(&'a mut Self, &T) -> &'a mut Self) -> &mut Self {
        items.iter().fold(self.unsigned(items.len()), write)
    }

    fn pattern(&mut self, pattern: &Pattern) -> &mut Self {
        match pattern {
            Pattern::Blocks(blocks) => {
                self.unsigned(BLOCKS).list(blocks, |out, block| out.signed(block.displacement).unsigned(block.len))
            }
            Pattern::Strided { count, stride, child } => {
                self.unsigned(STRIDED).unsigned(*count).signed(*stride).unsigned(*child)
            }
            Pattern::Indexed { displacements, child } => {
                self.unsigned(INDEXED).list(displacements, |out, &at| out.signed(at)).unsigned(*child)
            }
            Pattern::Sequence(members) => {
                self.unsigned(SEQUENCE).list(members, |out, &(at, child)| out.signed(at).unsigned(child))
            }
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn unsigned(&mut self) -> Result<usize, TypeError> {
        let mut value = 0;
        for shift in (0..usize::BITS).step_by(7) {
            let byte = *self.0.split_off_first().ok_or(TypeError::Malformed("it ends early"))?;
            value |= usize::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(TypeError::Malformed("a number is too long"))
    }

    fn signed(&mut self) -> Result<isize, TypeError> {
        self.unsigned().map(|value| (value >> 1) as isize ^ -((value & 1) as isize))
    }

    /// Memory grows with the items that are really there, not with the length that is claimed.
    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Result<T, TypeError>) -> Result<Box<[T]>, TypeError> {
        (0..self.unsigned()?).map(|_| read(self)).collect()
    }

    fn pattern(&mut self) -> Result<Pattern, TypeError> {
        Ok(match self.unsigned()? {
            BLOCKS => {
                Pattern::Blocks(self.list(|input| Ok(Piece { displacement: input.signed()?, len: input.unsigned()? }))?)
            }
            STRIDED => Pattern::Strided { count: self.unsigned()?, stride: self.signed()?, child: self.unsigned()? },
            INDEXED => Pattern::Indexed { displacements: self.list(Self::signed)?, child: self.unsigned()? },
            SEQUENCE => Pattern::Sequence(self.list(|input| Ok((input.signed()?, input.unsigned()?)))?),
            _ => return Err(TypeError::Malformed("a node has an unknown tag")),
        })
    }
}

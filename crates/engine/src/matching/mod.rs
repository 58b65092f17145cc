//! Pairing messages with receives, in constant time at any depth.
//!
//! Both queues are plain lists while the entry that is wanted is near the front, which is the usual case and needs no
//! hash. The first search that goes deeper indexes the list, and each entry is indexed at most once for each shape.

mod chains;
mod posted;
#[cfg(test)]
mod tests;
mod unexpected;

pub use posted::Posted;
pub use unexpected::Unexpected;

/// How many entries a search looks at before it builds an index.
const SCAN: usize = 4;

/// The wildcard, as a source or a tag. Real ones are below 2^31.
pub const ANY: u32 = u32::MAX;

/// A message's envelope, or a receive's pattern.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key {
    pub context: u64,
    /// The tag above the source, as they travel.
    pub address: u64,
}

/// Which fields of a pattern are wildcards: one bit for the source, and one for the tag.
type Shape = usize;
const SHAPES: usize = 4;

impl Key {
    #[inline(always)]
    pub fn new(context: u64, source: u32, tag: u32) -> Self {
        Self { context, address: u64::from(tag) << 32 | u64::from(source) }
    }

    #[inline(always)]
    pub fn source(self) -> u32 {
        self.address as u32
    }

    #[inline(always)]
    pub fn tag(self) -> u32 {
        (self.address >> 32) as u32
    }

    #[inline(always)]
    fn shape(self) -> Shape {
        usize::from(self.source() == ANY) | usize::from(self.tag() == ANY) << 1
    }

    /// The one pattern of this shape that accepts the envelope.
    #[inline(always)]
    fn widened(self, shape: Shape) -> Self {
        const WILD: [u64; SHAPES] = [0, ANY as u64, (ANY as u64) << 32, u64::MAX];
        Self { address: self.address | WILD[shape], ..self }
    }

    #[inline(always)]
    pub fn accepts(self, envelope: Self) -> bool {
        self == envelope || self == envelope.widened(self.shape())
    }
}

impl std::hash::Hash for Key {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.context);
        // A multiplicative hash mixes upward only, and the tag is what usually varies.
        hasher.write_u64(self.address.rotate_left(32));
    }
}

//! The name by which this process knows another.

/// A process, as an index into this process's growing peer table. It means nothing to any other process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PeerId(pub u32);

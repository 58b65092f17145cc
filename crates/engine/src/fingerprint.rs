//! Numbers that processes derive alike, without a word to each other.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// A hash with no random key, and so the same in every process.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

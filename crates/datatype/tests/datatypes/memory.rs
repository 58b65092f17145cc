//! Memory for buffers to point into.
//!
//! # Safety
//!
//! Each view lives only inside a call that borrows the memory, after a check that its elements lie inside.
#![expect(unsafe_code)]

use rankwire_datatype::{Datatype, Typed};

/// Bytes on both sides of the data, which must stay as they are.
const MARGIN: isize = 40;

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// The displacement of the first byte.
    start: isize,
    bytes: Vec<u8>,
}

impl Memory {
    /// Room for `count` elements, filled with noise.
    pub fn new(count: usize, datatype: &Datatype, seed: u64) -> Self {
        let span = datatype.layout().span(count).unwrap();
        let mut bytes = vec![0; span.len() + 2 * MARGIN as usize];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        Self { start: span.start - MARGIN, bytes }
    }

    pub fn at(&mut self, displacement: isize) -> &mut u8 {
        &mut self.bytes[(displacement - self.start) as usize]
    }

    pub fn view<T>(&mut self, count: usize, datatype: &Datatype, action: impl FnOnce(Typed) -> T) -> T {
        let span = datatype.layout().span(count).unwrap();
        assert!(self.start <= span.start && span.end <= self.start + self.bytes.len() as isize);
        // SAFETY: the elements lie inside `bytes`.
        action(unsafe { Typed::new(self.bytes.as_mut_ptr().wrapping_offset(-self.start), count, datatype) }.unwrap())
    }
}

/// A view of the one element, or the array, that `bytes` holds exactly.
pub fn view_all<T>(bytes: &mut [u8], datatype: &Datatype, action: impl FnOnce(Typed) -> T) -> T {
    let count = bytes.len() / datatype.extent() as usize;
    let span = datatype.layout().span(count).unwrap();
    assert!(0 <= span.start && span.end as usize <= bytes.len());
    // SAFETY: the elements lie inside `bytes`.
    action(unsafe { Typed::new(bytes.as_mut_ptr(), count, datatype) }.unwrap())
}

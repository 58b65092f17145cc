//! Where the bytes of a datatype lie.
#![expect(unsafe_code)]

/// Where the bytes of a datatype lie.
#[derive(Debug)]
pub struct Layout {
    pub(crate) size: usize,
    pub(crate) extent: usize,
    pub(crate) head: usize,
    pub(crate) gap: usize,
}

impl Layout {
    pub(crate) fn contiguous_start(&self, len: usize) -> Option<isize> {
        (len == 0 || self.size == self.extent).then_some(0)
    }

    fn place(&self, byte: usize) -> usize {
        let inner = byte % self.size;
        byte / self.size * self.extent + inner + if inner < self.head { 0 } else { self.gap }
    }

    pub(crate) unsafe fn pack(&self, address: *mut u8, offset: usize, out: *mut u8, len: usize) {
        // SAFETY: the caller checked the range.
        (0..len).for_each(|i| unsafe { *out.add(i) = *address.add(self.place(offset + i)) });
    }

    pub(crate) unsafe fn unpack(&self, address: *mut u8, offset: usize, bytes: *const u8, len: usize) {
        // SAFETY: the caller checked the range.
        (0..len).for_each(|i| unsafe { *address.add(self.place(offset + i)) = *bytes.add(i) });
    }
}

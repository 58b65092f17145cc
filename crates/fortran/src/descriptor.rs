//! How gfortran, from release 8 on, passes an argument that is declared `TYPE(*), DIMENSION(..)`.
//!
//! The compiler makes the descriptor. It is followed by as many dimensions as its rank, and it lasts for the call.
#![expect(unsafe_code)]

use rankwire_capi::{Axis, Section};

#[repr(C)]
struct Header {
    first_element: i64,
    _offset: isize,
    element_size: usize,
    _version: i32,
    rank: u8,
    _type: u8,
    _attribute: u16,
    /// The bytes in a stride of 1: more than an element's, if the array is one component of an array of records.
    span: isize,
}

#[repr(C)]
struct Dimension {
    stride: isize,
    lower_bound: isize,
    upper_bound: isize,
}

/// A scalar, an array or a section of one.
#[derive(Clone, Copy)]
pub struct Descriptor<'a> {
    header: &'a Header,
    dimensions: &'a [Dimension],
}

impl Descriptor<'_> {
    /// # Safety
    /// `address` is that of a descriptor, which outlives the result.
    #[inline(always)]
    pub unsafe fn at(address: i64) -> Self {
        let header = address as *const Header;
        // SAFETY: the caller's promise, and the module's argument.
        unsafe {
            let dimensions = std::slice::from_raw_parts(header.add(1).cast(), (*header).rank.into());
            Self { header: &*header, dimensions }
        }
    }

    pub fn first_element(self) -> i64 {
        self.header.first_element
    }

    pub fn element_size(self) -> usize {
        self.header.element_size
    }

    /// An assumed-size array, which is always contiguous, has a negative last extent and so counts as empty.
    fn axes(self) -> impl Iterator<Item = Axis> {
        // Some releases leave the span of a whole array at zero.
        let span = self.header.span.max(self.element_size().cast_signed());
        self.dimensions.iter().map(move |dimension| Axis {
            len: (dimension.upper_bound - dimension.lower_bound + 1).max(0).cast_unsigned(),
            stride: dimension.stride * span,
        })
    }

    /// Whether the elements, if there are any, follow each other in memory.
    #[inline(always)]
    pub fn is_contiguous(self) -> bool {
        let (mut bytes, mut has_gaps) = (self.element_size(), false);
        for Axis { len, stride } in self.axes() {
            has_gaps |= len > 1 && stride != bytes.cast_signed();
            bytes *= len;
        }
        !has_gaps || bytes == 0
    }

    /// # Safety
    /// As for [`Section::new`].
    pub unsafe fn section(self) -> Section {
        // SAFETY: the caller's promise.
        unsafe { Section::new(self.first_element() as *mut u8, self.element_size(), self.axes()) }
    }
}

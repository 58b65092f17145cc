//! The program's own operations, which see elements in their datatype's layout rather than packed.
//!
//! # Safety argument
//!
//! An operation is called with the addresses of `count` elements, either in slices that hold them in their native
//! layout, or in a [`Frame`], which is sized from the datatype's true extent for at least that many.
#![expect(unsafe_code)]

use std::sync::{Arc, Mutex};

use rankwire_datatype::{Buffer, Datatype, Typed};

use crate::collective::memory::Scratch;
use crate::collective::pieces::Pieces;
use crate::mutex::locked;
use crate::{Result, fail};

/// A reduction operation of the program's. It must be associative; operands always come in the order of their ranks.
pub trait UserOp: Send + Sync {
    /// Whether the program declared the operation commutative.
    fn commutes(&self) -> bool;

    /// `inout[i] = input[i] op inout[i]`, for `count` elements of the reduction's datatype. The count fits an `i32`.
    ///
    /// # Safety
    /// Both addresses must be those of `count` such elements, which do not overlap.
    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize);
}

/// The memory that one call of the operation covers, unless a single element is larger.
const BATCH: usize = 32 << 10;
/// Enough for the widest vector type that an operation may cast its arguments to.
const ALIGNMENT: usize = 64;

pub(crate) struct UserKernel {
    op: Arc<dyn UserOp>,
    datatype: Datatype,
    /// The elements that a frame holds.
    batch: usize,
    /// Whether packed elements are in their native layout already.
    is_dense: bool,
    /// For the left operand and the right one. One call uses the kernel at a time, so the lock is always free.
    frames: Mutex<[Frame; 2]>,
}

impl UserKernel {
    pub fn new(op: &Arc<dyn UserOp>, vector: &Typed) -> Result<Box<Self>> {
        let datatype = vector.datatype().clone();
        let footprint = datatype.extent().unsigned_abs().max(datatype.size()).max(1);
        // Elements that overlap each other, as they may when only one is received, go one at a time.
        let overlap = datatype.extent().unsigned_abs() < datatype.true_extent().unsigned_abs();
        let batch = if overlap { 1 } else { (BATCH / footprint).min(vector.count()).max(1) };
        // SAFETY: the view is only asked for its shape.
        let shape = unsafe { Buffer::typed(std::ptr::null_mut(), 2, &datatype) }?;
        let is_dense = shape.contiguous_address().is_some_and(<*mut u8>::is_null);
        let frames = Mutex::new([Frame::new(&datatype, batch)?, Frame::new(&datatype, batch)?]);
        Ok(Box::new(Self { op: Arc::clone(op), datatype, batch, is_dense, frames }))
    }

    pub fn element_size(&self) -> usize {
        self.datatype.size().max(1)
    }

    /// `out = left op right`, where an operand that is missing is `out` itself.
    pub fn combine(&self, out: &mut [u8], left: Option<&[u8]>, right: Option<&[u8]>) {
        let size = self.element_size();
        let [left_frame, right_frame] = &mut *locked(&self.frames);
        for piece in Pieces::new(out.len(), self.batch * size, size).iter().filter(|piece| !piece.is_empty()) {
            let (count, out) = (piece.len() / size, &mut out[piece.clone()]);
            let (left, right) = (left.map(|left| &left[piece.clone()]), right.map(|right| &right[piece]));
            // Always a copy: the left operand may be shared with other ranks, and some operations scribble on it.
            let (input, _) = left_frame.load(left.unwrap_or(out), count, &self.datatype);
            if self.is_native(out) {
                right.inspect(|right| out.copy_from_slice(right));
                // SAFETY: the frame and the slice each hold `count` elements.
                unsafe { self.op.apply(input, out.as_mut_ptr(), count) };
            } else {
                let (inout, result) = right_frame.load(right.unwrap_or(out), count, &self.datatype);
                // SAFETY: each frame holds `count` elements.
                unsafe { self.op.apply(input, inout, count) };
                result.pack(0, out);
            }
        }
    }

    /// A type's alignment divides its size.
    fn is_native(&self, bytes: &[u8]) -> bool {
        let alignment = (1 << self.element_size().trailing_zeros()).min(ALIGNMENT);
        self.is_dense && bytes.as_ptr().addr().is_multiple_of(alignment)
    }
}

/// Room for elements in their native layout.
struct Frame {
    memory: Scratch,
    /// The displacement of the lowest byte of any element.
    lowest: isize,
}

impl Frame {
    fn new(datatype: &Datatype, count: usize) -> Result<Self> {
        let reach = datatype.extent() * (count as isize - 1);
        let Some(len) = datatype.true_extent().unsigned_abs().checked_add(reach.unsigned_abs() + ALIGNMENT) else {
            fail!(NoMem, "an element that spans {} bytes does not fit into memory", datatype.true_extent());
        };
        Ok(Self { memory: Scratch::new(len)?, lowest: datatype.true_lower_bound().wrapping_add(reach.min(0)) })
    }

    /// Unpacks `count` elements, at most as many as the frame was made for. Returns their address and a view of them.
    fn load(&mut self, packed: &[u8], count: usize, datatype: &Datatype) -> (*mut u8, Buffer) {
        let unaligned = self.memory.as_mut_ptr().wrapping_offset(self.lowest.wrapping_neg());
        let address = unaligned.wrapping_add(unaligned.addr().wrapping_neg() % ALIGNMENT);
        // SAFETY: from that address, the elements lie within `memory`.
        let elements = unsafe { Buffer::typed(address, count, datatype) }.expect("the packed size is that of a slice");
        elements.unpack(0, packed);
        (address, elements)
    }
}

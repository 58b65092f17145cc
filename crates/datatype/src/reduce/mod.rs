//! Reductions of packed bytes.
//!
//! # Safety
//!
//! A [`Kernel`] checks that its operands have one length, a whole number of elements, and passes that length to a
//! routine from [`table`], which was chosen for this processor.
#![expect(unsafe_code)]

mod loops;
mod op;
mod rules;
mod table;
#[cfg(test)]
mod tests;

pub use op::Op;

use crate::named::Format;
use crate::{Datatype, Named, TypeError};
use loops::Routine;

/// An operation bound to a type. It works on packed bytes, which need no alignment.
///
/// Each result depends on its two operands alone, bit for bit: not on its position, the length, or the processor's
/// vector width.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    routine: Routine,
    element_size: u8,
    /// The bits that are clear in every multiple of `element_size`.
    misfit: u8,
    exact: bool,
}

impl Kernel {
    /// The kernel for a predefined type, or a derived one that is made of a single predefined type.
    #[inline]
    pub fn select(op: Op, datatype: &Datatype) -> Result<Self, TypeError> {
        let Some(named) = datatype.made_of() else { return Self::select_untyped(op, datatype) };
        Self::find(op, named).ok_or(TypeError::UndefinedOp(op, named))
    }

    /// The kernel for a predefined type, if the operation applies to it.
    #[inline(always)]
    pub fn find(op: Op, named: Named) -> Option<Self> {
        table::for_this_processor()[named as usize][op as usize]
    }

    #[cold]
    fn select_untyped(op: Op, datatype: &Datatype) -> Result<Self, TypeError> {
        match op {
            Op::Replace | Op::NoOp => Self::select(op, Datatype::named(Named::Byte)),
            _ if datatype.size() == 0 => Self::select(Op::NoOp, Datatype::named(Named::Byte)),
            _ => Err(TypeError::MixedTypes(op)),
        }
    }

    const fn new(routine: Routine, op: Op, named: Named) -> Self {
        let element_size = if named.size() == 0 { 1 } else { named.size() as u8 };
        let value = match named.format() {
            Format::Pair(value, _) => value,
            _ => named,
        };
        let exact = value.is_integral() && !matches!(op, Op::Replace | Op::NoOp);
        Self { routine, element_size, misfit: (1 << element_size.trailing_zeros()) - 1, exact }
    }

    /// The packed size of one operand. Every slice must hold a whole number of them.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.element_size as usize
    }

    /// Whether operands give the same bits in any order and grouping.
    #[inline]
    pub fn is_exact(&self) -> bool {
        self.exact
    }

    /// `out = left op right`.
    ///
    /// # Panics
    /// If the lengths differ or end inside an element. The same goes for the folds.
    #[inline]
    pub fn combine(&self, out: &mut [u8], left: &[u8], right: &[u8]) {
        assert!(out.len() == left.len(), "a reduction needs operands of one length");
        self.check(left, right);
        // SAFETY: the three slices have one length.
        unsafe { (self.routine)(out.as_mut_ptr(), left.as_ptr(), right.as_ptr(), right.len()) }
    }

    /// `accumulator = accumulator op right`.
    #[inline]
    pub fn fold_right(&self, accumulator: &mut [u8], right: &[u8]) {
        self.check(accumulator, right);
        let out = accumulator.as_mut_ptr();
        // SAFETY: both slices have one length, and a routine's output may be one of its inputs.
        unsafe { (self.routine)(out, out, right.as_ptr(), right.len()) }
    }

    /// `accumulator = left op accumulator`.
    #[inline]
    pub fn fold_left(&self, left: &[u8], accumulator: &mut [u8]) {
        self.check(left, accumulator);
        let out = accumulator.as_mut_ptr();
        // SAFETY: both slices have one length, and a routine's output may be one of its inputs.
        unsafe { (self.routine)(out, left.as_ptr(), out, left.len()) }
    }

    #[inline]
    fn check(&self, left: &[u8], right: &[u8]) {
        assert!(left.len() == right.len(), "a reduction needs operands of one length");
        // Only the pair types pay for a division.
        let whole = if self.element_size == self.misfit + 1 {
            left.len() & self.misfit as usize == 0
        } else {
            left.len().is_multiple_of(self.element_size())
        };
        assert!(whole, "a reduction needs whole elements");
    }
}

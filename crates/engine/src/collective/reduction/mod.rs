//! Combining packed vectors, with a predefined operation or the program's own.
//!
//! Every algorithm evaluates one tree: level `k` combines aligned neighbouring blocks of `2^k` ranks, with the lower
//! ranks on the left, and a block without a neighbour passes up. Only exact operations may be regrouped.

mod operands;
mod user;

use std::ops::Range;
use std::sync::Arc;

pub(super) use operands::{Operands, Side, Vectors};
use rankwire_datatype::{Datatype, Kernel, Op, Typed};
use smallvec::SmallVec;
pub use user::UserOp;

use self::user::UserKernel;
use super::memory::Packed;
use super::pieces::Pieces;
use crate::{Result, fail};

/// The operation of a reduction.
#[derive(Clone)]
pub enum Reduction {
    /// One of the standard's.
    Builtin(Op),
    /// One of the program's.
    User(Arc<dyn UserOp>),
}

/// `inout = input op inout`, without any communication.
pub fn reduce_local(input: &Typed, inout: &Typed, op: &Reduction) -> Result<()> {
    check_lengths(Some(input), inout)?;
    let reducer = Reducer::new(op, inout)?;
    if let Some(outcome) = inout.buffer().space().and_then(|_| super::device::reduce_local(input, inout, op)) {
        return outcome;
    }
    let mut accumulator = Packed::load(inout.buffer())?;
    reducer.fold_left(&Packed::apart_from(input.buffer(), &accumulator)?, &mut accumulator);
    accumulator.store();
    Ok(())
}

/// Checks that the input of a reduction is as long as its output.
#[inline]
pub(super) fn check_lengths(send: Option<&Typed>, recv: &Typed) -> Result<()> {
    match send {
        Some(send) if send.len() != recv.len() => {
            fail!(Count, "the input has {} bytes, but the output has {}: they must be equal", send.len(), recv.len())
        }
        _ => Ok(()),
    }
}

/// An operation bound to a datatype. Its slices hold whole packed elements, and are all of one length.
pub(crate) enum Reducer {
    Builtin(Kernel),
    User(Box<UserKernel>),
}

/// Partial results of a tree are worked out in pieces of this size, which stay in the first-level cache.
const TILE: usize = 2048;

impl Reducer {
    #[inline]
    pub fn new(op: &Reduction, vector: &Typed) -> Result<Self> {
        match op {
            Reduction::Builtin(op) => Self::builtin(*op, vector.datatype()),
            Reduction::User(op) => Ok(Self::User(UserKernel::new(op, vector)?)),
        }
    }

    #[inline]
    fn builtin(op: Op, datatype: &Datatype) -> Result<Self> {
        if matches!(op, Op::Replace | Op::NoOp) {
            fail!(Op, "MPI_REPLACE and MPI_NO_OP are for one-sided calls, and cannot be used in a reduction");
        }
        Ok(Self::Builtin(Kernel::select(op, datatype)?))
    }

    /// The bytes that no cut may divide. At least 1.
    #[inline]
    pub fn element_size(&self) -> usize {
        match self {
            Self::Builtin(kernel) => kernel.element_size(),
            Self::User(kernel) => kernel.element_size(),
        }
    }

    /// Whether any order and grouping give the same bits.
    pub fn is_exact(&self) -> bool {
        matches!(self, Self::Builtin(kernel) if kernel.is_exact())
    }

    /// `out = left op right`.
    #[inline]
    pub fn combine(&self, out: &mut [u8], left: &[u8], right: &[u8]) {
        match self {
            Self::Builtin(kernel) => kernel.combine(out, left, right),
            Self::User(kernel) => kernel.combine(out, Some(left), Some(right)),
        }
    }

    /// `accumulator = accumulator op right`.
    #[inline]
    pub fn fold_right(&self, accumulator: &mut [u8], right: &[u8]) {
        match self {
            Self::Builtin(kernel) => kernel.fold_right(accumulator, right),
            Self::User(kernel) => kernel.combine(accumulator, None, Some(right)),
        }
    }

    /// `accumulator = left op accumulator`.
    #[inline]
    pub fn fold_left(&self, left: &[u8], accumulator: &mut [u8]) {
        match self {
            Self::Builtin(kernel) => kernel.fold_left(left, accumulator),
            Self::User(kernel) => kernel.combine(accumulator, Some(left), None),
        }
    }

    /// Evaluates the tree over `count` vectors, which `leaf` gives by number.
    pub fn evaluate<'a>(&self, out: &mut [u8], count: u32, leaf: &dyn Fn(u32) -> &'a [u8]) {
        for tile in Pieces::new(out.len(), TILE, self.element_size()).iter() {
            self.evaluate_node(&mut out[tile.clone()], 0..count, &|index| &leaf(index)[tile.clone()]);
        }
    }

    fn evaluate_node<'a>(&self, out: &mut [u8], leaves: Range<u32>, leaf: &dyn Fn(u32) -> &'a [u8]) {
        let Range { start, end } = leaves;
        match end - start {
            1 => out.copy_from_slice(leaf(start)),
            2 => self.combine(out, leaf(start), leaf(start + 1)),
            count => {
                let middle = start + count.next_power_of_two() / 2;
                self.evaluate_node(out, start..middle, leaf);
                if middle + 1 == end {
                    return self.fold_right(out, leaf(middle));
                }
                let mut right: SmallVec<[u8; TILE]> = SmallVec::new();
                right.resize(out.len(), 0);
                self.evaluate_node(&mut right, middle..end, leaf);
                self.fold_right(out, &right);
            }
        }
    }
}

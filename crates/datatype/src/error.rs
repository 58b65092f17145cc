//! What can go wrong with a datatype.

use crate::{Named, Op};

/// Returns a [`TypeError::Argument`] with the formatted text unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::TypeError::Argument(format!($($message)+).into()));
        }
    };
}
pub(crate) use require;

/// Why a datatype cannot be built or used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TypeError {
    /// A size or a displacement of the new type is out of range.
    #[error("the datatype's size or bounds overflow: each must fit in a signed {}-bit integer", isize::BITS)]
    Overflow,
    /// A buffer would be larger than the address space.
    #[error("{count} elements of {size} bytes overflow: a buffer holds at most {} bytes", isize::MAX)]
    TooLarge {
        /// The number of elements.
        count: usize,
        /// The packed size of one.
        size: usize,
    },
    /// An argument is out of range; the text names it and says what would be right.
    #[error("{0}")]
    Argument(Box<str>),
    /// The standard does not define this operation on this type.
    #[error("{} is not defined on {}: it takes {}", .0.name(), .1.name(), .0.domain())]
    UndefinedOp(Op, Named),
    /// A predefined operation met a type with several kinds of element.
    #[error("{} needs a datatype made of one predefined type, but this one mixes several", .0.name())]
    MixedTypes(Op),
    /// Packed data does not fit in, or does not fill, the space given.
    #[error("the data takes {needed} bytes, but the packed buffer has {available} left")]
    Truncated {
        /// The bytes that the data takes.
        needed: usize,
        /// The bytes that there are.
        available: usize,
    },
    /// Bytes that should hold a serialised layout do not.
    #[error("a serialised layout is malformed: {0}")]
    Malformed(&'static str),
}

/// The standard's error class for a [`TypeError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeErrorKind {
    /// `MPI_ERR_TYPE`
    Type,
    /// `MPI_ERR_COUNT`
    Count,
    /// `MPI_ERR_ARG`
    Arg,
    /// `MPI_ERR_OP`
    Op,
    /// `MPI_ERR_TRUNCATE`
    Truncate,
}

impl TypeError {
    /// The standard's class for this error.
    pub fn kind(&self) -> TypeErrorKind {
        match self {
            Self::Malformed(_) => TypeErrorKind::Type,
            Self::TooLarge { .. } => TypeErrorKind::Count,
            Self::Overflow | Self::Argument(_) => TypeErrorKind::Arg,
            Self::UndefinedOp(..) | Self::MixedTypes(_) => TypeErrorKind::Op,
            Self::Truncated { .. } => TypeErrorKind::Truncate,
        }
    }
}

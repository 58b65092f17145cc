//! The predefined operations.

/// A predefined reduction operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[expect(missing_docs, reason = "the standard defines each operation")]
pub enum Op {
    Sum,
    Prod,
    Min,
    Max,
    Land,
    Lor,
    Lxor,
    Band,
    Bor,
    Bxor,
    MinLoc,
    MaxLoc,
    Replace,
    NoOp,
}

impl Op {
    /// Every operation. `op as usize` is its place here.
    pub const ALL: [Self; 14] = {
        use Op::*;
        [Sum, Prod, Min, Max, Land, Lor, Lxor, Band, Bor, Bxor, MinLoc, MaxLoc, Replace, NoOp]
    };

    /// The name that the standard gives it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sum => "MPI_SUM",
            Self::Prod => "MPI_PROD",
            Self::Min => "MPI_MIN",
            Self::Max => "MPI_MAX",
            Self::Land => "MPI_LAND",
            Self::Lor => "MPI_LOR",
            Self::Lxor => "MPI_LXOR",
            Self::Band => "MPI_BAND",
            Self::Bor => "MPI_BOR",
            Self::Bxor => "MPI_BXOR",
            Self::MinLoc => "MPI_MINLOC",
            Self::MaxLoc => "MPI_MAXLOC",
            Self::Replace => "MPI_REPLACE",
            Self::NoOp => "MPI_NO_OP",
        }
    }

    /// The types that it applies to, in words.
    pub(crate) const fn domain(self) -> &'static str {
        match self {
            Self::Sum | Self::Prod => "integer, real and complex types",
            Self::Min | Self::Max => "integer and real types",
            Self::Land | Self::Lor | Self::Lxor => "integer and logical types",
            Self::Band | Self::Bor | Self::Bxor => "integer types and MPI_BYTE",
            Self::MinLoc | Self::MaxLoc => "pairs of a value and an index, such as MPI_DOUBLE_INT",
            Self::Replace | Self::NoOp => "any type",
        }
    }
}

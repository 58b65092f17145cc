//! What a rank believes it is doing. It travels with the data, so that ranks that disagree get an error.

use std::cmp::Ordering;
use std::fmt;

use rankwire_datatype::Op;

use super::Reduction;
use crate::{Error, ErrorClass};

macro_rules! kinds {
    ($($kind:ident => $name:literal,)+) => {
        /// The call that a rank made. The blocking, nonblocking and persistent forms count as one.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            $($kind,)+
        }

        const NAMES: &[&str] = &[$($name,)+];
    };
}

kinds! {
    Barrier => "MPI_Barrier",
    Bcast => "MPI_Bcast",
    Gather => "MPI_Gather",
    Gatherv => "MPI_Gatherv",
    Scatter => "MPI_Scatter",
    Scatterv => "MPI_Scatterv",
    Allgather => "MPI_Allgather",
    Allgatherv => "MPI_Allgatherv",
    Alltoall => "MPI_Alltoall",
    Alltoallv => "MPI_Alltoallv",
    Reduce => "MPI_Reduce",
    Allreduce => "MPI_Allreduce",
    ReduceScatter => "MPI_Reduce_scatter",
    Scan => "MPI_Scan",
    Exscan => "MPI_Exscan",
    NeighborAllgather => "MPI_Neighbor_allgather",
    NeighborAlltoall => "MPI_Neighbor_alltoall",
    CommDup => "MPI_Comm_dup",
    CommSplit => "MPI_Comm_split",
    CommCreate => "MPI_Comm_create",
    CommCreateGroup => "MPI_Comm_create_group",
    IntercommCreate => "MPI_Intercomm_create",
    IntercommMerge => "MPI_Intercomm_merge",
    CartCreate => "MPI_Cart_create",
    CartSub => "MPI_Cart_sub",
    GraphCreate => "MPI_Graph_create",
    DistGraphCreate => "MPI_Dist_graph_create",
    FileRead => "MPI_File_read_all",
    FileWrite => "MPI_File_write_all",
    FileControl => "a collective that manages a file",
}

/// Which of an operation's algorithms the amount of data has led a rank to. Two of them may send pieces of one size,
/// so sizes alone do not tell them apart. Each has the bits of those before it.
#[derive(Clone, Copy)]
pub(super) enum Way {
    /// The one for long data. That for short data leaves no mark.
    Long = 0b01,
    /// The one for [devices](super::device), and what leads up to it.
    Devices = 0b11,
}

const RULE: &str = "all ranks must make the same collective calls in the same order";

const KIND_BITS: u32 = 5;
const OP_BITS: u32 = 4;
const ROOT_BITS: u32 = 16;
const WAY_BITS: u32 = 2;
const CALL_BITS: u32 = KIND_BITS + OP_BITS + ROOT_BITS;
const _: () = assert!(NAMES.len() <= 1 << KIND_BITS);

/// The operation's field is 0 for none, 1 for the program's own, and counts on from here for the predefined ones.
const FIRST_PREDEFINED: u32 = 2;
const _: () = assert!(FIRST_PREDEFINED + Op::ALL.len() as u32 <= 1 << OP_BITS);

/// A call with its operation, root and [`Way`], in [`Signature::BITS`] bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Signature(pub u32);

impl Signature {
    pub const BITS: u32 = CALL_BITS + WAY_BITS;

    #[inline]
    pub const fn of(kind: Kind) -> Self {
        Self(kind as u32)
    }

    #[inline]
    pub fn with_op(self, op: &Reduction) -> Self {
        let code = match op {
            Reduction::User(_) => 1,
            Reduction::Builtin(op) => FIRST_PREDEFINED + *op as u32,
        };
        Self(self.0 | code << KIND_BITS)
    }

    /// Roots past 65,534 wrap around, which can only hide a mismatch.
    #[inline]
    pub fn with_root(self, root: u32) -> Self {
        Self(self.0 | (root % ((1 << ROOT_BITS) - 1) + 1) << (KIND_BITS + OP_BITS))
    }

    #[inline]
    pub(super) fn taking(self, way: Way) -> Self {
        Self(self.0 | (way as u32) << CALL_BITS)
    }

    /// Without its way.
    #[inline]
    pub(super) fn as_called(self) -> Self {
        Self(self.0 % (1 << CALL_BITS))
    }

    /// What a message carries: this, and in the spare bits a digest of the call before, in which ranks that all took
    /// themselves for the sender heard nothing from each other.
    #[inline]
    pub fn after(self, previous: Self) -> u32 {
        const PRIME: u32 = (1 << (u32::BITS - Signature::BITS)) - 1;
        self.0 | (previous.0 % PRIME) << Self::BITS
    }

    /// The error for a message from `rank` that carries `theirs`, and not `self.after(previous)`.
    #[cold]
    pub fn explain(self, previous: Self, rank: u32, theirs: u32) -> Error {
        let theirs = Self(theirs % (1 << Self::BITS));
        if theirs != self {
            return self.mismatch(rank, theirs);
        }
        let message = format!(
            "in the collective before this one, this rank called {previous}, but rank {rank} made another call or \
             named another root: {RULE}"
        );
        Error::new(ErrorClass::NotSame, message)
    }

    /// Its operation and its root, as in `op=MPI_SUM, root=0`. It may have neither.
    pub fn arguments(self) -> String {
        let op = (self.0 >> KIND_BITS) % (1 << OP_BITS);
        let predefined = Op::ALL.into_iter().find(|&known| FIRST_PREDEFINED + known as u32 == op);
        let op = (op > 0).then(|| format!("op={}", predefined.map_or("user-defined", Op::name)));
        let root = (self.as_called().0 >> (KIND_BITS + OP_BITS)).checked_sub(1).map(|root| format!("root={root}"));
        op.into_iter().chain(root).collect::<Vec<_>>().join(", ")
    }

    /// The error for finding that `rank` made the call `theirs`.
    #[cold]
    pub fn mismatch(self, rank: u32, theirs: Self) -> Error {
        if self.as_called() == theirs.as_called() {
            return self.wrong_amount(rank, theirs.0.cmp(&self.0));
        }
        Error::new(ErrorClass::NotSame, format!("this rank called {self}, but rank {rank} called {theirs}: {RULE}"))
    }

    /// The error for finding that `rank` has `theirs` bytes where this rank has `mine`.
    #[cold]
    pub fn wrong_size(self, mine: usize, rank: u32, theirs: usize) -> Error {
        let message = format!("in {self}, rank {rank} sent {theirs} bytes where this rank expects {mine}");
        Error::new(size_class(theirs.cmp(&mine)), message + ": the counts and datatypes must agree")
    }

    /// The same where only the direction is known.
    #[cold]
    pub fn wrong_amount(self, rank: u32, found: Ordering) -> Error {
        let amount = if found.is_gt() { "more" } else { "less" };
        let message = format!("in {self}, rank {rank} has {amount} data than this rank expects");
        Error::new(size_class(found), message + ": the counts and datatypes must agree")
    }
}

/// The class of error for data that is longer or shorter than expected.
pub(super) fn size_class(found: Ordering) -> ErrorClass {
    if found.is_gt() { ErrorClass::Truncate } else { ErrorClass::Other }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.get((self.0 % (1 << KIND_BITS)) as usize).unwrap_or(&"an unknown collective"))?;
        let arguments = self.arguments();
        if arguments.is_empty() { Ok(()) } else { write!(f, "({arguments})") }
    }
}

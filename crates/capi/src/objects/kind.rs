//! The kinds of handle, both as values and as types.

use rankwire_engine::ErrorClass;

use crate::abi::Constant;
use crate::abi::constants::*;
use crate::arguments::raw::Raw;

/// A kind of handle, as a type.
pub trait Kinded: Raw + Send + Sync + 'static {
    /// The same kind as a value.
    const KIND: Kind;
}

macro_rules! kinds {
    ($($name:ident = $number:literal, $null:ident, $class:ident, $noun:literal;)+) => {
        /// A kind of handle. The number is part of each handle.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $(#[doc = concat!("That of ", $noun, ".")] $name = $number,)+
        }

        impl Kind {
            pub(super) const ALL: &[Self] = &[$(Self::$name),+];

            /// Its null handle.
            #[inline(always)]
            pub const fn null(self) -> Constant {
                match self { $(Self::$name => $null,)+ }
            }

            /// The class of the error that a bad handle is.
            pub fn error_class(self) -> ErrorClass {
                match self { $(Self::$name => ErrorClass::$class,)+ }
            }

            /// Such as "a communicator".
            pub fn noun(self) -> &'static str {
                match self { $(Self::$name => $noun,)+ }
            }
        }

        $(
            #[doc = concat!("The handle of ", $noun, ".")]
            pub enum $name {}

            impl Raw for $name {
                const SIGNED: bool = false;
            }

            impl Kinded for $name {
                const KIND: Kind = Kind::$name;
            }
        )+
    };
}

// Handles of kind 3 would start with 0x8c, as MPICH's `MPI_FLOAT_INT` does.
kinds! {
    Comm = 0, MPI_COMM_NULL, Comm, "a communicator";
    Datatype = 1, MPI_DATATYPE_NULL, Type, "a datatype";
    Errhandler = 2, MPI_ERRHANDLER_NULL, Errhandler, "an error handler";
    File = 4, MPI_FILE_NULL, File, "a file";
    Group = 5, MPI_GROUP_NULL, Group, "a group";
    Info = 6, MPI_INFO_NULL, Info, "an info object";
    Keyval = 7, MPI_KEYVAL_INVALID, Keyval, "an attribute key";
    Message = 8, MPI_MESSAGE_NULL, Request, "a matched message";
    Op = 9, MPI_OP_NULL, Op, "an operation";
    Request = 10, MPI_REQUEST_NULL, Request, "a request";
    Session = 11, MPI_SESSION_NULL, Session, "a session";
    Tool = 12, MPI_T_ENUM_NULL, Arg, "an object of MPI_T";
    Win = 13, MPI_WIN_NULL, Win, "a window";
}

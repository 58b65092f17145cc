//! Reduction operations as the program sees them.

use rankwire_datatype::Op;

use super::{Holds, Object, kind};
use crate::Abi;
use crate::abi::constants;
use crate::callback::ReduceFunction;

/// What an `MPI_Op` stands for.
pub type OpObject = Object<kind::Op>;

/// One of the standard's operations, or the program's.
#[derive(Clone, Copy)]
pub enum Operation {
    /// One of the standard's.
    Builtin(Op),
    /// One from `MPI_Op_create`.
    User {
        /// What combines the elements.
        function: ReduceFunction,
        /// Whether the operands may be swapped.
        commutes: bool,
    },
}

impl Holds for kind::Op {
    type Value = Operation;

    fn predefine(abi: &'static Abi) {
        for op in Op::ALL {
            if let Some(constant) = constants::by_name(op.name()) {
                OpObject::predefine(abi, constant, Operation::Builtin(op));
            }
        }
    }
}

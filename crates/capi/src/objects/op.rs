//! Reduction operations as the program sees them.

use rankwire_datatype::Op;
use rankwire_engine::collective::Reduction;

use super::datatype::TypeObject;
use super::{Holds, Object, kind};
use crate::abi::constants;
use crate::callback::ReduceFunction;
use crate::{Abi, Result};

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

impl OpObject {
    /// The reduction of elements of the type that `datatype` gives, which only the program's own operations ask for.
    #[inline(always)]
    pub fn reduction<'a>(&self, datatype: impl FnOnce() -> Result<&'a TypeObject>) -> Result<Reduction> {
        Ok(match **self {
            Operation::Builtin(op) => Reduction::Builtin(op),
            Operation::User { function, commutes } => function.reduction(commutes, datatype()?),
        })
    }
}

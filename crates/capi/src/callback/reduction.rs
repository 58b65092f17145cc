//! The program's reductions. The parent module's safety argument covers them.

use std::mem::transmute;
use std::sync::Arc;

use rankwire_engine::collective::{Reduction, UserOp};

use super::{Function, required_callback};
use crate::arguments::{Decode, raw};
use crate::objects::datatype::TypeObject;
use crate::objects::{AnyObject, Held, kind};
use crate::{Parameter, Result};

required_callback! {
    /// `MPI_User_function` or `MPI_User_function_c`.
    ReduceFunction
}

impl ReduceFunction {
    /// The reduction that applies it to elements of `datatype`.
    #[inline(never)]
    pub fn reduction(self, commutes: bool, datatype: &TypeObject) -> Reduction {
        Reduction::User(Arc::new(ProgramOp { function: self.0, commutes, datatype: datatype.hold() }))
    }
}

/// The program's function, with the handle that it must be given, even if the program frees that meanwhile.
struct ProgramOp {
    function: Function,
    commutes: bool,
    datatype: Held<kind::Datatype>,
}

impl UserOp for ProgramOp {
    fn commutes(&self) -> bool {
        self.commutes
    }

    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        type Signature = unsafe extern "C" fn(*const u8, *mut u8, &mut usize, &mut i64);
        let most = if self.function.caller().binding.is_large() { usize::MAX } else { i32::MAX as usize };
        for done in (0..count).step_by(most) {
            let offset = (done as isize).wrapping_mul(self.datatype.datatype().extent());
            let (input, inout) = (input.wrapping_offset(offset), inout.wrapping_offset(offset));
            let (mut len, mut handle) = (most.min(count - done), self.datatype.word());
            // SAFETY: the type in every binding. These elements are among the `count` that the caller promises.
            unsafe { transmute::<usize, Signature>(self.function.address)(input, inout, &mut len, &mut handle) };
        }
    }
}

//! The shared file pointer: one word of rank 0's, in a window.
//!
//! Ranks on its host change it without rank 0's help, and the others whenever rank 0 is inside the library. Every
//! change is complete when its call returns, so the window may be dropped after any collective.

use rankwire_datatype::{Datatype, Named, Op};

use crate::collective::Lent;
use crate::window::{Place, Plan, Update, Window};
use crate::{Comm, Result};

const OWNER: u32 = 0;
const WORD: usize = size_of::<u64>();

pub struct SharedPointer(Window);

impl SharedPointer {
    /// Collectively makes one, which has no value until some rank [replaces](Self::replace) it.
    pub fn new(comm: &Comm) -> Result<Self> {
        let size = if comm.rank() == OWNER { WORD } else { 0 };
        let window = Window::new(comm, Plan::Allocate { size, alignment: WORD }, 1)?;
        window.lock_all(true)?;
        Ok(Self(window))
    }

    /// Moves it on, and says where it was.
    pub fn advance(&self, etypes: u64) -> Result<u64> {
        self.update(Op::Sum, etypes)
    }

    /// Sets it, and says where it was.
    pub fn replace(&self, position: u64) -> Result<u64> {
        self.update(Op::Replace, position)
    }

    fn update(&self, op: Op, operand: u64) -> Result<u64> {
        let (mut operand, mut old) = ([operand], [0]);
        let update = Update::new(op, Datatype::named(Named::Uint64))?;
        {
            let (operand, old) = (Lent::of(&mut operand), Lent::of(&mut old));
            self.0.accumulate(&operand, Some(&old), Place::contiguous(OWNER, 0, WORD), update)?;
            self.0.flush(OWNER)?;
        }
        Ok(old[0])
    }
}

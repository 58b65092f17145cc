//! The shared file pointer, which rank 0 keeps.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Comm, Result, fail};

pub struct SharedPointer(Option<AtomicU64>);

impl SharedPointer {
    pub fn new(comm: &Arc<Comm>, start: u64) -> Result<Self> {
        Ok(Self((comm.rank() == 0).then_some(start.into())))
    }

    /// Moves it on, and says where it was.
    pub fn advance(&self, etypes: u64) -> Result<u64> {
        Ok(self.word()?.fetch_add(etypes, Relaxed))
    }

    /// Sets it, and says where it was.
    pub fn replace(&self, position: u64) -> Result<u64> {
        Ok(self.word()?.swap(position, Relaxed))
    }

    pub fn free(&self) -> Result<()> {
        Ok(())
    }

    fn word(&self) -> Result<&AtomicU64> {
        match &self.0 {
            Some(word) => Ok(word),
            None => {
                fail!(UnsupportedOperation, "only rank 0 can use the shared file pointer outside a collective call")
            }
        }
    }
}

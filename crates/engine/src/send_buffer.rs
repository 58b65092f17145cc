//! The space that a program attaches for buffered sends.
//!
//! The attached memory sets the limit, but the copies live on the heap: so a message that fits by the standard's
//! arithmetic is never refused because the free space is in pieces.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use rankwire_datatype::Buffer;

use crate::mutex::locked;
use crate::{Engine, Result, fail};

/// What a message takes of the attached space besides its data: the smaller of the two ABIs' `MPI_BSEND_OVERHEAD`.
pub const BSEND_OVERHEAD: usize = 96;

/// What a program has attached.
#[derive(Clone)]
pub enum Attachment {
    /// Its own memory.
    User(Buffer),
    /// As much as it takes.
    Automatic,
}

#[derive(Default)]
struct Ledger {
    attachment: Option<Attachment>,
    used: usize,
    /// The serial numbers of the messages that have not left.
    pending: BTreeSet<u64>,
    next_serial: u64,
}

/// The buffer of a process, a communicator or a session.
#[derive(Clone, Default)]
pub struct SendBuffer(Arc<Mutex<Ledger>>);

/// One message's share of the space, returned when this is dropped.
pub(crate) struct Charge {
    buffer: SendBuffer,
    serial: u64,
    bytes: usize,
}

impl SendBuffer {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        locked(&self.0)
    }

    /// Whether anything is attached.
    pub fn is_attached(&self) -> bool {
        self.ledger().attachment.is_some()
    }

    /// Provides the space.
    pub fn attach(&self, attachment: Attachment) -> Result<()> {
        match &mut self.ledger().attachment {
            Some(_) => fail!(Buffer, "a buffer is attached already: detach it first"),
            empty => *empty = Some(attachment),
        }
        Ok(())
    }

    /// Waits until the buffered messages have left, and gives the space back.
    pub fn detach(&self, engine: &Engine) -> Result<Attachment> {
        self.flush(engine);
        let Some(attachment) = self.ledger().attachment.take() else { fail!(Buffer, "no buffer is attached") };
        Ok(attachment)
    }

    /// Waits until the messages that are buffered now have left.
    pub fn flush(&self, engine: &Engine) {
        engine.wait_until(self.flushed());
    }

    /// A test of whether the messages that are buffered now have left.
    pub fn flushed(&self) -> impl Fn() -> bool + Send + use<> {
        let (buffer, end) = (self.clone(), self.ledger().next_serial);
        move || buffer.ledger().pending.first().is_none_or(|&oldest| oldest >= end)
    }

    /// Reserves space for a message of `len` bytes.
    pub(crate) fn charge(&self, engine: &Engine, len: usize) -> Result<Charge> {
        self.try_charge(len).or_else(|_| {
            while engine.progress() {}
            self.try_charge(len)
        })
    }

    fn try_charge(&self, len: usize) -> Result<Charge> {
        let (ledger, bytes) = (&mut *self.ledger(), len.saturating_add(BSEND_OVERHEAD));
        match &ledger.attachment {
            None => fail!(Buffer, "a buffered send of {len} bytes needs a buffer: call MPI_Buffer_attach first"),
            Some(Attachment::User(space)) if bytes > space.len() - ledger.used => {
                let (size, free) = (space.len(), space.len() - ledger.used);
                fail!(
                    Buffer,
                    "the message needs {bytes} bytes of the attached buffer, but {free} of its {size} are free"
                )
            }
            Some(_) => {}
        }
        let serial = ledger.next_serial;
        (ledger.used, ledger.next_serial) = (ledger.used + bytes, serial + 1);
        ledger.pending.insert(serial);
        Ok(Charge { buffer: self.clone(), serial, bytes })
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let mut ledger = self.buffer.ledger();
        ledger.used -= self.bytes;
        ledger.pending.remove(&self.serial);
    }
}

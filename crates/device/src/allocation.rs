//! What the driver knows about an address.
//!
//! # Safety argument
//!
//! The driver takes any address in a query. It writes each answer to a word of its own, and none is wider.
#![expect(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;

use crate::driver::{self, Address, ContextHandle, Driver};
use crate::memory::Kind;
use crate::{Error, Result};

/// Memory that the driver gave out, or was told of.
#[derive(Clone)]
pub(crate) struct Allocation {
    /// `None` for pinned memory of the host, which needs nothing special.
    pub kind: Option<Kind>,
    pub range: Range<Address>,
    /// No other allocation of this process ever has the same.
    pub id: u64,
    /// Null for memory that belongs to a device and not to a context, such as a pool's.
    pub context: ContextHandle,
    pub ordinal: u32,
    pub is_synchronous: bool,
}

impl Allocation {
    /// `None` for ordinary memory of the host.
    pub fn at(driver: &Driver, address: Address) -> Result<Option<Self>> {
        use driver::*;
        let mut wanted = [
            CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CU_POINTER_ATTRIBUTE_CONTEXT,
            CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CU_POINTER_ATTRIBUTE_BUFFER_ID,
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            CU_POINTER_ATTRIBUTE_RANGE_SIZE,
            CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
        ]
        .map(Attribute);
        const { assert!(cfg!(target_endian = "little"), "narrow answers fill the low bytes of their words") };
        let mut answers = [0_u64; 8];
        let mut places = answers.each_mut().map(|answer| std::ptr::from_mut(answer).cast::<c_void>());
        // SAFETY: see the module's argument.
        match unsafe { driver.attributes(wanted.len() as u32, wanted.as_mut_ptr(), places.as_mut_ptr(), address) } {
            Err(Error::Driver {
                code:
                    CUDA_ERROR_INVALID_VALUE
                    | CUDA_ERROR_NOT_INITIALIZED
                    | CUDA_ERROR_DEINITIALIZED
                    | CUDA_ERROR_STUB_LIBRARY
                    | CUDA_ERROR_NO_DEVICE
                    | CUDA_ERROR_INVALID_CONTEXT,
                ..
            }) => return Ok(None),
            outcome => outcome?,
        }
        let [memory_type, managed, context, ordinal, id, start, size, synchronous] = answers;
        let kind = match memory_type as u32 {
            _ if managed != 0 => Some(Kind::Managed),
            CU_MEMORYTYPE_DEVICE => Some(Kind::Device),
            CU_MEMORYTYPE_HOST => None,
            _ => return Ok(None),
        };
        let (context, ordinal) = (ContextHandle(context as usize), ordinal as u32);
        Ok(Some(Self { kind, range: start..start + size, id, context, ordinal, is_synchronous: synchronous != 0 }))
    }

    pub fn on_gpu(driver: &Driver, address: Address) -> Result<Option<Self>> {
        Ok(Self::at(driver, address)?.filter(|found| found.kind.is_some()))
    }

    /// Whether it is from `cudaMalloc`.
    pub fn is_plain(&self) -> bool {
        self.kind == Some(Kind::Device) && self.context.0 != 0
    }
}

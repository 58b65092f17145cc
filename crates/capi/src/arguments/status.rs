//! Statuses. Both ABIs, and Fortran, lay one out as an array of `int`; only the length and the order differ.

use rankwire_engine::{ErrorClass, Source, Status};

use super::{Array, Decode, Elements, raw};
use crate::abi::Constant;
use crate::abi::constants::*;
use crate::{Abi, Parameter, Result};

/// The program's status, to read or to change.
pub struct StatusRef {
    fields: Elements<i32>,
}

impl StatusRef {
    #[inline(always)]
    fn at(word: i64, parameter: Parameter) -> Option<Self> {
        Some(Self { fields: Array::at(word, parameter.narrow()).try_first(field_count(parameter.abi))? })
    }

    #[inline(always)]
    fn abi(&self) -> &'static Abi {
        self.fields.parameter().abi
    }

    /// The public field `MPI_F_SOURCE`, `MPI_F_TAG` or `MPI_F_ERROR`.
    pub fn field(&self, field: Constant) -> i32 {
        self.fields.load(self.abi().value(field) as usize, true) as i32
    }

    /// Sets a public field.
    #[inline(always)]
    pub fn set_field(&self, field: Constant, value: i32) {
        self.fields.set(self.abi().value(field) as usize, value);
    }

    /// Where two private fields start: the low half of the length, then the high half above the cancelled flag.
    #[inline(always)]
    fn private(&self) -> usize {
        if self.abi().is_standard() { 3 } else { 0 }
    }

    /// The length of the message in bytes.
    pub fn bytes(&self) -> usize {
        let (low, high) = (self.fields.load(self.private(), false), self.fields.load(self.private() + 1, false));
        (high >> 1 << 32 | low) as usize
    }

    /// Whether the operation was cancelled.
    pub fn cancelled(&self) -> bool {
        self.fields.load(self.private() + 1, false) & 1 == 1
    }

    /// Sets the private fields.
    #[inline(always)]
    pub fn set_private(&self, bytes: usize, cancelled: bool) {
        self.fields.store(self.private(), bytes as i64);
        self.fields.store(self.private() + 1, (bytes >> 32 << 1) as i64 | i64::from(cancelled));
    }

    /// Sets everything but `MPI_ERROR`, which only calls that complete several requests may touch.
    #[inline(always)]
    pub fn set(&self, status: &Status) {
        let abi = self.abi();
        let source = match status.source {
            Source::Rank(rank) => rank.cast_signed(),
            Source::Any => abi.value(MPI_ANY_SOURCE) as i32,
            Source::Null => abi.value(MPI_PROC_NULL) as i32,
        };
        self.set_field(MPI_F_SOURCE, source);
        self.set_field(MPI_F_TAG, status.tag.map_or(abi.value(MPI_ANY_TAG) as i32, u32::cast_signed));
        self.set_private(status.bytes, status.cancelled);
    }

    /// Makes this a copy of `other`.
    pub fn copy_from(&self, other: &Self) {
        self.fields.indices().for_each(|index| self.fields.store(index, other.fields.load(index, true)));
    }
}

#[inline(always)]
fn field_count(abi: &Abi) -> usize {
    abi.value(MPI_F_STATUS_SIZE) as usize
}

impl Decode for StatusRef {
    type Raw = raw::Pointer<raw::Status>;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        Self::at(word, parameter).ok_or_else(|| parameter.refuse(ErrorClass::Arg, word, "point to a status"))
    }
}

/// Where one status goes, or an array of them, unless the program ignores them.
#[derive(Clone, Copy)]
pub struct StatusOut {
    address: i64,
    parameter: Parameter,
}

impl StatusOut {
    /// The status at `index`, unless it is ignored.
    #[inline(always)]
    pub fn at(self, index: usize) -> Option<StatusRef> {
        let abi = self.parameter.abi;
        if self.address == abi.value(MPI_STATUS_IGNORE) {
            return None;
        }
        StatusRef::at(self.address + (index * field_count(abi) * size_of::<i32>()) as i64, self.parameter)
    }

    /// Stores the only status.
    #[inline(always)]
    pub fn set(self, status: &Status) {
        self.set_at(0, status);
    }

    /// Stores one of several.
    #[inline(always)]
    pub fn set_at(self, index: usize, status: &Status) {
        if let Some(place) = self.at(index) {
            place.set(status);
        }
    }

    /// Stores the empty status, which has no error either.
    pub fn set_empty(self, index: usize) {
        self.set_at(index, &Status::EMPTY);
        self.set_error(index, 0);
    }

    /// Stores the `MPI_ERROR` of one of several.
    pub fn set_error(self, index: usize, code: i32) {
        if let Some(place) = self.at(index) {
            place.set_field(MPI_F_ERROR, code);
        }
    }
}

impl Decode for StatusOut {
    type Raw = raw::Pointer<raw::Status>;

    #[inline(always)]
    fn decode(address: i64, parameter: Parameter) -> Result<Self> {
        Self::ordinary(address, parameter).ok_or_else(|| parameter.null())
    }

    #[inline(always)]
    fn ordinary(address: i64, parameter: Parameter) -> Option<Self> {
        (address != 0 || parameter.abi.value(MPI_STATUS_IGNORE) == 0).then_some(Self { address, parameter })
    }
}

/// An array for statuses, which may be null if there are none to store.
pub struct StatusesOut(StatusOut);

impl StatusesOut {
    /// The array, which must have room for `count` statuses.
    #[inline(always)]
    pub fn first(self, count: usize) -> Result<StatusOut> {
        if count == 0 { Ok(self.0) } else { StatusOut::decode(self.0.address, self.0.parameter) }
    }
}

impl Decode for StatusesOut {
    type Raw = raw::Pointer<raw::Status>;

    #[inline(always)]
    fn decode(address: i64, parameter: Parameter) -> Result<Self> {
        Ok(Self(StatusOut { address, parameter }))
    }
}

/// A status of the library's own, for a callback to fill in.
pub struct LocalStatus {
    fields: [i32; 8],
    parameter: Parameter,
}

impl LocalStatus {
    pub(crate) fn empty(parameter: Parameter) -> Self {
        let mut status = Self { fields: [0; 8], parameter };
        status.view().set(&Status::EMPTY);
        status
    }

    pub(crate) fn address(&mut self) -> usize {
        self.fields.as_mut_ptr() as usize
    }

    fn view(&mut self) -> StatusRef {
        StatusRef::at(self.address() as i64, self.parameter).expect("a local status is memory")
    }

    /// The callback may store any source and tag. Negative ones pass through the engine as large numbers.
    pub(crate) fn read(&mut self) -> Status {
        let view = self.view();
        Status {
            source: Source::Rank(view.field(MPI_F_SOURCE).cast_unsigned()),
            tag: Some(view.field(MPI_F_TAG).cast_unsigned()),
            bytes: view.bytes(),
            cancelled: view.cancelled(),
        }
    }
}

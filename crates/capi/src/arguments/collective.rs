//! What collectives take: roots, blocks, and the form in which to run.
//!
//! As in `data.rs`, the program promises that a buffer holds what the other arguments describe: here, a block for each
//! rank or neighbour.
#![expect(unsafe_code)]

use std::sync::Arc;

use rankwire_datatype::{Buffer, Datatype};
use rankwire_engine::collective::{Blocks, Collective, Root};
use rankwire_engine::{Comm, ErrorClass, Request};

use super::raw::{self, Pointer};
use super::{Address, Argument, Array, Data, Decode, Lazy, Out};
use crate::abi::constants::{MPI_PROC_NULL, MPI_ROOT};
use crate::objects::datatype::TypeObject;
use crate::objects::info::InfoObject;
use crate::objects::kind;
use crate::{Frame, Parameter, Result};

/// The parameters that follow a collective's communicator. A function that takes this serves three calls: such as
/// `MPI_Bcast`, `MPI_Ibcast` and `MPI_Bcast_init`.
pub enum Form {
    /// Return when this rank's part is done.
    Blocking,
    /// Start, and give a request.
    Nonblocking(Out<Request>),
    /// Give an inactive request.
    Persistent(Out<Request>),
}

impl Form {
    /// Carries out, starts or prepares `operation`.
    #[inline(always)]
    pub fn run(self, comm: &Arc<Comm>, operation: impl Collective) -> Result<()> {
        match self {
            Self::Blocking => Ok(comm.run(operation)?),
            Self::Nonblocking(request) => request.give(comm.begin(operation)?),
            Self::Persistent(request) => request.give(comm.prepare(operation)?),
        }
    }
}

impl Argument<()> for Form {
    #[inline(always)]
    fn take(_: &Frame, _: u8) -> Result<Self> {
        Ok(Self::Blocking)
    }
}

impl Argument<Pointer<kind::Request>> for Form {
    #[inline(always)]
    fn take(frame: &Frame, position: u8) -> Result<Self> {
        frame.decode(position).map(Self::Nonblocking)
    }

    #[inline(always)]
    fn take_ordinary(frame: &Frame, position: u8) -> Option<Self> {
        frame.ordinary(position).map(Self::Nonblocking)
    }
}

impl Argument<(kind::Info, Pointer<kind::Request>)> for Form {
    fn take(frame: &Frame, position: u8) -> Result<Self> {
        frame.decode::<Option<&InfoObject>>(position)?;
        frame.decode(position + 1).map(Self::Persistent)
    }
}

impl Decode for Root {
    type Raw = raw::Int;

    #[inline(always)]
    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        match word {
            0.. => Ok(Self::Rank(word as u32)),
            _ if word == parameter.abi.value(MPI_ROOT) => Ok(Self::Here),
            _ if word == parameter.abi.value(MPI_PROC_NULL) => Ok(Self::Elsewhere),
            _ => Err(parameter.refuse(ErrorClass::Root, word, "be a rank")),
        }
    }
}

impl Data {
    /// One block like this for each rank or neighbour, back to back.
    #[inline(always)]
    pub fn repeating(self) -> Result<Blocks> {
        // SAFETY: see the module's argument.
        Ok(unsafe { Blocks::repeating(self.typed()?) })
    }

    /// The one of those blocks that has this index.
    pub fn block(self, index: usize) -> Result<Buffer> {
        let (count, datatype) = (self.count()?, self.datatype()?);
        self.address.buffer((index.wrapping_mul(count) as isize).wrapping_mul(datatype.extent()), count, datatype)
    }
}

/// The four parameters of a `v` form: a buffer, counts, displacements in extents, and a datatype.
pub struct BlockList<'a> {
    /// The buffer.
    pub address: Address,
    counts: Array<usize>,
    displacements: Array<isize>,
    datatype: Lazy<&'a TypeObject>,
}

/// Those of a `w` form: a buffer, counts, displacements in bytes, and datatypes.
pub struct MixedBlockList<'a> {
    /// The buffer.
    pub address: Address,
    counts: Array<usize>,
    displacements: Array<isize>,
    datatypes: Array<&'a TypeObject>,
}

impl Argument<(raw::Buffer, Pointer<raw::Int>, Pointer<raw::Int>, kind::Datatype)> for BlockList<'_> {
    fn take(frame: &Frame, position: u8) -> Result<Self> {
        Ok(Self {
            address: frame.decode(position)?,
            counts: frame.decode(position + 1)?,
            displacements: frame.decode(position + 2)?,
            datatype: frame.decode(position + 3)?,
        })
    }
}

impl Argument<(raw::Buffer, Pointer<raw::Int>, Pointer<raw::Int>, Pointer<kind::Datatype>)> for MixedBlockList<'_> {
    fn take(frame: &Frame, position: u8) -> Result<Self> {
        Ok(Self {
            address: frame.decode(position)?,
            counts: frame.decode(position + 1)?,
            displacements: frame.decode(position + 2)?,
            datatypes: frame.decode(position + 3)?,
        })
    }
}

impl BlockList<'_> {
    /// The first `len` blocks.
    pub fn blocks(&self, len: usize) -> Result<Vec<Buffer>> {
        let displacements = self.displacements.first(len)?;
        list(self.address, &self.counts, len, |index| {
            let datatype = self.datatype.get()?.committed()?;
            Ok((displacements.get(index)?.wrapping_mul(datatype.extent()), datatype))
        })
    }
}

impl MixedBlockList<'_> {
    /// The first `len` blocks.
    pub fn blocks(&self, len: usize) -> Result<Vec<Buffer>> {
        let (displacements, datatypes) = (self.displacements.first(len)?, self.datatypes.first(len)?);
        list(self.address, &self.counts, len, |index| {
            Ok((displacements.get(index)?, datatypes.get(index)?.committed()?))
        })
    }
}

/// `place` gives a block's offset in bytes and its datatype. Those of an empty block may be anything.
fn list<'a>(
    address: Address,
    counts: &Array<usize>,
    len: usize,
    place: impl Fn(usize) -> Result<(isize, &'a Datatype)>,
) -> Result<Vec<Buffer>> {
    let counts = counts.first(len)?;
    let mut blocks = Vec::with_capacity(len);
    for index in 0..len {
        blocks.push(match counts.get(index)? {
            0 => Buffer::empty(),
            count => place(index).and_then(|(offset, datatype)| address.buffer(offset, count, datatype))?,
        });
    }
    Ok(blocks)
}

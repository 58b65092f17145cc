//! The target of a one-sided call.

use rankwire_datatype::{Datatype, Named};
use rankwire_engine::window::Place;

use super::{Argument, Decode, Destination, raw};
use crate::abi::constants::MPI_DATATYPE_NULL;
use crate::objects::datatype::TypeObject;
use crate::objects::kind;
use crate::{Frame, Result};

/// Four parameters: a rank, a displacement, a count and a datatype.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// `None` for `MPI_PROC_NULL`.
    pub place: Option<Place<'a>>,
    /// The type of its elements.
    pub datatype: &'a Datatype,
}

impl Argument<(raw::Int, raw::Int, raw::Int, kind::Datatype)> for Target<'_> {
    fn take(frame: &Frame, position: u8) -> Result<Self> {
        let (Destination(rank), displacement) = (frame.decode(position)?, frame.decode(position + 1)?);
        let count = frame.decode(position + 2)?;
        let datatype = if count == 0 && frame.word(position + 3) == frame.abi.handle(MPI_DATATYPE_NULL) {
            Datatype::named(Named::Byte)
        } else {
            frame.decode::<&TypeObject>(position + 3)?.committed()?
        };
        Ok(Self { place: rank.map(|rank| Place::typed(rank, displacement, count, datatype)).transpose()?, datatype })
    }

    #[inline(always)]
    fn take_ordinary(frame: &Frame, position: u8) -> Option<Self> {
        let rank = u32::ordinary(frame.word(position), frame.parameter(position))?;
        let count = u32::try_from(frame.word(position + 2)).ok()?;
        let object = TypeObject::find_predefined(frame.word(position + 3))?;
        let place = Place::contiguous(rank, frame.word(position + 1) as isize, count as usize * object.dense_size()?);
        Some(Self { place: Some(place), datatype: object.datatype() })
    }
}

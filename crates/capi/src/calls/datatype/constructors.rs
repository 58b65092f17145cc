//! Making, committing and freeing datatypes.

use rankwire_datatype::{Datatype, Dimension, Distribution, Order, TypeError};

use crate::Parameter;
use crate::calls::prelude::*;
use crate::objects::datatype::TypeValue;

/// Where a constructor's result goes.
pub struct NewType {
    out: Out<Handle<kind::Datatype>>,
    large: bool,
}

impl Decode for NewType {
    type Raw = raw::Pointer<kind::Datatype>;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        Ok(Self { out: Out::decode(word, parameter)?, large: parameter.caller().binding.is_large() })
    }
}

impl NewType {
    fn give(self, made: Result<Datatype, TypeError>, parts: &[&TypeObject]) -> Result<()> {
        self.out.give(Handle::new(TypeValue::derived(made?, self.large, parts))?)
    }
}

pub fn type_contiguous(count: usize, old: &TypeObject, new: NewType) -> Result<()> {
    new.give(Datatype::contiguous(count, old.datatype()), &[old])
}

pub fn type_vector(count: usize, block: usize, stride: isize, old: &TypeObject, new: NewType) -> Result<()> {
    new.give(Datatype::vector(count, block, stride, old.datatype()), &[old])
}

pub fn type_create_hvector(count: usize, block: usize, stride: isize, old: &TypeObject, new: NewType) -> Result<()> {
    new.give(Datatype::hvector(count, block, stride, old.datatype()), &[old])
}

pub fn type_indexed(
    count: usize,
    blocks: Array<usize>,
    starts: Array<isize>,
    old: &TypeObject,
    new: NewType,
) -> Result<()> {
    new.give(Datatype::indexed(&blocks.read(count)?, &starts.read(count)?, old.datatype()), &[old])
}

pub fn type_create_hindexed(
    count: usize,
    blocks: Array<usize>,
    starts: Array<isize>,
    old: &TypeObject,
    new: NewType,
) -> Result<()> {
    new.give(Datatype::hindexed(&blocks.read(count)?, &starts.read(count)?, old.datatype()), &[old])
}

pub fn type_create_indexed_block(
    count: usize,
    block: usize,
    starts: Array<isize>,
    old: &TypeObject,
    new: NewType,
) -> Result<()> {
    new.give(Datatype::indexed_block(block, &starts.read(count)?, old.datatype()), &[old])
}

pub fn type_create_hindexed_block(
    count: usize,
    block: usize,
    starts: Array<isize>,
    old: &TypeObject,
    new: NewType,
) -> Result<()> {
    new.give(Datatype::hindexed_block(block, &starts.read(count)?, old.datatype()), &[old])
}

pub fn type_create_struct(
    count: usize,
    blocks: Array<usize>,
    starts: Array<isize>,
    types: Array<&TypeObject>,
    new: NewType,
) -> Result<()> {
    let parts = types.read(count)?;
    let types: Vec<_> = parts.iter().map(|part| part.datatype().clone()).collect();
    new.give(Datatype::structure(&blocks.read(count)?, &starts.read(count)?, &types), &parts)
}

pub use type_create_hindexed as type_hindexed;
pub use type_create_hvector as type_hvector;
pub use type_create_struct as type_struct;

pub fn type_create_resized(old: &TypeObject, lower_bound: isize, extent: isize, new: NewType) -> Result<()> {
    new.give(Datatype::resized(lower_bound, extent, old.datatype()), &[old])
}

pub(super) const ORDERS: [(Constant, Order); 2] = [(MPI_ORDER_C, Order::C), (MPI_ORDER_FORTRAN, Order::Fortran)];
pub(super) const DISTRIBUTIONS: [(Constant, Distribution); 3] = [
    (MPI_DISTRIBUTE_BLOCK, Distribution::Block),
    (MPI_DISTRIBUTE_CYCLIC, Distribution::Cyclic),
    (MPI_DISTRIBUTE_NONE, Distribution::None),
];

pub fn type_create_subarray(
    count: usize,
    sizes: Array<usize>,
    subsizes: Array<usize>,
    starts: Array<usize>,
    order: Choice,
    old: &TypeObject,
    new: NewType,
) -> Result<()> {
    let (sizes, subsizes, starts) = (sizes.read(count)?, subsizes.read(count)?, starts.read(count)?);
    let order = order.among(ErrorClass::Arg, &ORDERS)?;
    new.give(Datatype::subarray(&sizes, &subsizes, &starts, order, old.datatype()), &[old])
}

pub fn type_create_darray(
    size: usize,
    rank: usize,
    count: usize,
    sizes: Array<usize>,
    distributions: Array<Choice>,
    arguments: Array<Choice>,
    processes: Array<usize>,
    order: Choice,
    old: &TypeObject,
    new: NewType,
) -> Result<()> {
    let (sizes, processes) = (sizes.first(count)?, processes.first(count)?);
    let (distributions, arguments) = (distributions.first(count)?, arguments.first(count)?);
    let dimension = |index| {
        let distribution = distributions.get(index)?.among(ErrorClass::Arg, &DISTRIBUTIONS)?;
        let argument = match arguments.get(index)? {
            default if default.is(MPI_DISTRIBUTE_DFLT_DARG) => None,
            ignored if distribution == Distribution::None => ignored.number().ok(),
            argument => Some(argument.number()?),
        };
        Ok(Dimension { size: sizes.get(index)?, distribution, argument, processes: processes.get(index)? })
    };
    let dimensions = (0..count).map(dimension).collect::<Result<Vec<_>>>()?;
    let order = order.among(ErrorClass::Arg, &ORDERS)?;
    new.give(Datatype::darray(size, rank, &dimensions, order, old.datatype()), &[old])
}

pub fn type_dup(old: &TypeObject, new: Out<Handle<kind::Datatype>>) -> Result<()> {
    let copy = TypeObject::create(TypeValue::derived(Datatype::dup(old.datatype())?, false, &[old]))?;
    if old.is_committed() {
        copy.commit();
    }
    new.give(copy.copy_attributes(old)?)
}

pub fn type_commit(datatype: InOut<&TypeObject>) -> Result<()> {
    datatype.value.commit();
    Ok(())
}

pub fn type_free(datatype: InOut<&TypeObject>) -> Result<()> {
    datatype.check_freeable()?;
    if datatype.value.is_permanent() {
        fail!(Type, "a datatype from MPI_Type_create_f90_* is predefined, so it cannot be freed");
    }
    datatype.free_with_attributes()
}

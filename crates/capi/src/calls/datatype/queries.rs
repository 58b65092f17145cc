//! Sizes, bounds and names of datatypes.

use crate::calls::prelude::*;

pub fn type_size(datatype: &TypeObject, size: Out<usize>) -> Result<()> {
    size.give(datatype.datatype().size())
}

pub fn type_get_extent(datatype: &TypeObject, lower_bound: Out<isize>, extent: Out<isize>) -> Result<()> {
    type_lb(datatype, lower_bound)?;
    type_extent(datatype, extent)
}

pub fn type_get_true_extent(datatype: &TypeObject, lower_bound: Out<isize>, extent: Out<isize>) -> Result<()> {
    lower_bound.set(datatype.datatype().true_lower_bound());
    extent.give(datatype.datatype().true_extent())
}

pub use type_get_extent as type_get_extent_x;
pub use type_get_true_extent as type_get_true_extent_x;
pub use type_size as type_size_x;

pub fn type_extent(datatype: &TypeObject, extent: Out<isize>) -> Result<()> {
    extent.give(datatype.datatype().extent())
}

pub fn type_lb(datatype: &TypeObject, bound: Out<isize>) -> Result<()> {
    bound.give(datatype.datatype().lower_bound())
}

pub fn type_ub(datatype: &TypeObject, bound: Out<isize>) -> Result<()> {
    bound.give(datatype.datatype().upper_bound())
}

pub fn type_set_name(datatype: &TypeObject, Caption(name): Caption) -> Result<()> {
    datatype.set_name(&name);
    Ok(())
}

pub fn type_get_name(datatype: Option<&TypeObject>, name: TextOut, length: Out<usize>) -> Result<()> {
    TypeObject::get_name(datatype, name, length)
}

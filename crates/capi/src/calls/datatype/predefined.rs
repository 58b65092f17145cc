//! Finding a predefined datatype by its properties.

use std::sync::Mutex;

use rankwire_datatype::{Datatype, Named, TypeClass};

use crate::calls::prelude::*;
use crate::objects::datatype::TypeValue;

pub fn type_create_f90_real(precision: Choice, range: Choice, new: Out<Handle<kind::Datatype>>) -> Result<()> {
    let (precision, range) = (precision.or_undefined()?, range.or_undefined()?);
    new.give(fortran_kind((MPI_COMBINER_F90_REAL, precision, range), Datatype::f90_real(precision, range)?)?)
}

pub fn type_create_f90_complex(precision: Choice, range: Choice, new: Out<Handle<kind::Datatype>>) -> Result<()> {
    let (precision, range) = (precision.or_undefined()?, range.or_undefined()?);
    new.give(fortran_kind((MPI_COMBINER_F90_COMPLEX, precision, range), Datatype::f90_complex(precision, range)?)?)
}

pub fn type_create_f90_integer(range: i32, new: Out<Handle<kind::Datatype>>) -> Result<()> {
    new.give(fortran_kind((MPI_COMBINER_F90_INTEGER, None, Some(range)), Datatype::f90_integer(range)?)?)
}

/// A combiner, a precision and a range.
type FortranKind = (Constant, Option<i32>, Option<i32>);

/// These types are never freed, so the same arguments give the same handle.
fn fortran_kind(wanted: FortranKind, datatype: Datatype) -> Result<Handle<kind::Datatype>> {
    static MADE: Mutex<Vec<(FortranKind, Arc<TypeObject>)>> = Mutex::new(Vec::new());
    let mut made = lock(&MADE);
    if let Some((_, object)) = made.iter().find(|(each, _)| *each == wanted) {
        return Ok(object.handle());
    }
    let object = TypeObject::create(TypeValue::permanent(datatype))?;
    made.push((wanted, object.clone()));
    Ok(object.handle())
}

pub fn type_match_size(class: Choice, size: usize, matched: Out<Handle<kind::Datatype>>) -> Result<()> {
    let classes = [
        (MPI_TYPECLASS_INTEGER, TypeClass::Integer),
        (MPI_TYPECLASS_REAL, TypeClass::Real),
        (MPI_TYPECLASS_COMPLEX, TypeClass::Complex),
    ];
    let class =
        if class.is(MPIX_TYPECLASS_LOGICAL) { TypeClass::Logical } else { class.among(ErrorClass::Arg, &classes)? };
    matched.give(Handle::of_named(Named::match_size(class, size)?))
}

pub fn type_get_value_index(value: &TypeObject, index: &TypeObject, pair: Out<Handle<kind::Datatype>>) -> Result<()> {
    let parts = value.datatype().as_named().zip(index.datatype().as_named());
    pair.give(parts.and_then(|(value, index)| Named::value_index(value, index)).map_or(Handle::NULL, Handle::of_named))
}

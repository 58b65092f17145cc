//! Types chosen as Fortran chooses kinds: by precision and range, or by size.

use super::{Contents, Datatype};
use crate::{Named, TypeError};

/// The classes that `MPI_Type_match_size` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    /// `MPI_TYPECLASS_INTEGER`
    Integer,
    /// `MPI_TYPECLASS_REAL`
    Real,
    /// `MPI_TYPECLASS_COMPLEX`
    Complex,
    /// Fortran's `LOGICAL` kinds.
    Logical,
}

struct RealKind {
    precision: i32,
    range: i32,
    real: Named,
    complex: Named,
}

/// In the order that `selected_real_kind` tries them. Where `long double` is not the x87 format, it is the quad one.
const REAL_KINDS: [RealKind; 4] = [
    RealKind { precision: 6, range: 37, real: Named::Real4, complex: Named::Complex8 },
    RealKind { precision: 15, range: 307, real: Named::Real8, complex: Named::Complex16 },
    RealKind { precision: 18, range: 4931, real: Named::LongDouble, complex: Named::CLongDoubleComplex },
    RealKind { precision: 33, range: 4931, real: Named::Real16, complex: Named::Complex32 },
];

const INTEGER_KINDS: [(i32, Named); 5] =
    [(2, Named::Integer1), (4, Named::Integer2), (9, Named::Integer4), (18, Named::Integer8), (38, Named::Integer16)];

fn argument(text: String) -> TypeError {
    TypeError::Argument(text.into())
}

fn real_kind(precision: Option<i32>, range: Option<i32>) -> Result<&'static RealKind, TypeError> {
    if precision.is_none() && range.is_none() {
        return Err(argument("the precision and the range are both undefined: give at least one".into()));
    }
    let (precision, range) = (precision.unwrap_or(0), range.unwrap_or(0));
    REAL_KINDS.iter().find(|kind| precision <= kind.precision && range <= kind.range).ok_or_else(|| {
        argument(format!("no real kind has precision {precision} and range {range}: the limits are 33 and 4931"))
    })
}

impl Datatype {
    /// The type of `selected_real_kind(precision, range)`. `None` stands for `MPI_UNDEFINED`.
    pub fn f90_real(precision: Option<i32>, range: Option<i32>) -> Result<Self, TypeError> {
        Self::derive(Contents::F90Real { precision, range, chosen: real_kind(precision, range)?.real })
    }

    /// The complex type of `selected_real_kind(precision, range)`.
    pub fn f90_complex(precision: Option<i32>, range: Option<i32>) -> Result<Self, TypeError> {
        Self::derive(Contents::F90Complex { precision, range, chosen: real_kind(precision, range)?.complex })
    }

    /// The type of `selected_int_kind(range)`.
    pub fn f90_integer(range: i32) -> Result<Self, TypeError> {
        match INTEGER_KINDS.into_iter().find(|&(limit, _)| range <= limit) {
            Some((_, chosen)) => Self::derive(Contents::F90Integer { range, chosen }),
            None => Err(argument(format!("no integer kind has range {range}: the limit is 38"))),
        }
    }
}

impl Named {
    /// `MPI_Type_match_size`: the sized Fortran type of this class.
    pub fn match_size(class: TypeClass, size: usize) -> Result<Self, TypeError> {
        use Named::*;
        let (name, kinds): (_, &[Self]) = match class {
            TypeClass::Integer => ("integer", &[Integer1, Integer2, Integer4, Integer8, Integer16]),
            TypeClass::Real => ("real", &[Real2, Real4, Real8, Real16]),
            TypeClass::Complex => ("complex", &[Complex4, Complex8, Complex16, Complex32]),
            TypeClass::Logical => ("logical", &[Logical1, Logical2, Logical4, Logical8, Logical16]),
        };
        kinds.iter().copied().find(|named| named.size() == size).ok_or_else(|| {
            let sizes: Vec<_> = kinds.iter().map(|named| named.size()).collect();
            argument(format!("no {name} type has {size} bytes: the sizes are {sizes:?}"))
        })
    }
}

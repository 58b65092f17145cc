//! Particular bounds, queries and errors.

use rankwire_datatype::Named::{self, *};
use rankwire_datatype::{Contents, Datatype, Dimension, Distribution, Order, TypeClass, TypeError};

use crate::named;

fn bounds(datatype: &Datatype) -> (isize, isize) {
    (datatype.lower_bound(), datatype.extent())
}

fn structure(members: &[(isize, &Datatype)]) -> Datatype {
    let (displacements, types): (Vec<_>, Vec<_>) = members.iter().map(|&(at, member)| (at, member.clone())).unzip();
    Datatype::structure(&vec![1; members.len()], &displacements, &types).unwrap()
}

#[test]
fn pairs_are_laid_out_as_c_structs() {
    for (pair, size, extent, true_extent) in [
        (ShortInt, 6, 8, 8),
        (FloatInt, 8, 8, 8),
        (DoubleInt, 12, 16, 12),
        (LongInt, 12, 16, 12),
        (LongDoubleInt, 20, 32, 20),
    ] {
        assert_eq!((pair.size(), named(pair).extent(), named(pair).true_extent()), (size, extent, true_extent));
    }
    assert_eq!(Named::value_index(Double, Int), Some(DoubleInt));
    assert_eq!(Named::value_index(Double, Float), None);
}

#[test]
fn two_elements_of_a_predefined_type_are_contiguous_unless_it_is_padded() {
    for basic in Named::ALL.into_iter().filter(|basic| basic.size() > 0) {
        let mut bytes = vec![0; 2 * named(basic).extent() as usize];
        let contiguous = crate::memory::view_all(&mut bytes, named(basic), |data| data.buffer().contiguous_address());
        assert_eq!(contiguous.is_some(), 2 * basic.size() == bytes.len(), "{basic:?}");
    }
}

#[test]
fn extents_are_padded_unless_a_marker_ends_them() {
    assert_eq!(bounds(&Datatype::hvector(2, 1, 5, named(Int)).unwrap()), (0, 12));
    assert_eq!(bounds(&structure(&[(0, named(Double)), (8, named(Char))])), (0, 16));
    assert_eq!(bounds(&structure(&[(0, named(CFloatComplex)), (8, named(Char))])), (0, 12));
    assert_eq!(bounds(&structure(&[(0, named(Double)), (9, named(Ub))])), (0, 9));
}

#[test]
fn markers_stick() {
    let marked = structure(&[(-3, named(Lb)), (0, named(Int)), (6, named(Ub))]);
    assert_eq!(bounds(&marked), (-3, 9));
    assert_eq!(bounds(&Datatype::contiguous(2, &marked).unwrap()), (-3, 18));
    assert_eq!(bounds(&structure(&[(0, &marked), (100, named(Double))])), (-3, 9));
    assert_eq!(bounds(&Datatype::contiguous(3, &Datatype::resized(6, -9, named(Int)).unwrap()).unwrap()), (-12, 9));
}

#[test]
fn empty_blocks_have_no_bounds() {
    let nothing = Datatype::vector(5, 0, 7, named(Double)).unwrap();
    assert_eq!((bounds(&nothing), nothing.elements_in(0), nothing.elements_in(1)), ((0, 0), Some(0), None));
    assert_eq!(bounds(&Datatype::indexed(&[0, 2, 0], &[isize::MIN, 3, 99], named(Int)).unwrap()), (12, 8));
    assert_eq!(bounds(&structure(&[(-50, &nothing), (4, named(Char))])), (4, 1));
}

#[test]
fn contents_keep_the_arguments() {
    let inner = Datatype::contiguous(2, named(Int)).unwrap();
    let vector = Datatype::vector(3, 2, -4, &inner).unwrap();
    assert_eq!(vector.contents(), Some(&Contents::Vector { count: 3, block_len: 2, stride: -4, element: inner }));
    assert_eq!((vector.made_of(), vector.as_named()), (Some(Int), None));
    assert_eq!(structure(&[(0, named(Int)), (4, named(Float))]).made_of(), None);
}

#[test]
fn fortran_kinds() {
    assert_eq!(Datatype::f90_real(Some(6), None).unwrap().made_of(), Some(Real4));
    assert_eq!(Datatype::f90_real(Some(3), Some(38)).unwrap().made_of(), Some(Real8));
    assert_eq!(Datatype::f90_complex(Some(30), None).unwrap().made_of(), Some(Complex32));
    assert_eq!(Datatype::f90_integer(10).unwrap().made_of(), Some(Integer8));
    assert_eq!(Named::match_size(TypeClass::Complex, 16), Ok(Complex16));
}

#[test]
fn overflow_is_an_error() {
    let huge = Datatype::contiguous(1 << 59, named(Double)).unwrap();
    for result in [
        Datatype::contiguous(2, &huge),
        Datatype::contiguous(usize::MAX, named(Char)),
        Datatype::vector(2, 1, isize::MAX, named(Int)),
        Datatype::hvector(3, 1, isize::MIN / 2, named(Int)),
        Datatype::hindexed(&[1, 1], &[isize::MIN, 0], named(Int)),
        Datatype::hindexed_block(1, &[0, 0], &huge),
        Datatype::resized(1, isize::MAX, named(Int)),
        Datatype::subarray(&[1 << 40; 2], &[1; 2], &[0; 2], Order::C, named(Int)),
    ] {
        assert_eq!(result, Err(TypeError::Overflow));
    }
    assert_eq!(huge.packed_size(2), Err(TypeError::TooLarge { count: 2, size: 1 << 62 }));
}

#[test]
fn bad_arguments_are_named() {
    let block = Dimension { size: 10, distribution: Distribution::Block, argument: Some(3), processes: 3 };
    let darray = |size, rank, dimension| Datatype::darray(size, rank, &[dimension], Order::C, named(Int));
    for (result, text) in [
        (Datatype::subarray(&[4, 4], &[2, 3], &[0, 2], Order::C, named(Int)), "dimension 1 has 4 elements"),
        (Datatype::indexed(&[1, 1], &[0], named(Int)), "as many displacements, not 1"),
        (darray(3, 0, block), "3 blocks of 3 do not cover"),
        (darray(3, 3, block), "rank 3 is not below"),
        (darray(4, 0, Dimension { argument: None, ..block }), "3 places, but there are 4"),
        (Datatype::f90_real(Some(34), None), "precision 34"),
        (Datatype::f90_real(None, None), "both undefined"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(text), "{message}");
    }
}

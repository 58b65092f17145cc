//! Representations in which data has other sizes than in memory.

use std::sync::Arc;

use rankwire_datatype::{Datatype, Named, Order};

use super::support::{BYTE, INT, ScratchFile, task, typed};
use crate::ErrorClass;
use crate::file::view::View;
use crate::file::{Direction, Representation};

const LONG: &Datatype = Datatype::named(Named::Long);

fn bytes_in(representation: Representation) -> View {
    View::new(0, BYTE, BYTE, representation, true).unwrap()
}

#[test]
fn only_displacements_that_count_extents_are_scaled() {
    let extent = |datatype: Result<Datatype, _>| Representation::External32.scale(&datatype.unwrap()).unwrap().extent();
    assert_eq!(extent(Datatype::vector(3, 1, 2, LONG)), 5 * 4);
    assert_eq!(extent(Datatype::hvector(3, 1, 16, LONG)), 32 + 4);
    assert_eq!(extent(Datatype::subarray(&[3, 5], &[1, 1], &[1, 1], Order::C, LONG)), 15 * 4);
    assert_eq!(extent(Datatype::resized(0, 24, LONG)), 24);
    assert_eq!(extent(Datatype::contiguous(2, Datatype::named(Named::DoubleInt))), 24);
    assert_eq!(extent(Datatype::structure(&[1, 1], &[0, 4], &[LONG.clone(), BYTE.clone()])), 5);
}

#[test]
fn deep_and_shared_types_scale() {
    let twice = |part: Datatype, _| Datatype::structure(&[1, 0], &[0, 0], &[part.clone(), part]).unwrap();
    assert_eq!(Representation::External32.scale(&(0..50_000).fold(LONG.clone(), twice)).unwrap().extent(), 4);
}

#[test]
fn external32_narrows_longs_and_their_view() {
    let file = ScratchFile::holding(&[9; 12]);
    let view =
        || View::new(0, LONG, &Datatype::vector(2, 1, 2, LONG).unwrap(), Representation::External32, true).unwrap();
    let written = task(file.open(), view(), Direction::Write, 0, typed(&mut [1i64, -2], LONG)).run_alone();
    assert_eq!(written.unwrap().bytes, 16);
    assert_eq!(file.contents(), [0, 0, 0, 1, 9, 9, 9, 9, 255, 255, 255, 254]);
    let mut back = [7i64; 3];
    assert_eq!(task(file.open(), view(), Direction::Read, 0, typed(&mut back, LONG)).run_alone().unwrap().bytes, 16);
    assert_eq!(back, [1, -2, 7]);
}

#[test]
fn the_end_of_the_file_may_cut_an_element_but_no_item() {
    let record = Datatype::structure(&[2, 2], &[0, 16], &[LONG.clone(), INT.clone()]).unwrap();
    let file = ScratchFile::holding(&(1..=6u32).flat_map(u32::to_be_bytes).collect::<Vec<_>>()[..22]);
    let mut back = [77u32; 12];
    let read = task(file.open(), bytes_in(Representation::External32), Direction::Read, 0, typed(&mut back, &record));
    assert_eq!(read.run_alone().unwrap().bytes, 24 + 8);
    assert_eq!(back, [1, 0, 2, 0, 3, 4, 5, 0, 77, 77, 77, 77]);
}

#[test]
fn a_representation_that_changes_sizes_needs_a_converter() {
    let (file, mut data) = (ScratchFile::holding(&[]), [1u32]);
    let doubled = Representation::User(Arc::new(|named| Ok(2 * named.size())));
    let write = task(file.open(), bytes_in(doubled), Direction::Write, 0, typed(&mut data, INT));
    assert_eq!(write.run_alone().unwrap_err().class(), ErrorClass::Conversion);
    assert!(file.contents().is_empty());
}

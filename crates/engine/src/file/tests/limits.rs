//! Failures, and views and accesses at the edge of what is possible.

use std::os::unix::fs::FileExt;
use std::path::Path;

use rankwire_datatype::Datatype;

use super::support::{BYTE, INT, ScratchFile, task, together, typed};
use crate::file::access::Task;
use crate::file::collective::Together;
use crate::file::descriptor::Descriptor;
use crate::file::view::View;
use crate::file::{Direction, Hints, Mode, Representation};
use crate::sim::Simulation;
use crate::{Error, ErrorClass};

/// One `int` in every `period`, from the byte `displacement` on.
fn cyclic(displacement: u64, period: isize) -> View {
    let filetype = Datatype::resized(0, 4 * period, INT).unwrap();
    View::new(displacement, INT, &filetype, Representation::Native, true).unwrap()
}

#[test]
fn one_aggregators_full_disk_fails_the_write_on_every_rank() {
    let file = &ScratchFile::holding(&[]);
    Simulation::new(4, 1).run(|world| async move {
        let name = if world.rank() == 2 { Path::new("/dev/full") } else { &file.0 };
        let (descriptor, mut data) = (Descriptor::open(name, Mode::WRITE_ONLY, None).unwrap(), [7u32; 500]);
        let task = task(descriptor, cyclic(4 * u64::from(world.rank()), 4), Direction::Write, 0, typed(&mut data, INT));
        let hints = Hints::default().with([("cb_buffer_size", "256")]);
        let error = together(&world, Task { hints, ..task }).await.unwrap_err();
        assert_eq!(error.class(), ErrorClass::NoSpace);
        assert!(error.to_string().contains("\"/dev/full\""), "{error}");
    });
}

#[test]
fn one_ranks_bad_argument_has_its_class_on_every_rank() {
    let file = &ScratchFile::holding(&[]);
    for (own, others) in [(ErrorClass::Buffer, ErrorClass::Buffer), (ErrorClass::User(1000), ErrorClass::Io)] {
        Simulation::new(3, 1).run(|world| async move {
            let (mut data, is_wrong) = ([7u32], world.rank() == 1);
            let task = task(file.open(), View::default(), Direction::Write, 0, typed(&mut data, INT));
            let task = if is_wrong { Err(Error::new(own, "a bad argument")) } else { Ok(task) };
            let error = world.perform(&Together { direction: Direction::Write, task }).await.unwrap_err();
            assert_eq!(error.class(), if is_wrong { own } else { others });
            assert!(error.to_string().ends_with("a bad argument"), "{error}");
        });
    }
}

#[test]
fn merging_skips_empty_stretches_and_sends_few_messages() {
    const FAR: u64 = 1 << 36;
    let file = &ScratchFile::holding(&[]);
    let report = Simulation::new(2, 1).hosts(&[1]).ideal().run(|world| async move {
        let row = Datatype::vector(1000, 1, 2, INT).unwrap();
        let filetype = Datatype::hvector(2, 1, FAR as isize, &row).unwrap();
        let view = View::new(4 * u64::from(world.rank()), INT, &filetype, Representation::Native, true).unwrap();
        let mut data = [world.rank() + 1; 2000];
        let task = task(file.open(), view, Direction::Write, 0, typed(&mut data, INT));
        assert_eq!(together(&world, task).await.unwrap(), 8000);
    });
    assert!(report.traffic.iter().all(|traffic| traffic.messages <= 10), "{report:?}");
    for offset in [0, FAR] {
        let mut values = [0u32; 2000];
        std::fs::File::open(&file.0).unwrap().read_exact_at(bytemuck::cast_slice_mut(&mut values), offset).unwrap();
        assert!(values.chunks(2).all(|pair| pair == [1, 2]));
    }
}

#[test]
fn scattered_memory_larger_than_the_stage_is_moved_whole() {
    const COUNT: usize = 300_000;
    let (file, every_other) = (ScratchFile::holding(&[]), Datatype::resized(0, 8, INT).unwrap());
    let mut data: Vec<u32> = (0..2 * COUNT as u32).collect();
    task(file.open(), View::default(), Direction::Write, 0, typed(&mut data, &every_other)).run_alone().unwrap();
    let mut back = vec![1u32; 2 * COUNT + 200];
    let read = task(file.open(), View::default(), Direction::Read, 0, typed(&mut back, &every_other)).run_alone();
    assert_eq!(read.unwrap().bytes, 4 * COUNT);
    let expected = |index: usize| if index < 2 * COUNT && index.is_multiple_of(2) { index as u32 } else { 1 };
    assert!(back.iter().enumerate().all(|(index, &value)| value == expected(index)));
}

#[test]
fn a_view_of_a_trillion_pieces_is_checked_without_visiting_them() {
    let rows = Datatype::vector(1 << 20, 1, 2, &Datatype::vector(1 << 20, 1, 2, INT).unwrap()).unwrap();
    let view = View::new(0, INT, &rows, Representation::External32, true).unwrap();
    assert_eq!(view.byte_offset(1 << 20).unwrap(), 2 * 4 * ((1 << 21) - 1));
}

#[test]
fn types_that_cannot_tile_a_file_are_refused() {
    let refusal = |filetype: &Datatype, writable| {
        View::new(0, INT, filetype, Representation::Native, writable).err().map(|error| error.class())
    };
    let pair = |lens: [usize; 2], starts: [isize; 2]| Datatype::indexed(&lens, &starts, INT).unwrap();
    assert_eq!(refusal(&pair([1, 1], [-2, 2]), false), Some(ErrorClass::Io));
    assert_eq!(refusal(&pair([1, 1], [3, 0]), false), Some(ErrorClass::Io));
    assert_eq!(refusal(&Datatype::hvector(99, 1, 8, &pair([1, 1], [0, 3])).unwrap(), false), Some(ErrorClass::Io));
    assert_eq!(refusal(&pair([3, 1], [0, 1]), true), Some(ErrorClass::Io));
    assert_eq!(refusal(&pair([3, 1], [0, 1]), false), None);
    assert_eq!(refusal(&Datatype::contiguous(6, BYTE).unwrap(), true), Some(ErrorClass::Type));
    assert_eq!(refusal(&Datatype::contiguous(0, INT).unwrap(), true), None);
}

#[test]
fn offsets_that_no_file_has_are_refused() {
    for (view, offset) in
        [(cyclic(0, 1), 1 << 61), (cyclic(0, 1000), 1 << 55), (cyclic(i64::MAX as u64, 1), 0), (cyclic(8, -1), 5)]
    {
        assert_eq!(view.select(offset, 4).unwrap_err().class(), ErrorClass::Arg);
    }
}

#[test]
fn writers_that_interleave_finely_keep_each_others_bytes() {
    const COUNT: usize = 100_000;
    let file = &ScratchFile::holding(&[]);
    std::thread::scope(|scope| {
        for writer in 0..3 {
            scope.spawn(move || {
                let mut data = vec![writer + 1; COUNT];
                let view = cyclic(4 * u64::from(writer), 4);
                task(file.open(), view, Direction::Write, 0, typed::<u32>(&mut data, INT)).run_alone().unwrap();
            });
        }
    });
    let values = bytemuck::pod_collect_to_vec::<u8, u32>(&file.contents());
    assert_eq!(values.len(), 4 * COUNT - 1);
    assert!(values.chunks(4).all(|record| [1, 2, 3, 0].starts_with(record)));
}

#[test]
fn a_mapped_write_that_would_fault_only_fails() {
    let file = ScratchFile::holding(&[0; 16]);
    assert!(!file.open().write_mapped(&[0..4, 1 << 20..(1 << 20) + 4], &[1; 8]));
}

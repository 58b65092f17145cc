//! Random accesses, alone and together.

use std::cell::RefCell;

use bytemuck::{cast_slice, pod_collect_to_vec};
use fastrand::Rng;
use rankwire_datatype::Datatype;

use super::model::Model;
use super::support::{INT, ScratchFile, task, together, typed};
use crate::file::access::Task;
use crate::file::{Direction, Hints, Representation};
use crate::sim::Simulation;

const UNTOUCHED: u32 = 0xdead_beef;

/// One rank's access, and its memory.
struct Case {
    model: Model,
    offset: usize,
    count: usize,
    /// Memory holds a number in every `stride` places.
    stride: usize,
    is_external: bool,
    memory: Vec<u32>,
}

/// Depends only on the place, so that writers that overlap agree.
fn written_to(place: usize) -> u32 {
    (place as u32).wrapping_mul(0x9e37_79b9) | 1
}

fn old_contents(random: &mut Rng) -> Vec<u32> {
    let len = [0, 50, 3000, 30_000][random.usize(..4)];
    (0..random.usize(..=len)).map(|_| random.u32(..) & !1).collect()
}

impl Case {
    fn random(random: &mut Rng, direction: Direction) -> Self {
        let model = loop {
            let overlap = direction == Direction::Read && random.u32(..12) == 0;
            let model = Model::random(random, overlap);
            if model.view(Representation::Native).is_some() {
                break model;
            }
        };
        let (count, stride) = (if random.u32(..8) == 0 { 0 } else { random.usize(..400) }, random.usize(1..3));
        let memory = vec![UNTOUCHED; count * stride];
        let mut case = Self { model, offset: random.usize(..30), count, stride, is_external: random.bool(), memory };
        if direction == Direction::Write {
            for index in 0..count {
                case.memory[index * stride] = case.convert(written_to(case.model.place(case.offset + index)));
            }
        }
        case
    }

    fn convert(&self, value: u32) -> u32 {
        if self.is_external { value.swap_bytes() } else { value }
    }

    fn places(&self) -> impl Iterator<Item = usize> {
        (self.offset..self.offset + self.count).map(|index| self.model.place(index))
    }

    fn task(&mut self, file: &ScratchFile, direction: Direction, hints: &[(&str, &str)]) -> Task {
        let view = self.model.view(if self.is_external { Representation::External32 } else { Representation::Native });
        let data = typed(&mut self.memory, &Datatype::resized(0, 4 * self.stride as isize, INT).unwrap());
        let hints = Hints::default().with(hints.iter().copied());
        Task { hints, ..task(file.open(), view.unwrap(), direction, self.offset as u64, data) }
    }

    /// Checks the count and the memory of a read, or adds a write to the expected `contents`.
    fn settle(&self, direction: Direction, bytes: usize, contents: &mut Vec<u32>, seed: u64) {
        if direction == Direction::Write {
            for place in self.places() {
                contents.resize(contents.len().max(place + 1), 0);
                contents[place] = written_to(place);
            }
            return assert_eq!(bytes, 4 * self.count, "seed {seed}");
        }
        let values: Vec<_> = self.places().map_while(|place| contents.get(place)).collect();
        let mut expected = vec![UNTOUCHED; self.memory.len()];
        for (index, &&value) in values.iter().enumerate() {
            expected[index * self.stride] = self.convert(value);
        }
        assert_eq!(bytes, 4 * values.len(), "seed {seed}");
        assert!(self.memory == expected, "seed {seed}");
    }
}

#[test]
fn independent_accesses_match_the_model() {
    for seed in 0..600 {
        let random = &mut Rng::with_seed(seed);
        let direction = if seed % 3 == 0 { Direction::Write } else { Direction::Read };
        let (mut contents, mut case) = (old_contents(random), Case::random(random, direction));
        let file = ScratchFile::holding(cast_slice(&contents));
        let hints = [
            ("ind_rd_buffer_size", ["3", "50", "1000", "100000"][random.usize(..4)]),
            ("romio_ds_read", ["automatic", "enable", "disable"][random.usize(..3)]),
        ];
        let task = Task { atomic: random.bool(), ..case.task(&file, direction, &hints) };
        case.settle(direction, task.run_alone().unwrap().bytes, &mut contents, seed);
        assert!(pod_collect_to_vec::<u8, u32>(&file.contents()) == contents, "seed {seed}");
    }
}

#[test]
fn collective_accesses_match_the_model() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let direction = if seed % 2 == 0 { Direction::Write } else { Direction::Read };
        let (ranks, contents) = (random.u32(1..8), old_contents(random));
        let file = ScratchFile::holding(cast_slice(&contents));
        let merging = ["automatic", "enable", "enable", "disable"][random.usize(..4)];
        let hints = [
            ("cb_buffer_size", ["61", "256", "1001", "100000"][random.usize(..4)]),
            ("cb_nodes", ["0", "1", "2", "100"][random.usize(..4)]),
            ("romio_cb_read", merging),
            ("romio_cb_write", merging),
        ];
        let (file, contents) = (&file, &RefCell::new(contents));
        let hosts = [&[8][..], &[1], &[2, 3]][random.usize(..3)];
        Simulation::new(ranks, seed).hosts(hosts).run(|world| async move {
            let mut case = Case::random(&mut Rng::with_seed(seed << 8 | u64::from(world.rank())), direction);
            let bytes = together(&world, case.task(file, direction, &hints)).await.unwrap();
            case.settle(direction, bytes, &mut contents.borrow_mut(), seed);
        });
        assert!(pod_collect_to_vec::<u8, u32>(&file.contents()) == *contents.borrow(), "seed {seed}");
    }
}

#[test]
fn offsets_and_the_end_of_the_file_match_the_model() {
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let model = Model::random(random, false);
        let view = model.view(Representation::Native).unwrap();
        let (index, size) = (random.usize(..1000), random.usize(..5000));
        assert_eq!(view.byte_offset(index as u64).unwrap(), 4 * model.place(index) as u64, "seed {seed}");
        let end = (0..).find(|&index| 4 * model.place(index) >= size).unwrap();
        assert_eq!(view.end_of_file(size as u64), end as u64, "seed {seed}");
    }
}

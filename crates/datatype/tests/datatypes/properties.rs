//! Random datatypes against their written-out type maps. `PROPTEST_CASES` runs more of them.

use std::collections::HashSet;
use std::ops::Range;

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankwire_datatype::{Datatype, Layout, Piece};

use crate::memory::Memory;
use crate::model::{self, TypeMap};

struct Case {
    datatype: Datatype,
    map: TypeMap,
    count: usize,
    /// The displacement of each packed byte.
    bytes: Vec<isize>,
    rng: Rng,
}

impl Case {
    fn new(depth: u32, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (datatype, map) = model::random(&mut rng, depth);
        let count = rng.choice([0, 1, 1, 2, 3, 7, 75]).unwrap().min(1 + 8000 / (1 + datatype.size()));
        Self { bytes: map.bytes(count), datatype, map, count, rng }
    }

    /// Everything, and then some ranges that start and end anywhere.
    fn ranges(&mut self) -> Vec<Range<usize>> {
        let len = self.bytes.len();
        let any = |_| {
            let start = self.rng.usize(..=len);
            start..self.rng.usize(start..=len)
        };
        std::iter::once(0..len).chain((0..4).map(any)).collect()
    }

    fn overlaps(&self) -> bool {
        self.bytes.iter().collect::<HashSet<_>>().len() < self.bytes.len()
    }

    fn memory(&mut self) -> Memory {
        Memory::new(self.count, &self.datatype, self.rng.u64(..))
    }
}

fn merged(bytes: &[isize]) -> Vec<Piece> {
    bytes.chunk_by(|a, b| a + 1 == *b).map(|run| Piece { displacement: run[0], len: run.len() }).collect()
}

fn span(bytes: &[isize]) -> Range<isize> {
    bytes.iter().min().map_or(0, |&at| at)..bytes.iter().max().map_or(0, |at| at + 1)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn sizes_and_bounds(depth in 0..5u32, seed: u64) {
        let Case { datatype, map, count, bytes, .. } = Case::new(depth, seed);
        let one = map.bytes(1);
        assert_eq!(datatype.size(), one.len());
        assert_eq!((datatype.lower_bound(), datatype.extent()), (map.lower_bound(), map.extent()));
        assert_eq!(datatype.true_lower_bound()..datatype.true_lower_bound() + datatype.true_extent(), span(&one));
        assert_eq!(datatype.layout().span(count), Some(span(&bytes)));
    }

    #[test]
    fn basic_elements(depth in 0..5u32, seed: u64) {
        let Case { datatype, map, .. } = Case::new(depth, seed);
        let expected: Vec<_> = map.entries.iter().chain(&map.entries).map(|&(_, entry)| entry).collect();
        let mut actual = Vec::new();
        datatype.for_each_basic_run(2, |entry, count| actual.extend(std::iter::repeat_n(entry, count)));
        assert_eq!(actual, expected);

        let mut bytes = 0;
        for (before, entry) in expected.iter().enumerate() {
            assert_eq!((datatype.elements_in(bytes), datatype.bytes_in(before)), (Some(before), Some(bytes)));
            assert_eq!(datatype.elements_in(bytes + 1), (entry.size() == 1).then_some(before + 1));
            bytes += entry.size();
        }
        if let Some(only) = datatype.made_of().filter(|only| only.pair().is_none()) {
            assert!(expected.iter().all(|&entry| entry == only));
        }
    }

    #[test]
    fn packing_any_range(depth in 0..5u32, seed: u64) {
        let mut case = Case::new(depth, seed);
        let mut memory = case.memory();
        for range in case.ranges() {
            let mut expected: Vec<_> = case.bytes[range.clone()].iter().map(|&at| *memory.at(at)).collect();
            expected.extend([0xA5; 32]);
            let mut packed = vec![0xA5; expected.len()];
            memory.view(case.count, &case.datatype, |data| data.buffer().pack(range.start, &mut packed[..range.len()]));
            assert_eq!(packed, expected, "{range:?}");
        }
    }

    #[test]
    fn unpacking_any_range(depth in 0..5u32, seed: u64) {
        let mut case = Case::new(depth, seed);
        // Bytes that share a place get the same value, so the order of the stores does not matter.
        let mut values = case.memory();
        for range in case.ranges() {
            let mut memory = case.memory();
            let mut expected = memory.clone();
            let packed: Vec<_> = case.bytes[range.clone()].iter().map(|&at| *values.at(at)).collect();
            case.bytes[range.clone()].iter().for_each(|&at| *expected.at(at) = *values.at(at));
            memory.view(case.count, &case.datatype, |data| data.buffer().unpack(range.start, &packed));
            assert!(memory == expected, "{range:?}");
        }
    }

    #[test]
    fn copying_between_layouts(depth in 0..4u32, seeds: [u64; 2]) {
        let mut cases = seeds.map(|seed| Case::new(depth, seed));
        cases.sort_by_key(|case| case.bytes.len());
        let [mut short, mut long] = cases;
        let (mut source, mut target) = (short.memory(), long.memory());
        let mut expected = target.clone();
        short.bytes.iter().zip(&long.bytes).for_each(|(&from, &to)| *expected.at(to) = *source.at(from));
        source.view(short.count, &short.datatype, |from| {
            target.view(long.count, &long.datatype, |to| to.buffer().copy_from(&from.buffer()));
        });
        assert!(target == expected || long.overlaps());
    }

    #[test]
    fn pieces_of_any_range_before_and_after_serialising(depth in 0..5u32, seed: u64) {
        let mut case = Case::new(depth, seed);
        let received = Layout::from_bytes(&case.datatype.layout().to_bytes()).unwrap();
        for range in case.ranges() {
            let expected = merged(&case.bytes[range.clone()]);
            for layout in [case.datatype.layout(), &received] {
                assert_eq!(layout.pieces(range.start, range.len()).collect::<Vec<_>>(), expected, "{range:?}");
            }
        }
    }

    #[test]
    fn a_damaged_layout_is_refused_or_stays_within_its_span(depth in 0..5u32, seed: u64) {
        let Case { datatype, mut rng, .. } = Case::new(depth, seed);
        let mut bytes = datatype.layout().to_bytes();
        assert!(Layout::from_bytes(&bytes[..rng.usize(..bytes.len())]).is_err());
        for _ in 0..4 {
            let place = rng.usize(..bytes.len());
            bytes[place] ^= 1 << rng.u8(..8);
            let Ok(layout) = Layout::from_bytes(&bytes) else { continue };
            let span = layout.span(1).unwrap();
            for Piece { displacement, len } in layout.pieces(0, layout.size().min(10_000)) {
                assert!(span.start <= displacement && displacement + len as isize <= span.end);
            }
        }
    }
}

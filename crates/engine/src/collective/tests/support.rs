//! Test data, and a way to run an operation in each of its forms.
//!
//! # Safety argument
//!
//! Tests keep their [`Words`] alive, and leave them alone, until the operation that has a view of them is complete.
#![expect(unsafe_code)]

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use rankwire_bootstrap::settings::Settings;
use rankwire_datatype::{Buffer, Datatype, Named, Op, Typed};

use crate::collective::{Blocks, Collective, Reduction, UserOp};
use crate::{Comm, Request, RequestState, Result};

/// What lies in memory that no operation should write.
pub const UNTOUCHED: u64 = 0xdead_dead_dead_dead;

pub fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 31).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    value ^ value >> 29
}

/// `count` words that only rank `from` sends, and only to rank `to`.
pub fn pattern(from: u32, to: u32, count: usize) -> Vec<u64> {
    (0..count as u64).map(|index| mix(u64::from(from) << 44 | u64::from(to) << 24 | index)).collect()
}

pub fn forcing(choices: &[(&str, &str)]) -> Settings {
    let collectives = choices.iter().map(|&(operation, algorithm)| (operation.into(), algorithm.into())).collect();
    Settings { collectives, ..Settings::default() }
}

/// Words of eight bytes, either side by side or with a gap before each.
pub struct Words {
    memory: Vec<u64>,
    stride: usize,
    datatype: Datatype,
}

impl Words {
    pub fn new(values: &[u64], named: Named, gaps: bool) -> Self {
        let word = Datatype::named(named);
        if !gaps {
            return Self { memory: values.to_vec(), stride: 1, datatype: word.clone() };
        }
        let datatype = Datatype::resized(0, 16, &Datatype::hindexed(&[1], &[8], word).unwrap()).unwrap();
        Self { memory: values.iter().flat_map(|&value| [UNTOUCHED, value]).collect(), stride: 2, datatype }
    }

    pub fn values(&self) -> Vec<u64> {
        let value = |element: &[u64]| {
            assert!(element[..self.stride - 1].iter().all(|&gap| gap == UNTOUCHED), "a gap was written");
            element[self.stride - 1]
        };
        self.memory.chunks(self.stride).map(value).collect()
    }

    pub fn part(&mut self, start: usize, count: usize) -> Typed {
        let memory = &mut self.memory[start * self.stride..(start + count) * self.stride];
        // SAFETY: the range holds `count` elements.
        unsafe { Typed::new(memory.as_mut_ptr().cast(), count, &self.datatype) }.unwrap()
    }

    pub fn typed(&mut self) -> Typed {
        self.part(0, self.memory.len() / self.stride)
    }

    pub fn buffer(&mut self) -> Buffer {
        self.typed().buffer()
    }

    /// Blocks of these counts, end to end: repeating ones unless they may be `varied`.
    pub fn blocks(&mut self, counts: &[usize], varied: bool) -> Blocks {
        if !varied {
            assert_eq!(counts.len() * counts[0] * self.stride, self.memory.len());
            // SAFETY: the memory holds a block for each count.
            return unsafe { Blocks::repeating(self.typed().part(0, counts[0])) };
        }
        let bounds = crate::collective::bounds(counts.iter().copied());
        Blocks::listed(bounds.windows(2).map(|ends| self.part(ends[0], ends[1] - ends[0]).buffer()).collect())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Blocking,
    Nonblocking,
    Persistent,
}

impl Form {
    pub const ALL: [Self; 3] = [Self::Blocking, Self::Nonblocking, Self::Persistent];
}

/// One way to call an operation. All ranks have the same.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub form: Form,
    pub count: usize,
    pub in_place: bool,
    /// Whether odd ranks have gaps in their data.
    pub gaps: bool,
    pub root: u32,
}

impl Case {
    pub fn random(random: &mut fastrand::Rng, count: usize, ranks: u32) -> Self {
        let form = Form::ALL[random.usize(..3)];
        Self { form, count, in_place: random.bool(), gaps: random.bool(), root: random.u32(..ranks) }
    }

    pub fn plain(count: usize) -> Self {
        Self { form: Form::Blocking, count, in_place: false, gaps: false, root: 0 }
    }

    pub fn words(&self, comm: &Comm, values: &[u64]) -> Words {
        Words::new(values, Named::Uint64, self.gaps && comm.rank() % 2 == 1)
    }

    pub fn blank(&self, comm: &Comm, count: usize) -> Words {
        self.words(comm, &vec![UNTOUCHED; count])
    }

    /// The count for one rank's block, which may be empty in a varied form.
    pub fn count_of(&self, rank: u32, varied: bool) -> usize {
        if varied { self.count * (rank as usize % 3) } else { self.count }
    }

    pub async fn run(&self, comm: &Arc<Comm>, operation: impl Collective) {
        let result = match self.form {
            Form::Blocking => comm.perform(&operation).await,
            Form::Nonblocking => completion(comm, comm.begin(operation).unwrap()).await,
            Form::Persistent => {
                let request = comm.prepare(operation).unwrap();
                comm.engine().start_request(request).unwrap();
                completion(comm, request).await.and_then(|()| comm.engine().free(request))
            }
        };
        result.unwrap_or_else(|error| panic!("rank {} of {}, {self:?}: {error}", comm.rank(), comm.size()));
    }

    #[track_caller]
    pub fn expect(&self, comm: &Comm, call: &str, found: &Words, expected: &[u64]) {
        assert!(found.values() == expected, "wrong {call} on rank {} of {}: {self:?}", comm.rank(), comm.size());
    }
}

pub async fn completion(comm: &Comm, request: Request) -> Result<()> {
    let is_pending = || matches!(comm.engine().state(request), Ok(RequestState::Pending));
    poll_fn(|_| if is_pending() { Poll::Pending } else { Poll::Ready(()) }).await;
    comm.engine().wait(request)?.error.map_or(Ok(()), Err)
}

/// The operations that reductions are tested with.
#[derive(Clone, Copy, Debug)]
pub enum Arithmetic {
    /// Exact, so hosts may regroup it.
    IntegerSum,
    /// Rounds differently in each grouping.
    FloatSum,
    /// The program's own, neither commutative nor associative: the result spells out the tree.
    Hash,
}

impl Arithmetic {
    pub const ALL: [Self; 3] = [Self::IntegerSum, Self::FloatSum, Self::Hash];

    pub fn words(self, case: &Case, values: &[u64]) -> Words {
        Words::new(values, if let Self::FloatSum = self { Named::Double } else { Named::Uint64 }, case.gaps)
    }

    pub fn reduction(self, case: &Case) -> Reduction {
        match self {
            Self::Hash => Reduction::User(Arc::new(HashOp { stride: 1 + usize::from(case.gaps) })),
            _ => Reduction::Builtin(Op::Sum),
        }
    }

    /// Long vectors repeat, so that the expected result is cheap to work out.
    const PERIOD: usize = 7;

    pub fn input(self, rank: u32, count: usize) -> Vec<u64> {
        (0..Self::PERIOD)
            .map(|index| self.leaf(rank, index))
            .collect::<Vec<_>>()
            .into_iter()
            .cycle()
            .take(count)
            .collect()
    }

    /// The one tree over the inputs of `ranks`, level by level.
    pub fn expected(self, ranks: impl Iterator<Item = u32> + Clone, count: usize) -> Vec<u64> {
        let tree = |index| {
            let mut level: Vec<u64> = ranks.clone().map(|rank| self.leaf(rank, index)).collect();
            while level.len() > 1 {
                level =
                    level.chunks(2).map(|pair| pair.iter().copied().reduce(|a, b| self.apply(a, b)).unwrap()).collect();
            }
            level[0]
        };
        (0..Self::PERIOD.min(count)).map(tree).collect::<Vec<_>>().into_iter().cycle().take(count).collect()
    }

    fn leaf(self, rank: u32, index: usize) -> u64 {
        let word = mix(u64::from(rank) << 8 | index as u64);
        if let Self::FloatSum = self { (word as i64 as f64 / f64::from(3 << (word % 16))).to_bits() } else { word }
    }

    fn apply(self, left: u64, right: u64) -> u64 {
        match self {
            Self::IntegerSum => left.wrapping_add(right),
            Self::FloatSum => (f64::from_bits(left) + f64::from_bits(right)).to_bits(),
            Self::Hash => mix(mix(left) ^ right),
        }
    }
}

struct HashOp {
    stride: usize,
}

impl UserOp for HashOp {
    fn commutes(&self) -> bool {
        false
    }

    unsafe fn apply(&self, input: *const u8, inout: *mut u8, count: usize) {
        for word in (1..=count).map(|element| element * self.stride - 1) {
            // SAFETY: that is where the datatype of `Words` has an element. Debug builds check its alignment.
            let (left, right) =
                unsafe { (*input.cast::<u64>().wrapping_add(word), &mut *inout.cast::<u64>().wrapping_add(word)) };
            *right = Arithmetic::Hash.apply(left, *right);
        }
    }
}

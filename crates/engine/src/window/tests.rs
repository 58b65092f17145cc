//! Windows on the simulated network, where ranks 0 and 1 share a host and the others use cards or messages.
#![expect(unsafe_code)]

use std::future::poll_fn;
use std::sync::mpsc;
use std::task::Poll;
use std::time::Duration;

use bytemuck::Pod;
use fastrand::Rng;
use rankwire_bootstrap::Settings;
use rankwire_datatype::{Buffer, Datatype, Named, Op};

use super::card::THREAD;
use super::{Flavor, LockMode, Place, Plan, Update, Window};
use crate::collective::Barrier;
use crate::sim::Simulation;
use crate::{Comm, ErrorClass, ThreadLevel};

const RANKS: u32 = 4;
const FLAVORS: [Flavor; 3] = [Flavor::Allocated, Flavor::Created, Flavor::Dynamic];

fn view<T: Pod>(values: &mut [T]) -> Buffer {
    // SAFETY: every test keeps its values until their operations are complete.
    unsafe { Buffer::from_raw(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// Every `stride`th element.
fn sparse(element: Named, stride: usize) -> Datatype {
    Datatype::resized(0, (stride * element.size()) as isize, Datatype::named(element)).unwrap()
}

/// Lets the other ranks' programs run, and goes on as if in another thread.
async fn pause() {
    THREAD.set(THREAD.get() + 1);
    let mut first = true;
    poll_fn(|_| if std::mem::take(&mut first) { Poll::Pending } else { Poll::Ready(()) }).await;
}

/// A zeroed window whose members have all locked it.
struct Fixture {
    window: Window,
    /// The displacement of each rank's first byte.
    starts: Vec<isize>,
    _memory: Vec<u8>,
}

impl Fixture {
    async fn new(world: &Comm, flavor: Flavor, size: usize, granularity: usize) -> Self {
        let mut memory = vec![0; size];
        let plan = match flavor {
            Flavor::Created => Plan::Create(view(&mut memory)),
            Flavor::Dynamic => Plan::Dynamic,
            _ => Plan::Allocate { size, alignment: 8 },
        };
        let window = Window::create(world, plan, 1, granularity).await.unwrap();
        let mut start = 0;
        if flavor == Flavor::Dynamic {
            // Two buffers that touch, so that accesses cross from one into the other.
            memory.chunks_mut(size.div_ceil(2)).for_each(|half| window.attach(&view(half)).unwrap());
            start = memory.as_ptr() as isize;
        }
        window.lock_all(false).unwrap();
        let mut zeroes = vec![0u8; size];
        window.put(&view(&mut zeroes), Place::contiguous(world.rank(), start, size)).unwrap();
        window.flush(world.rank()).unwrap();
        Self { starts: super::create::gather(world, start).await.unwrap(), window, _memory: memory }
    }

    fn place<'a>(&self, rank: u32, offset: usize, count: usize, datatype: &'a Datatype) -> Place<'a> {
        Place::typed(rank, self.starts[rank as usize] + offset as isize, count, datatype).unwrap()
    }

    async fn close(self) {
        self.window.unlock_all().unwrap();
        self.window.settle().await.unwrap();
    }
}

/// Runs a program for each flavor on each kind of card, and then with threads and with all integer words the cards'.
/// A blocking call that is stuck would spin, hence the time limit.
fn simulate(size: usize, program: impl AsyncFn(&Fixture, Rng) + Send + 'static) {
    let (done, finished) = mpsc::channel();
    std::thread::spawn(move || {
        for seed in (0..12).chain([12, 15, 16, 19]) {
            let (flavor, granularity) = (FLAVORS[seed as usize % 3], if seed < 12 { 0 } else { 8 });
            let settings = Settings { eager_limit: 12_000, ..Settings::default() };
            Simulation::new(RANKS, seed).hosts(&[2, 1, 1]).settings(settings).run(async |world| {
                if granularity != 0 {
                    world.engine().resume(ThreadLevel::Multiple).unwrap();
                }
                let fixture = Fixture::new(&world, flavor, size, granularity).await;
                assert_eq!(fixture.window.card.is_some(), seed % 4 != 1 && flavor != Flavor::Dynamic);
                program(&fixture, Rng::with_seed(seed << 8 | u64::from(world.rank()))).await;
                fixture.close().await;
            });
        }
        done.send(()).unwrap();
    });
    finished.recv_timeout(Duration::from_secs(300)).expect("the simulation ends well");
}

#[test]
fn puts_and_gets_of_any_length_and_layout_agree_with_a_model() {
    const ZONE: usize = 50_000;
    simulate(ZONE * RANKS as usize, async |fixture, mut random| {
        let (window, zone) = (&fixture.window, fixture.window.comm().rank() as usize * ZONE);
        let mut models = vec![vec![0u8; ZONE]; RANKS as usize];
        for _ in 0..20 {
            let (rank, stride) = (random.u32(..RANKS), random.usize(1..4));
            let len = [8, random.usize(..100), random.usize(8100..8200), random.usize(..16_000)][random.usize(..4)];
            let (start, datatype) = (random.usize(..ZONE - stride * len), sparse(Named::Byte, stride));
            let place = fixture.place(rank, zone + start, len, &datatype);
            let model = models[rank as usize][start..].iter_mut().step_by(stride);
            // The simulated card cannot write from an odd address.
            let mut room: Vec<u8> = (0..=len).map(|_| random.u8(..)).collect();
            let data = &mut room[random.usize(..2)..][..len];
            if random.bool() {
                model.zip(&*data).for_each(|(byte, &new)| *byte = new);
                window.put(&view(data), place).unwrap();
                pause().await;
                window.flush_local(rank).unwrap();
                data.fill(0);
                window.flush(rank).unwrap();
            } else {
                window.get(&view(data), place).unwrap();
                let completion = window.comm().engine().completion(window.request(rank).unwrap()).await;
                assert!(completion.unwrap().error.is_none());
                assert!(model.zip(&*data).all(|(byte, got)| byte == got));
            }
            pause().await;
        }
        let (mut copies, bytes) = (vec![vec![1u8; ZONE]; RANKS as usize], Datatype::named(Named::Byte));
        for (rank, copy) in (0..).zip(&mut copies) {
            window.get(&view(copy), fixture.place(rank, zone, ZONE, bytes)).unwrap();
        }
        window.flush_all().unwrap();
        assert!(copies == models);
    });
}

#[test]
fn accumulates_keep_their_order_and_lose_nothing() {
    const COUNT: usize = 2500;
    const ROUNDS: u64 = 3;
    // Shared counters at the even words, and each rank's own at the odd ones.
    simulate(2 * COUNT * 8, async |fixture, _| {
        let (window, me) = (&fixture.window, fixture.window.comm().rank() as usize);
        let (word, even) = (Datatype::named(Named::Uint64), sparse(Named::Uint64, 2));
        let update = |op| Update::new(op, word).unwrap();
        let (mut ones, mut before) = (vec![1u64; COUNT], vec![0u64; COUNT]);
        for round in 0..ROUNDS {
            let (all, own) = (fixture.place(0, 0, COUNT, &even), fixture.place(0, 8 + 16 * me, 1, word));
            window.accumulate(&view(&mut ones), Some(&view(&mut before)), all, update(Op::Sum)).unwrap();
            window.accumulate(&view(&mut ones), None, all, update(Op::Sum)).unwrap();

            let [mut five, mut three, mut fifteen, mut swapped, mut last] = [[5u64], [3], [15], [0], [0]];
            window.accumulate(&view(&mut five), None, own, update(Op::Replace)).unwrap();
            window.accumulate(&view(&mut three), None, own, update(Op::Prod)).unwrap();
            let buffers = [&view(&mut three), &view(&mut fifteen), &view(&mut swapped)];
            window.compare_and_swap(buffers, 0, fixture.starts[0] + 8 + 16 * me as isize, Named::Uint64).unwrap();
            window.accumulate(&Buffer::empty(), Some(&view(&mut last)), own, update(Op::NoOp)).unwrap();
            pause().await;
            window.flush(0).unwrap();
            assert_eq!((swapped, last), ([15], [3]));
            assert!(before.iter().all(|&count| count >= 2 * round));
        }
        window.comm().perform(&Barrier).await.unwrap();
        window.get(&view(&mut before), fixture.place(0, 0, COUNT, &even)).unwrap();
        window.flush(0).unwrap();
        assert!(before.iter().all(|&count| count == 2 * ROUNDS * u64::from(RANKS)));
    });
}

#[test]
fn an_access_past_the_end_is_refused_and_later_ones_work() {
    const SIZE: usize = 20_000;
    simulate(SIZE, async |fixture, _| {
        let (window, bytes) = (&fixture.window, Datatype::named(Named::Byte));
        let rank = (window.comm().rank() + 1) % RANKS;
        for len in [1, SIZE] {
            let (mut data, past) = (vec![7u8; len], fixture.place(rank, SIZE + 1 - len, len, bytes));
            for access in [Window::put, Window::get] {
                let outcome = access(window, &view(&mut data), past).and_then(|()| window.flush(rank));
                assert_eq!(outcome.unwrap_err().class(), ErrorClass::RmaRange);
            }
            data.fill(7);
            window.get(&view(&mut data), fixture.place(rank, SIZE - len, len, bytes)).unwrap();
            window.flush(rank).unwrap();
            assert!(data.iter().all(|&byte| byte == 0));
        }
    });
}

#[test]
fn long_pieces_and_scattered_origins_arrive_in_place() {
    const PIECE: usize = 1500;
    const PIECES: usize = 100;
    const ZONE: usize = 2 * PIECE * PIECES;
    simulate(ZONE, async |fixture, mut random| {
        let (window, rank) = (&fixture.window, (fixture.window.comm().rank() + 1) % RANKS);
        let byte = Datatype::named(Named::Byte);
        let piece = Datatype::contiguous(PIECE, byte).unwrap();
        let (pieces, every_other) = (Datatype::resized(0, 2 * PIECE as isize, &piece).unwrap(), sparse(Named::Byte, 2));
        let mut data: Vec<u8> = (0..ZONE).map(|_| random.u8(..)).collect();
        let (mut whole, mut back) = (vec![1u8; ZONE], vec![1u8; ZONE]);
        // SAFETY: as for `view`.
        let scattered =
            |bytes: &mut [u8]| unsafe { Buffer::typed(bytes.as_mut_ptr(), ZONE / 2, &every_other) }.unwrap();

        window.put(&scattered(&mut data), fixture.place(rank, 0, PIECES, &pieces)).unwrap();
        pause().await;
        window.flush_all().unwrap();
        window.get(&view(&mut whole), fixture.place(rank, 0, ZONE, byte)).unwrap();
        window.get(&scattered(&mut back), fixture.place(rank, 0, PIECES, &pieces)).unwrap();
        pause().await;
        window.flush_local_all().unwrap();
        assert!(whole.chunks(PIECE).step_by(2).flatten().eq(data.iter().step_by(2)));
        assert!(whole.chunks(PIECE).skip(1).step_by(2).flatten().all(|&byte| byte == 0));
        assert!(back.chunks(2).zip(data.chunks(2)).all(|(got, sent)| got == [sent[0], 1]));
    });
}

#[test]
fn a_small_window_counts_every_origin_whatever_the_element_and_its_alignment() {
    const ROUNDS: u64 = 20;
    simulate(64, async |fixture, _| {
        let (window, me) = (&fixture.window, fixture.window.comm().rank());
        let [wide, narrow, short] = [Named::Uint64, Named::Uint32, Named::Uint16].map(Datatype::named);
        let apply = |op, operand: &Buffer, offset, count, datatype: &Datatype| {
            let (place, update) = (fixture.place(0, offset, count, datatype), Update::new(op, datatype).unwrap());
            window.accumulate(operand, None, place, update).unwrap();
        };
        let mut ones = ([1u64], [1u32; 2], [1u16], [1u32 << me]);
        for round in 1..=ROUNDS {
            if window
                .accumulate_short((&view(&mut ones.0), None), (0, fixture.starts[0]), (Op::Sum, Named::Uint64))
                .is_none()
            {
                apply(Op::Sum, &view(&mut ones.0), 0, 1, wide);
            }
            apply(Op::Sum, &view(&mut ones.1), 8, 2, narrow);
            apply(Op::Sum, &view(&mut ones.2), 16, 1, short);
            apply(Op::Sum, &view(&mut ones.0), 19, 1, wide);
            apply(Op::Bor, &view(&mut ones.3), 28, 1, narrow);
            let mut highest = [round + u64::from(me)];
            apply(Op::Max, &view(&mut highest), 32, 1, wide);
            // One word, changed as two kinds of element.
            let (mut word, mut halves, own) = ([u32::MAX], [round as u16; 2], 40 + 4 * me as usize);
            apply(Op::Replace, &view(&mut word), own, 1, narrow);
            apply(Op::Replace, &view(&mut halves), own, 2, short);
            apply(Op::Sum, &view(&mut ones.1[..1]), own, 1, narrow);
            pause().await;
            window.flush_local(0).unwrap();
        }
        window.flush(0).unwrap();
        window.comm().perform(&Barrier).await.unwrap();
        let mut bytes = [0u8; 56];
        window.get(&view(&mut bytes), fixture.place(0, 0, 7, wide)).unwrap();
        window.flush(0).unwrap();
        let at = |offset: usize, len| bytes[offset..][..len].iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
        assert_eq!([at(0, 8), at(8, 4), at(12, 4), at(16, 2), at(19, 8)], [ROUNDS * u64::from(RANKS); 5]);
        assert_eq!([at(28, 4), at(32, 8)], [(1 << RANKS) - 1, ROUNDS + u64::from(RANKS) - 1]);
        assert_eq!([40, 44, 48, 52].map(|offset| at(offset, 4)), [ROUNDS * 0x10001 + 1; 4]);
    });
}

#[test]
fn a_card_locks_puts_counts_and_unlocks_with_no_message() {
    let messages = |rounds| {
        let report = Simulation::new(2, 0).hosts(&[1]).ideal().run(async |world| {
            let window = Window::create(&world, Plan::Allocate { size: 16, alignment: 8 }, 8, 0).await.unwrap();
            let (other, word) = (1 - world.rank(), Datatype::named(Named::Uint64));
            for round in 0..rounds {
                let (mut value, mut old) = ([round + 1], [0u64]);
                window.lock(other, LockMode::Exclusive, false).unwrap();
                window.put(&view(&mut value), Place::contiguous(other, 0, 8)).unwrap();
                let (place, replace) = (Place::contiguous(other, 1, 8), Update::new(Op::Replace, word).unwrap());
                window.accumulate(&view(&mut value), Some(&view(&mut old)), place, replace).unwrap();
                window.unlock(other).unwrap();
                assert!(round == 0 || old == [round]);
            }
            window.settle().await.unwrap();
        });
        report.traffic.iter().map(|traffic| traffic.messages).sum::<u64>()
    };
    assert_eq!(messages(10), messages(0));
}

#[test]
fn accumulates_that_threads_take_turns_at_keep_their_order() {
    simulate(8 * RANKS as usize, async |fixture, mut random| {
        let (window, word) = (&fixture.window, Datatype::named(Named::Uint64));
        let place = fixture.place(RANKS - 1, 8 * window.comm().rank() as usize, 1, word);
        let (mut operands, mut model, mut last) = ([[0u64]; 60], 0u64, [0u64]);
        for operand in &mut operands {
            *operand = [random.u64(..)];
            let op;
            (op, model) = match random.u8(..8) {
                0 => (Op::Replace, operand[0]),
                1..4 => (Op::Bxor, model ^ operand[0]),
                _ => (Op::Sum, model.wrapping_add(operand[0])),
            };
            THREAD.set(random.usize(..8));
            window.accumulate(&view(operand), None, place, Update::new(op, word).unwrap()).unwrap();
            if random.u8(..4) == 0 {
                THREAD.set(random.usize(..8));
                let fetch = Update::new(Op::NoOp, word).unwrap();
                window.accumulate(&Buffer::empty(), Some(&view(&mut last)), place, fetch).unwrap();
                window.flush_local(RANKS - 1).unwrap();
                assert_eq!(last, [model]);
            }
        }
        window.flush(RANKS - 1).unwrap();
    });
}

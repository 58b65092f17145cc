//! Windows on the simulated network, where ranks 0 and 1 share a host and the others use messages.
#![expect(unsafe_code)]

use std::future::poll_fn;
use std::sync::mpsc;
use std::task::Poll;
use std::time::Duration;

use bytemuck::Pod;
use fastrand::Rng;
use rankwire_bootstrap::Settings;
use rankwire_datatype::{Buffer, Datatype, Named, Op};

use super::{Flavor, Place, Plan, Update, Window};
use crate::collective::Barrier;
use crate::sim::Simulation;
use crate::{Comm, ErrorClass};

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

/// Lets the other ranks' programs run.
async fn pause() {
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
    async fn new(world: &Comm, flavor: Flavor, size: usize) -> Self {
        let mut memory = vec![0; size];
        let plan = match flavor {
            Flavor::Created => Plan::Create(view(&mut memory)),
            Flavor::Dynamic => Plan::Dynamic,
            _ => Plan::Allocate { size, alignment: 8 },
        };
        let window = Window::create(world, plan, 1).await.unwrap();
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

/// Runs a program for several seeds and each flavor. A blocking call that is stuck would spin, hence the time limit.
fn simulate(size: usize, program: impl AsyncFn(&Fixture, Rng) + Send + 'static) {
    let (done, finished) = mpsc::channel();
    std::thread::spawn(move || {
        for (seed, flavor) in (0..12).zip(FLAVORS.into_iter().cycle()) {
            let settings = Settings { eager_limit: 12_000, ..Settings::default() };
            Simulation::new(RANKS, seed).hosts(&[2, 1, 1]).settings(settings).run(async |world| {
                let fixture = Fixture::new(&world, flavor, size).await;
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
            let mut data: Vec<u8> = (0..len).map(|_| random.u8(..)).collect();
            if random.bool() {
                model.zip(&data).for_each(|(byte, &new)| *byte = new);
                window.put(&view(&mut data), place).unwrap();
                window.flush_local(rank).unwrap();
                data.fill(0);
                window.flush(rank).unwrap();
            } else {
                window.get(&view(&mut data), place).unwrap();
                let completion = window.comm().engine().completion(window.request(rank).unwrap()).await;
                assert!(completion.unwrap().error.is_none());
                assert!(model.zip(&data).all(|(byte, got)| byte == got));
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

//! Partitioned communication on the simulated network.
#![expect(unsafe_code)]

use std::future::poll_fn;
use std::iter::once;
use std::task::Poll;

use rankwire_bootstrap::Settings;
use rankwire_datatype::{Datatype, Named, Typed};

use super::Piece;
use crate::sim::Simulation;
use crate::{Comm, ErrorClass, Request, Source};

/// Elements of `size` bytes that start `extent` bytes apart.
fn elements(bytes: &mut [u8], size: usize, extent: usize) -> Typed {
    let block = Datatype::contiguous(size, Datatype::named(Named::Byte)).unwrap();
    let datatype = Datatype::resized(0, extent as isize, &block).unwrap();
    // SAFETY: every test keeps its vectors until their requests are complete.
    unsafe { Typed::new(bytes.as_mut_ptr(), bytes.len() / extent, &datatype).unwrap() }
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

async fn next_sweep() {
    let mut polled = false;
    poll_fn(|_| if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}

async fn arrival(comm: &Comm, request: Request, partition: usize) {
    while !comm.engine().has_arrived(request, partition).unwrap() {
        next_sweep().await;
    }
}

#[test]
fn any_two_divisions_meet_however_far_the_sender_runs_ahead() {
    const STARTS: u64 = 3;
    for seed in 0..64 {
        let mut random = fastrand::Rng::with_seed(seed);
        let len = 420 * [0, 1, 60][random.usize(..3)];
        let (sent_as, received_as) = ([1, 4, 7, 60][random.usize(..4)], [1, 5, 14, 70][random.usize(..4)]);
        let gap = random.usize(..2);
        let settings = Settings { eager_limit: 2500, unexpected_budget: 500 << (seed % 8), ..Settings::default() };
        Simulation::new(2, seed).settings(settings).run(|world| async move {
            let (engine, mut random) = (world.engine(), fastrand::Rng::with_seed(seed));
            if world.rank() == 0 {
                let mut memory = vec![0; 2 * len];
                let data = elements(&mut memory, 1, 2);
                let request = world.psend_init(data.clone(), sent_as, Some(1), 9).unwrap();
                for start in 0..STARTS {
                    data.buffer().unpack(0, &noise(start, len));
                    engine.start_request(request).unwrap();
                    let mut order: Vec<_> = (0..sent_as).collect();
                    random.shuffle(&mut order);
                    for partition in order {
                        engine.mark_ready(request, once(partition..partition + 1)).unwrap();
                        if random.u8(..4) == 0 {
                            next_sweep().await;
                        }
                    }
                    engine.completion(request).await.unwrap().into_result().unwrap();
                }
                engine.free(request).unwrap();
            } else {
                let mut memory = vec![0; len / 6 * (6 + gap)];
                let data = elements(&mut memory, 6, 6 + gap);
                let request = world.precv_init(data.clone(), received_as, Source::Rank(0), 9).unwrap();
                for start in 0..STARTS {
                    engine.start_request(request).unwrap();
                    let (partition, each) = (random.usize(..received_as), len / received_as);
                    arrival(&world, request, partition).await;
                    let part = partition * each..(partition + 1) * each;
                    assert_eq!(data.buffer().to_vec()[part.clone()], noise(start, len)[part], "seed {seed}");
                    let status = engine.completion(request).await.unwrap().into_result().unwrap();
                    assert_eq!((status.source, status.tag, status.bytes), (Source::Rank(0), Some(9), len));
                    assert_eq!(data.buffer().to_vec(), noise(start, len), "seed {seed}");
                }
                engine.free(request).unwrap();
            }
        });
    }
}

#[test]
fn small_neighbours_travel_together() {
    const PARTITIONS: usize = 1024;
    let report = Simulation::new(2, 0).ideal().run(|world| async move {
        let (engine, mut memory) = (world.engine(), vec![0; 32 << 10]);
        let data = elements(&mut memory, 1, 1);
        let request = match world.rank() {
            0 => world.psend_init(data, PARTITIONS, Some(1), 0).unwrap(),
            _ => world.precv_init(data, 1, Source::Rank(0), 0).unwrap(),
        };
        engine.start_request(request).unwrap();
        if world.rank() == 0 {
            (0..PARTITIONS).rev().for_each(|at| engine.mark_ready(request, once(at..at + 1)).unwrap());
        }
        engine.completion(request).await.unwrap().into_result().unwrap();
        engine.free(request).unwrap();
    });
    assert_eq!(report.traffic[0].messages, 4);
}

#[test]
fn a_longer_send_is_cut_short_and_reported() {
    Simulation::new(1, 0).run(|world| async move {
        let (engine, mut from, mut to) = (world.engine(), noise(0, 40), vec![0; 40]);
        let send = world.psend_init(elements(&mut from, 1, 1), 4, Some(0), 0).unwrap();
        let receive = world.precv_init(elements(&mut to[..15], 1, 1), 3, Source::Rank(0), 0).unwrap();
        [send, receive].into_iter().for_each(|request| engine.start_request(request).unwrap());
        for partition in [3, 1, 0, 2] {
            engine.mark_ready(send, once(partition..partition + 1)).unwrap();
            engine.progress();
        }
        assert_eq!(engine.completion(receive).await.unwrap().error.unwrap().class(), ErrorClass::Truncate);
        assert!(engine.completion(send).await.unwrap().error.is_none());
        assert_eq!((&to[..15], &to[15..]), (&from[..15], &[0; 25][..]));
        [send, receive].into_iter().for_each(|request| engine.free(request).unwrap());
    });
}

#[test]
fn a_piece_keeps_offsets_beyond_32_bits() {
    for (offset, last) in [(0, true), (1 << 30, false), ((1 << 61) - 1, true)] {
        let piece = Piece::of(Piece { offset, last }.key(0));
        assert_eq!((piece.offset, piece.last), (offset, last));
    }
}

//! Packing and reductions against loops written for one case: `cargo bench -p rankwire-datatype`.
//!
//! # Safety
//!
//! Every layout here fits in an array of `MEMORY` bytes, and its packed form in one of `PACKED`.
#![expect(unsafe_code)]

use std::hint::black_box;
use std::ptr::copy_nonoverlapping;
use std::time::Instant;

use rankwire_datatype::{Buffer, Datatype, Kernel, Named, Op, Order};

const MEMORY: usize = 4 << 20;
const PACKED: usize = 1 << 20;
/// Ranges of this length split elements, as a transport's buffers do.
const RANGE: usize = 8192 - 20;

/// The shortest time of each action in microseconds. They take turns, so that all meet the same disturbances.
fn race<const N: usize>(mut actions: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut best = [f64::MAX; N];
    for _ in 0..100 {
        for (action, best) in actions.iter_mut().zip(&mut best) {
            let start = Instant::now();
            (0..4).for_each(|_| action());
            *best = best.min(start.elapsed().as_secs_f64() * 1e6 / 4.0);
        }
    }
    best
}

/// Moves blocks to or from the packed bytes, one after another.
struct Cursor<const PACK: bool> {
    user: *mut u8,
    packed: *mut u8,
}

impl<const PACK: bool> Cursor<PACK> {
    #[inline(always)]
    fn block(&mut self, at: usize, len: usize) {
        // SAFETY: see the module's comment.
        unsafe {
            let (to, from) = if PACK { (self.packed, self.user.add(at)) } else { (self.user.add(at), self.packed) };
            copy_nonoverlapping(from, to, len);
            self.packed = self.packed.add(len);
        }
    }
}

/// Prints the time to pack and then unpack one element: with the given loop, whole, and in ranges.
macro_rules! compare {
    ($name:literal, $datatype:expr, |$cursor:ident| $by_hand:expr) => {{
        let datatype = $datatype.unwrap();
        let mut arrays = [vec![1u8; MEMORY], vec![2; MEMORY], vec![3; PACKED]];
        let [source, target, packed] = arrays.each_mut().map(|array| black_box(array.as_mut_ptr()));
        // SAFETY: see the module's comment.
        let [from, to] = [source, target].map(|address| unsafe { Buffer::typed(address, 1, &datatype) }.unwrap());
        let in_ranges = |len: usize| {
            // SAFETY: see the module's comment.
            let packed = unsafe { std::slice::from_raw_parts_mut(packed, from.len()) };
            packed.chunks_mut(len).enumerate().for_each(|(i, range)| from.pack(i * len, range));
            packed.chunks(len).enumerate().for_each(|(i, range)| to.unpack(i * len, range));
        };
        let mut by_hand = || {
            let mut $cursor = Cursor::<true> { user: source, packed };
            $by_hand;
            let mut $cursor = Cursor::<false> { user: target, packed: black_box(packed) };
            $by_hand;
        };
        let [own, whole, ranges] = race([&mut by_hand, &mut || in_ranges(PACKED), &mut || in_ranges(RANGE)]);
        println!("{:<22}{own:>10.2}{whole:>10.2}{ranges:>10.2}", $name);
    }};
}

fn packing() {
    let [double, int, byte] = [Named::Double, Named::Int, Named::Byte].map(Datatype::named);
    let records = |lens: &[usize], starts: &[isize], extent| {
        Datatype::contiguous(4096, &Datatype::resized(0, extent, &Datatype::hindexed(lens, starts, byte)?)?)
    };
    let mut rng = fastrand::Rng::with_seed(1);
    let places: Vec<isize> = (0..4096).map(|i| 18 * i + 3 * rng.isize(0..4)).collect();
    let lens: Vec<usize> = (0..4096).map(|_| rng.usize(1..9)).collect();

    println!("{:<22}{:>10}{:>10}{:>10}", "pack + unpack, µs", "own loop", "whole", "in ranges");
    compare!("column", Datatype::vector(8192, 1, 9, double), |c| (0..8192).for_each(|i| c.block(72 * i, 8)));
    compare!("every other int", Datatype::vector(4096, 1, 2, int), |c| (0..4096).for_each(|i| c.block(8 * i, 4)));
    compare!("face", Datatype::subarray(&[66; 3], &[64, 64, 2], &[1; 3], Order::C, double), |c| {
        (1..65).for_each(|i| (1..65).for_each(|j| c.block(8 * ((i * 66 + j) * 66 + 1), 16)))
    });
    compare!("rows of 512 bytes", Datatype::vector(256, 64, 66, double), |c| {
        (0..256).for_each(|i| c.block(528 * i, 512))
    });
    compare!("particles", records(&[24, 8, 4], &[0, 48, 80], 96), |c| {
        (0..4096).for_each(|i| [(0, 24), (48, 8), (80, 4)].into_iter().for_each(|(at, len)| c.block(96 * i + at, len)))
    });
    compare!("record of five blocks", records(&[1, 24, 6, 40, 4], &[0, 8, 36, 48, 100], 128), |c| {
        for i in 0..4096 {
            [(0, 1), (8, 24), (36, 6), (48, 40), (100, 4)].into_iter().for_each(|(at, len)| c.block(128 * i + at, len));
        }
    });
    compare!("scattered", Datatype::indexed_block(3, &places, double), |c| {
        places.iter().for_each(|&at| c.block(8 * at as usize, 24))
    });
    compare!("ragged", Datatype::indexed(&lens, &places, double), |c| {
        places.iter().zip(&lens).for_each(|(&at, len)| c.block(8 * at as usize, 8 * len))
    });
}

fn reductions() {
    println!("\n{:<34}{:>10}{:>10}", "reducing 8 KiB, GB/s", "fold", "combine");
    for (op, named) in [
        (Op::Sum, Named::Double),
        (Op::Sum, Named::Float),
        (Op::Sum, Named::Int),
        (Op::Max, Named::Double),
        (Op::Min, Named::Long),
        (Op::Bor, Named::Byte),
        (Op::Lor, Named::Int),
        (Op::Prod, Named::CDoubleComplex),
        (Op::MaxLoc, Named::DoubleInt),
    ] {
        let kernel = Kernel::select(op, Datatype::named(named)).unwrap();
        let len = 8192 / named.size() * named.size();
        let (mut accumulator, mut out, operand) = (vec![0; len], vec![0; len], vec![0; len]);
        let mut fold = || (0..16).for_each(|_| kernel.fold_right(&mut accumulator, &operand));
        let mut combine = || (0..16).for_each(|_| kernel.combine(&mut out, &operand, &operand));
        let [fold, combine] = race([&mut fold, &mut combine]).map(|time| 16.0 * len as f64 / time / 1e3);
        println!("{:<11}{:<23}{fold:>10.1}{combine:>10.1}", op.name(), named.name());
    }
}

fn main() {
    packing();
    reductions();
}

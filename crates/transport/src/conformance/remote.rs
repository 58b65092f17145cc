//! What every transport with remote memory must do.
//!
//! # Safety argument
//!
//! Peer 0's memory is registered for as long as a [`Rig`] has it, and is looked at only when no operation is under way.
//! Each case keeps its local memory, untouched, until it has flushed.
#![expect(unsafe_code)]

use std::ptr::NonNull;

use super::{Recorder, eventually, pattern};
use crate::{Atomic, Completion, Operation, Registration, Remote, RemoteMemory, Sent, Transport, Width};

const SIZE: usize = 1 << 20;

/// Endpoints that have all imported the memory of peer 0, that one included.
struct Rig<T: RemoteMemory> {
    ends: Vec<T>,
    /// By endpoint, with the count of its operations.
    remotes: Vec<(Remote, u64)>,
    registration: Option<Registration>,
    memory: NonNull<[u8]>,
    _words: Vec<u64>,
}

impl<T: Transport + RemoteMemory> Rig<T> {
    fn new(mut ends: Vec<T>) -> Self {
        let mut words = vec![0; SIZE / 8 + 1];
        // Not at the start of a page or of an allocation, so that an offset cannot pass for an address.
        let memory = NonNull::slice_from_raw_parts(NonNull::from(&mut words[1..]).cast(), SIZE);
        // SAFETY: see the module's argument.
        let (registration, key) = unsafe { ends[0].register(memory) }.unwrap();
        let remotes = ends.iter_mut().map(|end| (end.import(0, &key).unwrap(), 0)).collect();
        Self { ends, remotes, registration: Some(registration), memory, _words: words }
    }

    fn until(&mut self, from: usize, mut done: impl FnMut(&mut T, Remote) -> bool) {
        let finished = eventually(|| {
            let finished = done(&mut self.ends[from], self.remotes[from].0);
            self.ends.iter_mut().filter(|_| !finished).for_each(|end| _ = end.poll(&mut Recorder::default()));
            finished
        });
        assert!(finished, "an operation is stuck");
    }

    fn issue(&mut self, from: usize, operation: impl Fn(&mut T, Remote) -> Sent) {
        self.until(from, |end, remote| operation(end, remote) == Sent::Done);
        self.remotes[from].1 += 1;
    }

    fn flush(&mut self, from: usize, completion: Completion) {
        let count = self.remotes[from].1;
        self.until(from, |end, remote| end.flush(remote, count, completion));
    }

    fn atomic(&mut self, from: usize, offset: usize, atomic: Atomic, old: Option<&mut u64>) {
        let old = old.map(|old| NonNull::from(old).cast());
        // SAFETY: see the module's argument.
        self.issue(from, |end, remote| unsafe { end.atomic(remote, offset, atomic, old) });
    }

    fn bytes(&self, offset: usize, len: usize) -> &[u8] {
        // SAFETY: see the module's argument.
        unsafe { &self.memory.as_ref()[offset..][..len] }
    }

    fn widths(&self) -> Vec<Width> {
        let limits = self.ends[0].limits().unwrap();
        let widths = [limits.atomics_32.then_some(Width::Bits32), limits.atomics_64.then_some(Width::Bits64)];
        widths.into_iter().flatten().collect()
    }
}

impl<T: RemoteMemory> Drop for Rig<T> {
    fn drop(&mut self) {
        self.registration.take().into_iter().for_each(|registration| self.ends[0].deregister(registration));
        self.ends.iter_mut().zip(&self.remotes).for_each(|(end, &(remote, _))| end.forget(remote));
    }
}

/// The word at the start of `bytes`.
fn value(bytes: &[u8], width: Width) -> u64 {
    match width {
        Width::Bits32 => u32::from_ne_bytes(*bytes.first_chunk().unwrap()).into(),
        Width::Bits64 => u64::from_ne_bytes(*bytes.first_chunk().unwrap()),
    }
}

pub fn writes_and_reads(ends: Vec<impl Transport + RemoteMemory>) {
    let (mut rig, mut random, mut model) = (Rig::new(ends), fastrand::Rng::with_seed(4), vec![0; SIZE]);
    let most = rig.ends[0].limits().unwrap().max_len.min(SIZE);
    for (number, len) in (0..).zip([1, 3, 8, 63, 200, 4097, 70_001, SIZE].repeat(3)) {
        let (len, from) = (len.min(most), number as usize % rig.ends.len());
        let (offset, mut data) = (random.usize(..=SIZE - len), pattern(number, len));
        model[offset..][..len].copy_from_slice(&data);
        let local = NonNull::from(&mut data[..]);
        // SAFETY: see the module's argument.
        rig.issue(from, |end, remote| unsafe { end.write(remote, offset, local) }.unwrap());
        rig.flush(from, Completion::Local);
        data.fill(0);
        rig.flush(from, Completion::Remote);
        assert!(rig.bytes(0, SIZE) == model, "a write of {len} bytes");

        let (from, local) = ((from + 1) % rig.ends.len(), NonNull::from(&mut data[..]));
        // SAFETY: see the module's argument.
        rig.issue(from, |end, remote| unsafe { end.read(remote, offset, local) });
        rig.flush(from, Completion::Local);
        assert!(data == model[offset..][..len], "a read of {len} bytes");
        rig.flush(from, Completion::Remote);
    }
}

pub fn completes_a_flood(ends: Vec<impl Transport + RemoteMemory>) {
    let (mut rig, data) = (Rig::new(ends), pattern(9, 5000 * 24));
    for (index, piece) in data.chunks(24).enumerate() {
        // SAFETY: see the module's argument.
        rig.issue(1, |end, remote| unsafe { end.write(remote, index * 24, piece.into()) }.unwrap());
    }
    rig.flush(1, Completion::Remote);
    assert!(rig.bytes(0, data.len()) == data);
}

pub fn writes_or_refuses_constant_data(ends: Vec<impl Transport + RemoteMemory>) {
    static CONSTANT: [u8; 20_000] = [7; 20_000];
    let mut rig = Rig::new(ends);
    let len = rig.ends[0].limits().unwrap().max_len.min(CONSTANT.len() - 1);
    let copy = vec![7; len];
    // An odd address, which the simulated card refuses.
    let constant = &CONSTANT[1 - CONSTANT.as_ptr().addr() % 2..][..len];
    // SAFETY: see the module's argument.
    rig.issue(1, |end, remote| unsafe {
        end.write(remote, 0, constant.into()).or_else(|_| end.write(remote, 0, copy[..].into())).unwrap()
    });
    rig.flush(1, Completion::Remote);
    assert!(rig.bytes(0, len) == copy);
}

pub fn has_every_atomic(ends: Vec<impl Transport + RemoteMemory>) {
    let mut rig = Rig::new(ends);
    for width in rig.widths() {
        // The narrow word is the second half of a wide one.
        let (offset, all) = (9 * width as usize, u64::MAX >> (64 - 8 * width as usize));
        let steps = [
            (Operation::Swap, all - 1, all - 1),
            (Operation::Add, 14, 12),
            (Operation::Or, 6, 14),
            (Operation::And, 7, 6),
            (Operation::Xor, all, all - 6),
            (Operation::SwapIf(6), 1, all - 6),
            (Operation::SwapIf(all - 6), 0, 0),
        ];
        for fetches in [true, false] {
            let mut before = 0;
            for (step, (operation, operand, after)) in steps.into_iter().enumerate() {
                let (from, mut old) = (step % rig.ends.len(), 99);
                let fetches = fetches || matches!(operation, Operation::Swap | Operation::SwapIf(_));
                rig.atomic(from, offset, Atomic { operation, operand, width }, fetches.then_some(&mut old));
                rig.flush(from, Completion::Local);
                assert!(!fetches || value(&old.to_ne_bytes(), width) == before, "{operation:?} on {width:?}");
                rig.flush(from, Completion::Remote);
                assert_eq!(value(rig.bytes(offset, 8), width), after, "{operation:?} on {width:?}");
                before = after;
            }
        }
        assert!(rig.bytes(0, 128).iter().all(|&byte| byte == 0), "the neighbours are untouched");
    }
}

pub fn counts_atomically(ends: Vec<impl Transport + RemoteMemory>) {
    let mut rig = Rig::new(ends);
    for width in rig.widths() {
        let (mut tickets, ends) = (vec![0; 600], rig.ends.len());
        let add = Atomic { operation: Operation::Add, operand: 1, width };
        for (index, ticket) in tickets.iter_mut().enumerate() {
            rig.atomic(index % ends, 2 * width as usize, add, Some(ticket));
        }
        (0..ends).for_each(|from| rig.flush(from, Completion::Remote));
        let mut tickets: Vec<_> = tickets.iter().map(|ticket| value(&ticket.to_ne_bytes(), width)).collect();
        tickets.sort_unstable();
        assert!(tickets.into_iter().eq(0..600));
    }
}

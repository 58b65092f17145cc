//! A lane's lock, which costs nothing without threads and almost nothing to a thread that has the lane to itself.
//!
//! An atomic exchange in every send would wait for the previous message's cache line. So a thread that takes the lock
//! many times in a row becomes its *favourite*, and from then on enters with plain stores. Any other thread first
//! takes the favour away, at the price of a heavy [`Fence`].
//!
//! # Safety argument
//!
//! Without threads, the program has promised that one thread calls at a time. With them, a guard stands for one of:
//! - `held`, taken by an exchange, with no favourite inside: whoever takes `held` clears `favourite`, fences, and waits
//!   until that seat's `inside` is false;
//! - a seat's `inside`, stored before a fence after which `favourite` still named the seat. Of these two fenced pairs
//!   of a store and a load, at least one sees the other.
//!
//! A seat belongs to one thread for ever, so only that thread writes its `inside`. No code that runs under a guard
//! asks for the same lock again.
#![expect(unsafe_code)]

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, compiler_fence};

use rankwire_transport::Fence;

const SEATS: usize = 16;
/// Values of `favourite` that name no seat.
const NOBODY: usize = SEATS;
const UNTHREADED: usize = SEATS + 1;
/// Turns in a row that earn the favour. They cost about as much as taking it away does.
const STREAK_FOR_FAVOUR: u32 = 1024;
const SPINS_BEFORE_YIELD: u32 = 64;

#[derive(Default)]
struct Seat {
    thread: AtomicUsize,
    inside: AtomicBool,
}

#[repr(align(128))]
pub struct Lock<T> {
    favourite: AtomicUsize,
    held: AtomicBool,
    contenders: AtomicU32,
    /// The last holder of `held`, and how often in a row it has been.
    last: AtomicUsize,
    streak: AtomicU32,
    fence: Fence,
    seats: [Seat; SEATS],
    value: UnsafeCell<T>,
}

// SAFETY: see the module's argument.
unsafe impl<T: Send> Sync for Lock<T> {}

/// A number that no other living thread has, and that is not zero.
#[inline(always)]
fn this_thread() -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        let thread;
        // SAFETY: the ELF ABI for thread-local storage puts the thread pointer's own value there.
        unsafe { std::arch::asm!("mov {}, fs:0", out(reg) thread, options(nostack, nomem, pure, preserves_flags)) };
        thread
    }
    #[cfg(not(target_arch = "x86_64"))]
    this_thread_by_call()
}

#[cfg(any(test, not(target_arch = "x86_64")))]
fn this_thread_by_call() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

impl<T> Lock<T> {
    /// A lock that does nothing until [`allow_threads`](Self::allow_threads). It has favourites only if `fence` is
    /// asymmetric.
    pub fn new(value: T, fence: Fence) -> Self {
        Self {
            favourite: UNTHREADED.into(),
            held: false.into(),
            contenders: 0.into(),
            last: 0.into(),
            streak: 0.into(),
            fence,
            seats: Default::default(),
            value: value.into(),
        }
    }

    /// Turns locking on. The first call must come before a second thread uses the lock.
    pub fn allow_threads(&self) {
        let _ = self.favourite.compare_exchange(UNTHREADED, NOBODY, Relaxed, Relaxed);
    }

    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        let exit = self.enter_freely().unwrap_or_else(|| self.enter_slowly());
        Guard { lock: self, exit }
    }

    /// The lock, if it costs nothing.
    #[inline(always)]
    pub fn lock_freely(&self) -> Option<Guard<'_, T>> {
        Some(Guard { lock: self, exit: self.enter_freely()? })
    }

    /// The lock, if it can be had without waiting for another thread or costing it the favour.
    #[inline]
    pub fn lock_politely(&self) -> Option<Guard<'_, T>> {
        let exit = self.enter_freely().or_else(|| {
            let free = self.favourite.load(Relaxed) == NOBODY && self.contenders.load(Relaxed) == 0 && self.try_hold();
            free.then(|| self.settle())
        })?;
        Some(Guard { lock: self, exit })
    }

    #[inline(always)]
    fn enter_freely(&self) -> Option<&AtomicBool> {
        let favourite = self.favourite.load(Relaxed);
        if favourite == UNTHREADED {
            return Some(&self.held);
        }
        let seat = self.seats.get(favourite).filter(|seat| seat.thread.load(Relaxed) == this_thread())?;
        seat.inside.store(true, Relaxed);
        compiler_fence(SeqCst);
        if self.favourite.load(Acquire) == favourite {
            return Some(&seat.inside);
        }
        seat.inside.store(false, Release);
        None
    }

    fn try_hold(&self) -> bool {
        !self.held.load(Relaxed) && !self.held.swap(true, Acquire)
    }

    #[inline(never)]
    fn enter_slowly(&self) -> &AtomicBool {
        // A thread that polls in a loop would otherwise take the lock back before a contender saw it free.
        let contended = self.contenders.load(Relaxed) != 0;
        if contended {
            std::thread::yield_now();
        }
        if !self.try_hold() {
            self.contenders.fetch_add(1, Relaxed);
            spin_until(|| self.try_hold());
            self.contenders.fetch_sub(1, Relaxed);
        }
        self.settle()
    }

    /// With `held` taken: puts out the favourite, and may become the next.
    fn settle(&self) -> &AtomicBool {
        if let Some(seat) = self.seats.get(self.favourite.load(Relaxed)) {
            self.favourite.store(NOBODY, Relaxed);
            self.fence.heavy_for_threads();
            spin_until(|| !seat.inside.load(Acquire));
        }
        let me = this_thread();
        let streak = if self.last.load(Relaxed) == me { self.streak.load(Relaxed).wrapping_add(1) } else { 0 };
        self.last.store(me, Relaxed);
        self.streak.store(streak, Relaxed);
        if streak == STREAK_FOR_FAVOUR
            && self.fence.is_asymmetric()
            && let Some(index) = self.seats.iter().position(|seat| [0, me].contains(&seat.thread.load(Relaxed)))
        {
            self.seats[index].thread.store(me, Relaxed);
            self.favourite.store(index, Relaxed);
        }
        &self.held
    }
}

fn spin_until(mut ready: impl FnMut() -> bool) {
    for spins in 0u32.. {
        if ready() {
            return;
        }
        if spins < SPINS_BEFORE_YIELD { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

pub struct Guard<'a, T> {
    lock: &'a Lock<T>,
    /// The flag that lets the next thread in.
    exit: &'a AtomicBool,
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: see the module's argument.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: see the module's argument.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.exit.store(false, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The test harness has threads already, so this pays for the slow registration.
    fn asymmetric() -> Fence {
        Fence::register_at_any_price()
    }

    #[test]
    fn threads_exclude_each_other_while_the_favour_changes_hands() {
        const THREADS: u64 = 3;
        const BURSTS: u64 = 100;
        const TURNS: u64 = 3 * STREAK_FOR_FAVOUR as u64;
        let lock = Lock::new((0u64, 0u64), asymmetric());
        lock.allow_threads();
        let work = || {
            for _ in 0..BURSTS {
                for _ in 0..TURNS {
                    let mut pair = lock.lock_politely().unwrap_or_else(|| lock.lock());
                    assert_eq!(pair.0, pair.1);
                    pair.0 = std::hint::black_box(pair.0 + 1);
                    pair.1 = std::hint::black_box(pair.1 + 1);
                }
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
        assert_eq!(lock.lock().0, THREADS * BURSTS * TURNS);
    }

    #[test]
    fn both_ways_to_name_a_thread_tell_threads_apart() {
        for name in [this_thread, this_thread_by_call] {
            assert!(name() != 0 && name() == name() && name() != std::thread::spawn(name).join().unwrap());
        }
    }

    #[test]
    fn a_polite_visitor_leaves_the_favour_alone() {
        let fence = asymmetric();
        let lock = Lock::new((), fence);
        lock.allow_threads();
        (0..=STREAK_FOR_FAVOUR).for_each(|_| drop(lock.lock()));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                assert_eq!(lock.lock_politely().is_none(), fence.is_asymmetric());
                drop(lock.lock());
                assert!(lock.lock_politely().is_some());
            });
        });
    }
}

//! Long copies with 32-byte vectors. Stores are aligned, since one that splits a cache line costs far more than a
//! load that does.
//!
//! # Safety
//!
//! The parent module's argument applies, and callers check that the processor has AVX2.

use std::arch::x86_64::{_mm_sfence, _mm256_loadu_si256, _mm256_storeu_si256, _mm256_stream_si256};

const VECTOR: usize = 32;
const LINE: usize = 64;

/// How far ahead a copy asks for its lines. Those that another core holds come too late otherwise.
const AHEAD: usize = 1 << 10;

#[inline(always)]
fn claim(line: *mut u8) {
    // SAFETY: a prefetch never faults, and processors without this one take it for a no-op.
    unsafe { std::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, readonly, preserves_flags)) };
}

/// Below this, the fence costs more than bypassing the cache saves.
pub(super) const SHORTEST_STREAM: usize = 256;

/// With `CLAIM`, it asks for the target's lines ahead of its stores.
///
/// # Safety
/// `from` must be readable and `to` writable for `len` bytes, and `len >= 64`.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn copy<const CLAIM: bool>(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: every call below passes an `at` of at most `len - LINE`.
    let copy_line = |at: usize| unsafe {
        let low = _mm256_loadu_si256(from.add(at).cast());
        let high = _mm256_loadu_si256(from.add(at + VECTOR).cast());
        _mm256_storeu_si256(to.add(at).cast(), low);
        _mm256_storeu_si256(to.add(at + VECTOR).cast(), high);
    };
    copy_line(0);
    if len > 2 * LINE {
        let mut at = LINE - to.addr() % LINE;
        // Only lines of this copy are asked for: the next ones may be another core's to write.
        while CLAIM && at + AHEAD + 2 * LINE < len {
            for at in [at, at + LINE] {
                claim(to.wrapping_add(at + AHEAD));
                copy_line(at);
            }
            at += 2 * LINE;
        }
        while at + 2 * LINE < len {
            copy_line(at);
            copy_line(at + LINE);
            at += 2 * LINE;
        }
        if at + LINE < len {
            copy_line(at);
        }
    }
    copy_line(len - LINE);
}

/// # Safety
/// `from` must be readable and `to` writable for `len` bytes, and `len >= SHORTEST_STREAM`.
#[target_feature(enable = "avx2")]
pub(super) unsafe fn stream(to: *mut u8, from: *const u8, len: usize) {
    // Only whole lines bypass the cache: mixing both kinds of store in one line flushes it twice.
    let start = to.addr().wrapping_neg() % LINE;
    let end = len - (len - start) % LINE;
    // SAFETY: `start <= end <= len`, and the streamed stores are aligned.
    unsafe {
        super::copy_raw(to, from, start);
        let mut at = start;
        while at < end {
            let low = _mm256_loadu_si256(from.add(at).cast());
            let high = _mm256_loadu_si256(from.add(at + VECTOR).cast());
            _mm256_stream_si256(to.add(at).cast(), low);
            _mm256_stream_si256(to.add(at + VECTOR).cast(), high);
            at += LINE;
        }
        super::copy_raw(to.add(end), from.add(end), len - end);
    }
    // Streamed stores are not ordered before the release store that publishes them.
    _mm_sfence();
}

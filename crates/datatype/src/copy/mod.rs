//! Copies of contiguous bytes.
//!
//! libc's `memcpy` switches to `rep movsb` at a few kilobytes, which on some processors is several times slower than a
//! vector loop. So long copies use a kernel chosen at run time, and short ones no call at all.
//!
//! # Safety
//!
//! Every function here touches exactly `len` bytes at each of its two addresses. Lengths that are no multiple of the
//! width are covered by moves that overlap each other, never by ones that reach past the end.
#![expect(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod string;

use std::mem::MaybeUninit;

/// The longest copy that is done without a call.
pub(crate) const INLINE_LIMIT: usize = 64;

/// Copies `from` into `to`.
///
/// # Panics
/// If their lengths differ.
#[inline(always)]
pub fn copy(to: &mut [u8], from: &[u8]) {
    assert!(to.len() == from.len(), "a copy needs slices of one length");
    // SAFETY: both slices have this length.
    unsafe { copy_raw(to.as_mut_ptr(), from.as_ptr(), from.len()) }
}

/// Copies `from` into `to` with stores that bypass the cache, where the processor has them. This wins when the reader
/// shares no cache with this core. A later release store publishes the bytes as usual.
///
/// # Panics
/// If their lengths differ.
pub fn copy_past_cache(to: &mut [u8], from: &[u8]) {
    assert!(to.len() == from.len(), "a copy needs slices of one length");
    // SAFETY: both slices have this length.
    unsafe { copy_raw_past_cache(to.as_mut_ptr(), from.as_ptr(), from.len()) }
}

/// Copies `from` into `to`, whose lines another core has read. What hides that cost would itself cost elsewhere.
///
/// # Panics
/// If their lengths differ.
pub fn copy_to_shared(to: &mut [u8], from: &[u8]) {
    assert!(to.len() == from.len(), "a copy needs slices of one length");
    // SAFETY: both slices have this length.
    unsafe { copy_raw_to_shared(to.as_mut_ptr(), from.as_ptr(), from.len()) }
}

/// # Safety
/// As for [`copy_raw`].
#[inline]
pub(crate) unsafe fn copy_raw_to_shared(to: *mut u8, from: *const u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if len >= string::SHORTEST_TO_SHARED && string::is_fast() {
        // SAFETY: the caller's promise.
        return unsafe { string::copy(to, from, len) };
    } else if len > INLINE_LIMIT && is_x86_feature_detected!("avx2") {
        // SAFETY: the caller's promise, and the two checks above.
        return unsafe { avx2::copy::<true>(to, from, len) };
    }
    // SAFETY: the caller's promise.
    unsafe { copy_raw(to, from, len) }
}

/// Emits no instruction, but stops the compiler from unrolling or vectorising the loop that it is in.
#[inline(always)]
pub(crate) fn keep_loop_as_written() {
    std::hint::black_box(());
}

/// # Safety
/// `from` must be readable and `to` writable for `len` bytes.
#[inline(always)]
pub(crate) unsafe fn copy_raw(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: each arm's width is at most `len`, and at least half of it.
    unsafe {
        if len <= 16 {
            if len >= 8 {
                copy_ends::<8>(to, from, len);
            } else if len >= 4 {
                copy_ends::<4>(to, from, len);
            } else if len >= 2 {
                copy_ends::<2>(to, from, len);
            } else if len == 1 {
                copy_fixed::<1>(to, from);
            }
        } else if len <= 32 {
            copy_ends::<16>(to, from, len);
        } else if len <= INLINE_LIMIT {
            copy_ends::<32>(to, from, len);
        } else {
            copy_long(to, from, len);
        }
    }
}

/// # Safety
/// As for [`copy_raw`].
pub(crate) unsafe fn copy_raw_past_cache(to: *mut u8, from: *const u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if len >= avx2::SHORTEST_STREAM && is_x86_feature_detected!("avx2") {
        // SAFETY: the caller's promise, and the two checks above.
        return unsafe { avx2::stream(to, from, len) };
    }
    // SAFETY: the caller's promise.
    unsafe { copy_raw(to, from, len) }
}

/// # Safety
/// As for [`copy_raw`], with `WIDTH` as the length.
#[inline(always)]
pub(crate) unsafe fn copy_fixed<const WIDTH: usize>(to: *mut u8, from: *const u8) {
    // SAFETY: the caller's promise. Byte arrays need no alignment, and these may hold a struct's padding.
    unsafe { to.cast::<MaybeUninit<[u8; WIDTH]>>().write(from.cast::<MaybeUninit<[u8; WIDTH]>>().read()) }
}

/// # Safety
/// As for [`copy_raw`], and `WIDTH <= len <= 2 * WIDTH`.
#[inline(always)]
unsafe fn copy_ends<const WIDTH: usize>(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: both moves lie within `len` bytes.
    unsafe {
        copy_fixed::<WIDTH>(to, from);
        copy_fixed::<WIDTH>(to.add(len - WIDTH), from.add(len - WIDTH));
    }
}

/// # Safety
/// As for [`copy_raw`], and `len > INLINE_LIMIT`.
#[inline(never)]
unsafe fn copy_long(to: *mut u8, from: *const u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if len >= string::SHORTEST && string::is_fast() {
        // SAFETY: the caller's promise.
        return unsafe { string::copy(to, from, len) };
    } else if is_x86_feature_detected!("avx2") {
        // SAFETY: the caller's promise, and the check above.
        return unsafe { avx2::copy::<false>(to, from, len) };
    }
    // SAFETY: the caller's promise.
    unsafe { copy_portable(to, from, len) }
}

/// # Safety
/// As for [`copy_raw`].
unsafe fn copy_portable(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller's promise. Programs do pass one buffer as both source and target, which this form allows.
    unsafe { std::ptr::copy(from, to, len) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_copies_its_range_and_nothing_else() {
        let source: Vec<u8> = (0..5000u32).map(|i| (i % 251) as u8).collect();
        let kernels: &[unsafe fn(*mut u8, *const u8, usize)] = &[
            copy_raw,
            copy_raw_past_cache,
            copy_raw_to_shared,
            copy_portable,
            #[cfg(target_arch = "x86_64")]
            string::copy,
        ];
        for kernel in kernels {
            for len in (0..600).chain([1023, 1153, 1217, 1281, 4096, 4099]) {
                for start in [0, 1, 7, 16, 31, 32, 33, 48, 63] {
                    let from = &source[start % 5..][..len];
                    let mut actual = vec![0xFF; start + len + 64];
                    let mut expected = actual.clone();
                    expected[start..][..len].copy_from_slice(from);
                    // SAFETY: both ranges are `len` bytes inside their vectors.
                    unsafe { kernel(actual[start..].as_mut_ptr(), from.as_ptr(), len) };
                    assert_eq!(actual, expected, "{len} bytes at {start}");
                }
            }
        }
    }
}

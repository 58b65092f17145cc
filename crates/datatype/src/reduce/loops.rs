//! The loops that apply a [`Rule`] along arrays.
//!
//! # Safety
//!
//! Each takes three addresses that are valid for `len` bytes, and touches only the whole elements within them, with
//! unaligned accesses. The output may be one of the inputs, since each element is read before it is written.

use super::rules::Rule;
use crate::copy::{copy_raw, keep_loop_as_written};

/// Computes `out = left op right` over `len` bytes.
pub(super) type Routine = unsafe extern "C" fn(out: *mut u8, left: *const u8, right: *const u8, len: usize);

/// The bytes of each operand that are read before any is written. That tells the compiler that it may use vectors even
/// when the output is an input.
const CHUNK: usize = 64;

#[inline(always)]
unsafe fn elements<T: Copy, R: Rule<T>>(out: *mut u8, left: *const u8, right: *const u8, len: usize) {
    let (out, left, right) = (out.cast::<T>(), left.cast::<T>(), right.cast::<T>());
    let mut i = 0;
    while i < len / size_of::<T>() {
        // SAFETY: element `i` lies within `len` bytes.
        unsafe { out.add(i).write_unaligned(R::apply(left.add(i).read_unaligned(), right.add(i).read_unaligned())) };
        i += 1;
    }
}

#[inline(always)]
unsafe fn chunks<T: Copy, R: Rule<T>>(out: *mut u8, left: *const u8, right: *const u8, len: usize) {
    let mut at = 0;
    // SAFETY: each chunk lies within `len` bytes, and so does the rest.
    unsafe {
        while len - at >= CHUNK {
            let mut result = left.add(at).cast::<[u8; CHUNK]>().read();
            elements::<T, R>(result.as_mut_ptr(), left.add(at), right.add(at), CHUNK);
            out.add(at).cast::<[u8; CHUNK]>().write(result);
            at += CHUNK;
            // Or the compiler vectorises across chunks too, with a shuffle for every element.
            keep_loop_as_written();
        }
        while len - at >= size_of::<T>() {
            elements::<T, R>(out.add(at), left.add(at), right.add(at), size_of::<T>());
            at += size_of::<T>();
            keep_loop_as_written();
        }
    }
}

/// For types that vectors do not help.
pub(super) unsafe extern "C" fn scalar<T: Copy, R: Rule<T>>(
    out: *mut u8,
    left: *const u8,
    right: *const u8,
    len: usize,
) {
    // SAFETY: the caller's promise.
    unsafe { elements::<T, R>(out, left, right, len) }
}

/// With the vectors that every processor of the target has.
pub(super) unsafe extern "C" fn portable<T: Copy, R: Rule<T>>(
    out: *mut u8,
    left: *const u8,
    right: *const u8,
    len: usize,
) {
    // SAFETY: the caller's promise.
    unsafe { chunks::<T, R>(out, left, right, len) }
}

/// Also needs a processor with AVX2, on x86-64.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2"))]
pub(super) unsafe extern "C" fn wide<T: Copy, R: Rule<T>>(out: *mut u8, left: *const u8, right: *const u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { chunks::<T, R>(out, left, right, len) }
}

pub(super) unsafe extern "C" fn take_left(out: *mut u8, left: *const u8, _: *const u8, len: usize) {
    if !std::ptr::eq(out, left) {
        // SAFETY: the caller's promise.
        unsafe { copy_raw(out, left, len) }
    }
}

pub(super) unsafe extern "C" fn take_right(out: *mut u8, left: *const u8, right: *const u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { take_left(out, right, left, len) }
}

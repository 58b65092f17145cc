//! Which memory UCX can send from.
//!
//! It registers memory with a card for writing, even if that is only to be read. So an operation from constant data or
//! from a file that is mapped for reading fails, unless it is so short that UCX copies it.
//!
//! # Safety argument
//!
//! The kernel checks the address that it is given, and adds zero to the word there atomically, which changes nothing.
#![expect(unsafe_code)]

use std::env;

/// The most bytes that UCX is sure to copy, and not to register.
pub fn longest_copied() -> usize {
    let may_register_sooner = ["UCX_MEM_EVENTS", "UCX_ZCOPY_THRESH"].iter().any(|name| env::var_os(name).is_some());
    if may_register_sooner { 64 } else { 8 << 10 }
}

/// Whether the first and the last of at least one byte may be written.
pub fn is_writable(memory: *const [u8]) -> bool {
    [0, memory.len() - 1].into_iter().all(|offset| {
        let (word, nobody) = (memory.cast::<u8>().wrapping_add(offset).map_addr(|address| address & !3), 0u32);
        let add_zero = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0);
        let operation = libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: see the module's argument. A waiter on a futex must allow for being woken by chance.
        unsafe { libc::syscall(libc::SYS_futex, &raw const nobody, operation, 0, 0usize, word, add_zero) >= 0 }
    })
}

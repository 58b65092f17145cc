//! Long copies with `rep movsb`, on the processors where that wins.
//!
//! From Zen 5 on it writes whole lines without first fetching them from the core that read them last. Zen 3 has the
//! same feature bits, but is several times slower with it than with vectors, so the family decides.
//!
//! # Safety
//!
//! The parent module's argument applies. Its stores are unordered among themselves, but precede any later store.

use std::arch::x86_64::__cpuid;
use std::sync::LazyLock;

/// The shortest copies for which starting the instruction pays: to lines that another core has read, and to any.
pub(super) const SHORTEST_TO_SHARED: usize = 4 << 10;
pub(super) const SHORTEST: usize = 16 << 10;
const ZEN_5: u32 = 0x1A;

static IS_FAST: LazyLock<bool> = LazyLock::new(|| {
    let (maker, signature) = (__cpuid(0), __cpuid(1).eax);
    let name = [maker.ebx, maker.edx, maker.ecx].map(u32::to_le_bytes);
    name.as_flattened() == b"AuthenticAMD" && family(signature) >= ZEN_5
});

/// AMD adds the extended field to the base one.
fn family(signature: u32) -> u32 {
    (signature >> 8 & 0xF) + (signature >> 20 & 0xFF)
}

/// Whether this processor is one of those.
#[inline]
pub(super) fn is_fast() -> bool {
    *IS_FAST
}

/// # Safety
/// `from` must be readable and `to` writable for `len` bytes.
#[inline]
pub(super) unsafe fn copy(to: *mut u8, from: *const u8, len: usize) {
    // SAFETY: the caller's promise. The ABI keeps the direction flag clear.
    unsafe {
        std::arch::asm!(
            "rep movsb",
            inout("rdi") to => _,
            inout("rsi") from => _,
            inout("rcx") len => _,
            options(nostack, preserves_flags),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_give_their_families() {
        let [zen_3, zen_5] = [0x00A0_0F11, 0x00B0_0F21];
        assert_eq!([zen_3, zen_5].map(family), [0x19, ZEN_5]);
    }
}

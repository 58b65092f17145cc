//! The entry points of `mpif.h`, `use mpi` and `use mpi_f08`, as gfortran calls them.
//!
//! They are compiled once, and each ABI's library supplies its constants and sentinels when it is linked. The linker
//! also gives them their public names, which `xtask::fortran::names` lists.
//!
//! Each entry point trusts its caller to pass what the standard says, and describes its own signature to the boundary.
#![expect(unsafe_code)]

mod descriptor;
mod procedures;
mod sentinels;

use rankwire_capi::{
    Abi, Binding, Entry, FortranText, Frame, Kind, Result, SectionArgument, Subject, Usage, frames, run,
    run_on_sections,
};

use crate::descriptor::Descriptor;

unsafe extern "Rust" {
    safe static RANKWIRE_ABI: &'static Abi;
}

type Call = fn(&Frame) -> Result<()>;

/// # Safety
/// `ierror` is the address of an `INTEGER`, or null, as `mpi_f08` passes for one that the program leaves out.
#[inline(always)]
unsafe fn set_code(ierror: *mut i32, code: i32) {
    if !ierror.is_null() {
        // SAFETY: the caller's promise.
        unsafe { ierror.write(code) }
    }
}

/// # Safety
/// As for [`run`].
#[inline(never)]
unsafe fn enter(entry: Entry, words: &[i64], call: Call) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { run(RANKWIRE_ABI, entry, words, call) }
}

/// [`enter`], when the words at the positions in `buffers` are the addresses of descriptors.
///
/// # Safety
/// As for [`run`], apart from that.
#[inline(never)]
unsafe fn enter_described(entry: Entry, words: &mut [i64], buffers: &[(u8, Usage)], call: Call) -> i32 {
    let mut sections = Vec::new();
    for &(position, usage) in buffers {
        let word = &mut words[usize::from(position)];
        // SAFETY: the caller's promise.
        let descriptor = unsafe { Descriptor::at(*word) };
        *word = sentinels::buffer(descriptor.first_element());
        if !descriptor.is_contiguous() {
            // SAFETY: by the standard's rules, the program keeps the array until the operation is complete.
            sections.push(SectionArgument { position, usage, section: unsafe { descriptor.section() } });
        }
    }
    // SAFETY: the caller's promise; each buffer's word is now an address.
    unsafe {
        match sections.is_empty() {
            true => run(RANKWIRE_ABI, entry, words, call),
            false => run_on_sections(RANKWIRE_ABI, entry, words, &sections, call),
        }
    }
}

include!(concat!(env!("OUT_DIR"), "/entries.rs"));

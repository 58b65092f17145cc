//! The entry points of MPICH's `mpif.h` and `use mpi`.
//!
//! The common blocks are only compared by address, never read.

use rankwire_capi::abi::constants::*;
use rankwire_capi::arguments::FortranText;
use rankwire_capi::objects::Kind;
use rankwire_capi::{Binding, Entry, Subject, frames, run};

use crate::ABI;

// `data.c` defines these, and describes them. A Fortran program's own definitions take their place.
unsafe extern "C" {
    static mpipriv1_: [i32; 7];
    static mpipriv2_: [i32; 6];
    static mpiprivc_: [u8; 2];
    static mpifcmb5_: i32;
    static mpifcmb9_: i32;
    static mpifcmba_: i32;
}

/// Fortran's sentinels are variables. This gives C's value for the address of one, and leaves other addresses alone.
#[inline(never)]
fn sentinel(address: i64) -> i64 {
    let (first, second) = ((&raw const mpipriv1_).cast::<i32>(), (&raw const mpipriv2_).cast::<i32>());
    let sentinels = [
        (first as i64, MPI_BOTTOM),
        (first.wrapping_add(1) as i64, MPI_IN_PLACE),
        (first.wrapping_add(2) as i64, MPI_STATUS_IGNORE),
        (second as i64, MPI_STATUSES_IGNORE),
        (second.wrapping_add(5) as i64, MPI_ERRCODES_IGNORE),
        (&raw const mpiprivc_ as i64, MPI_ARGVS_NULL),
        (&raw const mpiprivc_ as i64 + 1, MPI_ARGV_NULL),
        (&raw const mpifcmb5_ as i64, MPI_UNWEIGHTED),
        (&raw const mpifcmb9_ as i64, MPI_WEIGHTS_EMPTY),
        (&raw const mpifcmba_ as i64, MPI_BUFFER_AUTOMATIC),
    ];
    sentinels.into_iter().find(|&(each, _)| each == address).map_or(address, |(_, constant)| ABI.value(constant))
}

/// # Safety
/// `ierror` is null, or the address of an `INTEGER`.
unsafe fn set_code(ierror: *mut i32, code: i32) {
    if !ierror.is_null() {
        // SAFETY: the caller's promise.
        unsafe { ierror.write(code) }
    }
}

include!(concat!(env!("OUT_DIR"), "/fortran.rs"));

// The predefined callbacks. Each serves under several names, which the linker adds.

#[unsafe(no_mangle)]
extern "C" fn pmpi_comm_dup_fn_(
    _: usize,
    _: usize,
    _: usize,
    value: &i64,
    copy: &mut i64,
    keep: &mut i32,
    code: &mut i32,
) {
    (*copy, *keep, *code) = (*value, 1, 0);
}

#[unsafe(no_mangle)]
extern "C" fn pmpi_dup_fn_(_: usize, _: usize, _: usize, value: &i32, copy: &mut i32, keep: &mut i32, code: &mut i32) {
    (*copy, *keep, *code) = (*value, 1, 0);
}

#[unsafe(no_mangle)]
extern "C" fn pmpi_null_copy_fn_(_: usize, _: usize, _: usize, _: usize, _: usize, keep: &mut i32, code: &mut i32) {
    (*keep, *code) = (0, 0);
}

#[unsafe(no_mangle)]
extern "C" fn pmpi_null_delete_fn_(_: usize, _: usize, _: usize, _: usize, code: &mut i32) {
    *code = 0;
}

#[unsafe(no_mangle)]
extern "C" fn pmpi_conversion_fn_null_(_: usize, _: usize, _: usize, _: usize, _: usize, _: usize, code: &mut i32) {
    *code = 0;
}

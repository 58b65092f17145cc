//! Questions about the ABI and its Fortran side.

use super::prelude::*;

pub fn abi_get_version(caller: Caller, major: Out<i64>, minor: Out<i64>) -> Result<()> {
    let version = |part| if caller.abi.is_standard() { caller.abi.value(part) } else { -1 };
    major.set(version(MPI_ABI_VERSION));
    minor.give(version(MPI_ABI_SUBVERSION))
}

pub fn abi_get_info(info: Out<Handle<kind::Info>>) -> Result<()> {
    let sizes = ["mpi_aint_size", "mpi_count_size", "mpi_offset_size"].map(|key| (key, "8"));
    info.give(Info::from_iter(sizes).into_handle()?)
}

/// What the Fortran datatypes assume of the compiler.
fn fortran_info() -> Info {
    let sizes = [
        ("mpi_logical_size", "4"),
        ("mpi_integer_size", "4"),
        ("mpi_real_size", "4"),
        ("mpi_double_precision_size", "8"),
    ];
    let mut info = Info::from_iter(sizes);
    let sized = [
        ("logical", &[1, 2, 4, 8, 16][..]),
        ("integer", &[1, 2, 4, 8, 16]),
        ("real", &[2, 4, 8, 16]),
        ("complex", &[4, 8, 16, 32]),
    ];
    for (name, sizes) in sized {
        sizes.iter().for_each(|size| info.set(format!("mpi_{name}{size}_supported"), "true"));
    }
    info.set("mpi_double_complex_supported", "true");
    info
}

pub fn abi_get_fortran_info(info: Out<Handle<kind::Info>>) -> Result<()> {
    info.give(fortran_info().into_handle()?)
}

pub fn abi_set_fortran_info(_info: Info) -> Result<()> {
    fail!(Abi, "the sizes of the Fortran types are already set: MPI_Abi_get_fortran_info gives them")
}

/// The bytes of `.TRUE.` and `.FALSE.` in a `LOGICAL` of `size` bytes.
fn booleans(size: usize) -> Result<[Vec<u8>; 2]> {
    if !matches!(size, 1 | 2 | 4 | 8 | 16) {
        fail!(Arg, "logical_size is {size}, but it must be 1, 2, 4, 8 or 16");
    }
    Ok([1_u128, 0].map(|value| value.to_le_bytes()[..size].to_vec()))
}

pub fn abi_get_fortran_booleans(size: usize, yes: Address, no: Address, is_set: Out<bool>) -> Result<()> {
    for (address, value) in [yes, no].into_iter().zip(booleans(size)?) {
        address.bytes(0, size)?.unpack(0, &value);
    }
    is_set.give(true)
}

pub fn abi_set_fortran_booleans(size: usize, _yes: Address, _no: Address) -> Result<()> {
    booleans(size)?;
    fail!(Abi, "the values of .TRUE. and .FALSE. are already set, to 1 and 0")
}

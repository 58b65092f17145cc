//! Memory for windows.

use crate::allocation::{allocate, deallocate};
use crate::calls::prelude::*;
use crate::objects::window::WinObject;

const CACHE_LINE: usize = 64;

pub fn alloc_mem(size: usize, info: Info, base: Out<Location>) -> Result<()> {
    base.give(Location(allocate(size, alignment(&info)?)?))
}

pub fn free_mem(base: Address) -> Result<()> {
    deallocate(base.value())
}

pub fn win_attach(win: &WinObject, base: Address, size: Choice) -> Result<()> {
    Ok(win.attach(&base.bytes(0, window_size(size)?)?)?)
}

pub fn win_detach(win: &WinObject, base: Address) -> Result<()> {
    Ok(win.detach(base.value())?)
}

pub fn win_shared_query(
    win: &WinObject,
    rank: Destination,
    size: Out<usize>,
    unit: Out<usize>,
    base: Out<Location>,
) -> Result<()> {
    if win.flavor() == rankwire_engine::window::Flavor::Dynamic {
        fail!(RmaFlavor, "the window is a dynamic one, but only other kinds have memory to query");
    }
    let part = win.part(rank.0)?;
    size.set(part.size);
    unit.set(part.unit);
    base.give(Location(part.address as usize))
}

pub(super) fn window_size(size: Choice) -> Result<usize> {
    size.number().map_err(|_| size.refuse(ErrorClass::Size, "not be negative"))
}

pub(super) fn alignment(info: &Info) -> Result<usize> {
    let Some(hint) = info.get("mpi_minimum_memory_alignment") else { return Ok(CACHE_LINE) };
    match hint.parse::<usize>() {
        Ok(alignment) if alignment.is_power_of_two() => Ok(alignment.max(CACHE_LINE)),
        _ => fail!(InfoValue, "mpi_minimum_memory_alignment is {hint:?}, but it must be a power of two"),
    }
}

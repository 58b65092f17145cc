//! Opening and closing epochs, and completing operations within one.

use rankwire_engine::window::{LockMode, Window};

use crate::calls::prelude::*;
use crate::objects::group::GroupObject;

const ASSERTIONS: [Constant; 5] =
    [MPI_MODE_NOCHECK, MPI_MODE_NOPRECEDE, MPI_MODE_NOPUT, MPI_MODE_NOSTORE, MPI_MODE_NOSUCCEED];

/// Programs pass assertions that mean nothing to the call, so only bits that are none at all are refused.
fn checked(caller: Caller, assertions: Choice) -> Result<Choice> {
    let known = ASSERTIONS.into_iter().fold(0, |known, flag| known | caller.abi.value(flag));
    if assertions.number::<i64>()? & !known != 0 {
        return Err(assertions.refuse(ErrorClass::Assert, "be zero or a combination of the MPI_MODE_NO flags"));
    }
    Ok(assertions)
}

pub fn win_fence(caller: Caller, assertions: Choice, win: &Window) -> Result<()> {
    Ok(win.fence(checked(caller, assertions)?.includes(MPI_MODE_NOSUCCEED))?)
}

pub fn win_post(caller: Caller, origins: &GroupObject, assertions: Choice, win: &Window) -> Result<()> {
    checked(caller, assertions)?;
    Ok(win.post(origins)?)
}

pub fn win_start(caller: Caller, targets: &GroupObject, assertions: Choice, win: &Window) -> Result<()> {
    checked(caller, assertions)?;
    Ok(win.start(targets)?)
}

pub fn win_complete(win: &Window) -> Result<()> {
    Ok(win.complete()?)
}

pub fn win_wait(win: &Window) -> Result<()> {
    Ok(win.wait()?)
}

pub fn win_test(win: &Window, flag: Out<bool>) -> Result<()> {
    flag.give(win.test()?)
}

pub fn win_lock(caller: Caller, mode: Choice, rank: Destination, assertions: Choice, win: &Window) -> Result<()> {
    let modes = [(MPI_LOCK_SHARED, LockMode::Shared), (MPI_LOCK_EXCLUSIVE, LockMode::Exclusive)];
    let mode = mode.among(ErrorClass::Locktype, &modes)?;
    let unchecked = checked(caller, assertions)?.includes(MPI_MODE_NOCHECK);
    Ok(rank.0.map_or(Ok(()), |rank| win.lock(rank, mode, unchecked))?)
}

pub fn win_unlock(rank: Destination, win: &Window) -> Result<()> {
    Ok(rank.0.map_or(Ok(()), |rank| win.unlock(rank))?)
}

pub fn win_lock_all(caller: Caller, assertions: Choice, win: &Window) -> Result<()> {
    Ok(win.lock_all(checked(caller, assertions)?.includes(MPI_MODE_NOCHECK))?)
}

pub fn win_unlock_all(win: &Window) -> Result<()> {
    Ok(win.unlock_all()?)
}

#[inline(always)]
pub fn win_flush(rank: Destination, win: &Window) -> Result<()> {
    let Some(rank) = rank.0 else { return Ok(()) };
    Ok(win.flush(rank)?)
}

#[inline(always)]
pub(crate) fn win_flush_shortcut(rank: Destination, win: &Window) -> Option<()> {
    win.flush_short(rank.0?)
}

#[inline(always)]
pub fn win_flush_local(rank: Destination, win: &Window) -> Result<()> {
    let Some(rank) = rank.0 else { return Ok(()) };
    Ok(win.flush_local(rank)?)
}

pub fn win_flush_all(win: &Window) -> Result<()> {
    Ok(win.flush_all()?)
}

pub fn win_flush_local_all(win: &Window) -> Result<()> {
    Ok(win.flush_local_all()?)
}

pub fn win_sync(win: &Window) -> Result<()> {
    win.sync();
    Ok(())
}

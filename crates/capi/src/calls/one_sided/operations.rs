//! Put, get and the accumulates, with their request forms.

use rankwire_datatype::{Buffer, Op};
use rankwire_engine::window::{Place, Update};

use crate::calls::prelude::*;
use crate::objects::op::{OpObject, Operation};
use crate::objects::window::WinObject;

#[inline(always)]
pub fn put(origin: Data, target: Target, win: &WinObject) -> Result<()> {
    let origin = origin.buffer()?;
    let Some(place) = target.place else { return Ok(()) };
    Ok(win.put(&origin, place)?)
}

#[inline(always)]
pub fn get(origin: Data, target: Target, win: &WinObject) -> Result<()> {
    let origin = origin.buffer()?;
    let Some(place) = target.place else { return Ok(()) };
    Ok(win.get(&origin, place)?)
}

#[inline(always)]
pub fn accumulate(origin: Data, target: Target, op: &OpObject, win: &WinObject) -> Result<()> {
    let (origin, op) = (origin.buffer()?, builtin(op)?);
    if op == Op::NoOp {
        fail!(Op, "op is MPI_NO_OP, but that needs a result buffer: use MPI_Get_accumulate");
    }
    let Some(place) = target.place else { return Ok(()) };
    Ok(win.accumulate(&origin, None, place, Update::new(op, target.datatype)?)?)
}

pub fn get_accumulate(origin: Data, result: Data, target: Target, op: &OpObject, win: &WinObject) -> Result<()> {
    let (result, op) = (result.buffer()?, builtin(op)?);
    let origin = if op == Op::NoOp { Buffer::empty() } else { origin.buffer()? };
    let Some(place) = target.place else { return Ok(()) };
    Ok(win.accumulate(&origin, Some(&result), place, Update::new(op, target.datatype)?)?)
}

#[inline(always)]
pub fn fetch_and_op(
    origin: Address,
    result: Address,
    datatype: &TypeObject,
    rank: Destination,
    displacement: isize,
    op: &OpObject,
    win: &WinObject,
) -> Result<()> {
    let op = builtin(op)?;
    let Some(rank) = rank.0 else { return Ok(()) };
    let Some(size) = datatype.dense_size() else {
        return fetch_with_layout([origin, result], datatype, rank, displacement, op, win);
    };
    let (origin, result) = (origin.bytes(0, if op == Op::NoOp { 0 } else { size })?, result.bytes(0, size)?);
    let place = Place::contiguous(rank, displacement, size);
    Ok(win.accumulate(&origin, Some(&result), place, Update::new(op, datatype.datatype())?)?)
}

#[inline(never)]
fn fetch_with_layout(
    [origin, result]: [Address; 2],
    datatype: &TypeObject,
    rank: u32,
    displacement: isize,
    op: Op,
    win: &WinObject,
) -> Result<()> {
    let datatype = datatype.committed()?;
    let (origin, result) = (origin.buffer(0, usize::from(op != Op::NoOp), datatype)?, result.buffer(0, 1, datatype)?);
    let place = Place::typed(rank, displacement, 1, datatype)?;
    Ok(win.accumulate(&origin, Some(&result), place, Update::new(op, datatype)?)?)
}

pub fn compare_and_swap(
    new: Address,
    expected: Address,
    result: Address,
    datatype: &TypeObject,
    rank: Destination,
    displacement: isize,
    win: &WinObject,
) -> Result<()> {
    let Some(element) = datatype.datatype().made_of().filter(|_| datatype.is_permanent()) else {
        fail!(Type, "the datatype is a derived one, but it must be an integer, a logical or MPI_BYTE");
    };
    let Some(rank) = rank.0 else { return Ok(()) };
    let [new, expected, result] = [new, expected, result].map(|address| address.bytes(0, element.size()));
    Ok(win.compare_and_swap([&new?, &expected?, &result?], rank, displacement, element)?)
}

pub fn rput(origin: Data, target: Target, win: &WinObject, request: Out<Request>) -> Result<()> {
    put(origin, target, win)?;
    request.give(follow(target, win)?)
}

pub fn rget(origin: Data, target: Target, win: &WinObject, request: Out<Request>) -> Result<()> {
    get(origin, target, win)?;
    request.give(follow(target, win)?)
}

pub fn raccumulate(origin: Data, target: Target, op: &OpObject, win: &WinObject, request: Out<Request>) -> Result<()> {
    accumulate(origin, target, op, win)?;
    request.give(follow(target, win)?)
}

pub fn rget_accumulate(
    origin: Data,
    result: Data,
    target: Target,
    op: &OpObject,
    win: &WinObject,
    request: Out<Request>,
) -> Result<()> {
    get_accumulate(origin, result, target, op, win)?;
    request.give(follow(target, win)?)
}

/// The request of the operation that has just started.
fn follow(target: Target, win: &WinObject) -> Result<Request> {
    Ok(target.place.map_or(Ok(Request::COMPLETE), |place| win.request(place.rank()))?)
}

#[inline(always)]
fn builtin(op: &OpObject) -> Result<Op> {
    match **op {
        Operation::Builtin(op) => Ok(op),
        Operation::User { .. } => fail!(Op, "op is from MPI_Op_create, but one-sided calls take only predefined ones"),
    }
}

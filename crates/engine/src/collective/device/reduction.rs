//! Reductions on the ranks' devices.

use std::future::poll_fn;
use std::ops::Range;
use std::task::Poll;

use rankwire_datatype::{Buffer, Kernel, Typed};
use rankwire_device::{Reducer, Scratch, Work};

use super::{Delivery, Flow, is_chosen};
use crate::Result;
use crate::collective::alltoall::pairwise;
use crate::collective::binomial::distances;
use crate::collective::memory::Packed;
use crate::collective::pieces::share;
use crate::collective::{Blocks, Call, Reduction, Team, Way};
use crate::memory::Snapshot;

/// A reduction needs this much for each rank, since each has a message for every other.
const SHORTEST_SHARE: usize = 4 << 10;

/// Contiguous memory, with what owns it if it is not the program's.
struct Room {
    buffer: Buffer,
    _device: Option<Scratch>,
    _host: Option<Snapshot>,
}

impl Room {
    /// On the device of `beside`, if that has one with enough memory.
    fn new(beside: &Buffer, len: usize) -> Self {
        if let Some(scratch) = Scratch::beside(beside, len) {
            return Self { buffer: scratch.buffer(), _device: Some(scratch), _host: None };
        }
        let mut blank = Snapshot::blank(len);
        Self { buffer: blank.buffer(), _device: None, _host: Some(blank) }
    }

    /// Room for the packed bytes of a buffer that has gaps.
    fn unless_contiguous(buffer: &Buffer) -> Option<Self> {
        buffer.start().is_none().then(|| Self::new(buffer, buffer.len()))
    }
}

fn part(whole: &Buffer, range: Range<usize>) -> Buffer {
    whole.part(range.start, range.len()).expect("it is contiguous")
}

/// Does a long reduction if it suits the devices, and says whether it did. Each rank collects one share of all the
/// vectors, evaluates the tree over them where its own vector is, and hands out the result.
///
/// Two exchanges; a rank sends at most `2m` bytes, and holds `m` extra.
pub async fn reduce(
    call: &Call<'_>,
    op: &Reduction,
    (input, output): (&Typed, Option<&Typed>),
    delivery: Delivery<'_>,
) -> Result<bool> {
    let call = &call.taking(Way::Devices);
    let (team, len) = (call.team(), input.len());
    let (me, size) = (team.rank(), team.size());
    let (&Reduction::Builtin(op), Some(named)) = (op, input.datatype().made_of()) else { return Ok(false) };
    let Some(arithmetic) = Reducer::find(op, named).zip(Kernel::find(op, named)) else { return Ok(false) };
    let share_of = |rank: u32| match delivery {
        Delivery::Blocks(bounds) => bounds[rank as usize]..bounds[rank as usize + 1],
        _ => share(len, named.size(), size, rank),
    };
    let average = len / size as usize;
    if average < SHORTEST_SHARE
        || (0..size).any(|rank| share_of(rank).len() > 2 * average)
        || !is_chosen(call, Flow::Reduction(delivery, arithmetic.1)).await?
    {
        return Ok(false);
    }

    let (input, own) = (input.buffer(), share_of(me).len());
    let room = Room::new(&input, own * size as usize);
    let leaves: Vec<_> = (0..size as usize).map(|rank| part(&room.buffer, rank * own..(rank + 1) * own)).collect();
    let packed = Room::unless_contiguous(&input).inspect(|packed| packed.buffer.copy_from(&input));
    let vector = packed.as_ref().map_or(&input, |packed| &packed.buffer);
    exchange(&team, |rank| part(vector, share_of(rank)), |rank| leaves[rank as usize].clone()).await?;
    drop(packed);

    for mut work in evaluate(&leaves, arithmetic, matches!(delivery, Delivery::Prefix { .. }))? {
        poll_fn(|_| {
            // No event rings a doorbell, so nobody may sleep meanwhile.
            call.comm.engine().wake_sleepers();
            if work.is_over() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    let output = output.map_or(Buffer::empty(), Typed::buffer);
    let packed = Room::unless_contiguous(&output);
    let result = packed.as_ref().map_or(&output, |packed| &packed.buffer);
    let leaf_for = |rank: u32| match delivery {
        Delivery::Everyone => Some(size - 1),
        Delivery::Root(root) => (rank == root).then_some(size - 1),
        Delivery::Blocks(_) => (rank == me).then_some(size - 1),
        Delivery::Prefix { inclusive } => rank.checked_sub((!inclusive).into()),
    };
    let place_for = |rank: u32| match delivery {
        Delivery::Blocks(_) if rank == me => result.clone(),
        Delivery::Blocks(_) => Buffer::empty(),
        _ if result.is_empty() => Buffer::empty(),
        _ => part(result, share_of(rank)),
    };
    exchange(&team, |rank| leaf_for(rank).map_or(Buffer::empty(), |leaf| leaves[leaf as usize].clone()), place_for)
        .await?;
    packed.inspect(|packed| output.copy_from(&packed.buffer));
    Ok(true)
}

async fn exchange(team: &Team<'_>, send: impl Fn(u32) -> Buffer, recv: impl Fn(u32) -> Buffer) -> Result<()> {
    recv(team.rank()).copy_from(&send(team.rank()));
    let (send, recv) = ((0..team.size()).map(send).collect(), (0..team.size()).map(recv).collect());
    pairwise::alltoall(team, &Blocks::listed(send), &Blocks::listed(recv)).await
}

/// Leaves the value of the whole tree in the last leaf; with `prefixes`, that of the tree up to each leaf in it.
fn evaluate(leaves: &[Buffer], (on_device, on_host): (Reducer, Kernel), prefixes: bool) -> Result<Vec<Work>> {
    let mut started = Vec::new();
    for width in distances(leaves.len() as u32).map(|width| width as usize) {
        for (lower, upper) in leaves.chunks(2 * width).filter_map(|pair| pair.split_at_checked(width)) {
            let left = &lower[width - 1];
            for right in upper.iter().rev().take(if prefixes { width } else { 1 }) {
                if let Some(work) = on_device.fold_left(left, right) {
                    started.push(work?);
                } else {
                    let mut right = Packed::load(right.clone())?;
                    on_host.fold_left(&Packed::apart_from(left.clone(), &right)?, &mut right);
                    right.store();
                }
            }
        }
    }
    Ok(started)
}

/// `inout = input op inout` on their device, if they have one and it can.
pub fn reduce_local(input: &Typed, inout: &Typed, op: &Reduction) -> Option<Result<()>> {
    let &Reduction::Builtin(op) = op else { return None };
    let work = Reducer::find(op, inout.datatype().made_of()?)?.fold_left(&input.buffer(), &inout.buffer())?;
    Some(work.map(drop).map_err(Into::into))
}

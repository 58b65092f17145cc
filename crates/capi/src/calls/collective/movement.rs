//! Collectives that move data without combining it.

use rankwire_datatype::Buffer;
use rankwire_engine::collective::*;

use crate::calls::prelude::*;

#[inline(always)]
pub fn barrier(comm: &Arc<Comm>, form: Form) -> Result<()> {
    if matches!(form, Form::Blocking)
        && let Some(result) = comm.short_barrier()
    {
        return Ok(result?);
    }
    general_barrier(comm, form)
}

#[inline(never)]
fn general_barrier(comm: &Arc<Comm>, form: Form) -> Result<()> {
    form.run(comm, Barrier)
}

pub fn bcast(data: Data, root: Root, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let buffer = if root == Root::Elsewhere { Buffer::empty() } else { data.buffer()? };
    form.run(comm, Bcast { buffer, root })
}

/// How many ranks the blocks of a call are for.
fn partners(comm: &Comm) -> usize {
    comm.targets().size() as usize
}

/// This rank's one block, unless it is in place, or the rank is on the root's side of an intercommunicator.
fn own_block(data: Data, root: Option<Root>) -> Result<Option<Buffer>> {
    let takes_part = matches!(root, None | Some(Root::Rank(_)));
    data.unless_in_place().filter(|_| takes_part).map(Data::buffer).transpose()
}

/// Refuses a block that this rank would send to itself from the very place where it receives it.
fn check_apart(comm: &Comm, own: Option<&Buffer>, among_all: impl FnOnce(usize) -> Result<Buffer>) -> Result<()> {
    let own = own.filter(|own| !own.is_empty() && comm.remote_group().is_none()).and_then(Buffer::start);
    if own.is_some() && own == among_all(comm.rank() as usize)?.start() {
        fail!(
            Buffer,
            "this rank's block is the same in sendbuf and recvbuf, but they must not overlap: use MPI_IN_PLACE"
        );
    }
    Ok(())
}

/// The equal blocks of all ranks, which must be apart from this rank's `own`.
fn equal(all: Data, own: Option<&Buffer>, comm: &Comm) -> Result<Blocks> {
    check_apart(comm, own, |rank| all.block(rank))?;
    all.repeating()
}

/// The same for blocks of any size and place.
fn listed(all: Vec<Buffer>, own: Option<&Buffer>, comm: &Comm) -> Result<Blocks> {
    check_apart(comm, own, |rank| Ok(all[rank].clone()))?;
    Ok(Blocks::listed(all))
}

/// This rank's block, and those of all ranks, which only the root has.
fn rooted(
    own: Data,
    root: Root,
    comm: &Comm,
    all: impl FnOnce(Option<&Buffer>) -> Result<Blocks>,
) -> Result<(Option<Buffer>, Blocks)> {
    let own = own_block(own, Some(root))?;
    let all = if root.is_caller(comm) { all(own.as_ref())? } else { Blocks::default() };
    Ok((own, all))
}

pub fn gather(send: Data, recv: Data, root: Root, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (send, recv) = rooted(send, root, comm, |own| equal(recv, own, comm))?;
    form.run(comm, Gather { send, recv, root })
}

pub fn gatherv(send: Data, recv: BlockList, root: Root, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (send, recv) = rooted(send, root, comm, |own| listed(recv.blocks(partners(comm))?, own, comm))?;
    form.run(comm, Gatherv(Gather { send, recv, root }))
}

pub fn scatter(send: Data, recv: Data, root: Root, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (recv, send) = rooted(recv, root, comm, |own| equal(send, own, comm))?;
    form.run(comm, Scatter { send, recv, root })
}

pub fn scatterv(send: BlockList, recv: Data, root: Root, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (recv, send) = rooted(recv, root, comm, |own| listed(send.blocks(partners(comm))?, own, comm))?;
    form.run(comm, Scatterv(Scatter { send, recv, root }))
}

pub fn allgather(send: Data, recv: Data, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let send = own_block(send, None)?;
    form.run(comm, Allgather { recv: equal(recv, send.as_ref(), comm)?, send })
}

pub fn allgatherv(send: Data, recv: BlockList, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let send = own_block(send, None)?;
    form.run(comm, Allgather { recv: listed(recv.blocks(partners(comm))?, send.as_ref(), comm)?, send })
}

pub fn alltoall(send: Data, recv: Data, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let send = send.unless_in_place();
    let own = send.map(|send| send.block(comm.rank() as usize)).transpose()?;
    form.run(comm, Alltoall { send: send.map(Data::repeating).transpose()?, recv: equal(recv, own.as_ref(), comm)? })
}

pub fn alltoallv(send: BlockList, recv: BlockList, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let send = (!send.address.is(MPI_IN_PLACE)).then(|| send.blocks(partners(comm))).transpose()?;
    exchange(send, recv.blocks(partners(comm))?, comm, form)
}

pub fn alltoallw(send: MixedBlockList, recv: MixedBlockList, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let send = (!send.address.is(MPI_IN_PLACE)).then(|| send.blocks(partners(comm))).transpose()?;
    exchange(send, recv.blocks(partners(comm))?, comm, form)
}

fn exchange(send: Option<Vec<Buffer>>, recv: Vec<Buffer>, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let recv = listed(recv, send.as_ref().and_then(|blocks| blocks.get(comm.rank() as usize)), comm)?;
    form.run(comm, Alltoall { send: send.map(Blocks::listed), recv })
}

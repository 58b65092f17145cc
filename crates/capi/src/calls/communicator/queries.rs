//! Questions about communicators, and their names and hints.

use crate::calls::prelude::*;

#[inline(always)]
pub fn comm_size(comm: &Arc<Comm>, size: Out<u32>) -> Result<()> {
    size.give(comm.size())
}

#[inline(always)]
pub fn comm_rank(comm: &Arc<Comm>, rank: Out<u32>) -> Result<()> {
    rank.give(comm.rank())
}

pub fn comm_group(comm: &CommObject, group: Out<Handle<kind::Group>>) -> Result<()> {
    group.give(comm.lineage().group_handle(comm.engine_comm()?.group().clone())?)
}

pub fn comm_test_inter(comm: &Arc<Comm>, flag: Out<bool>) -> Result<()> {
    flag.give(comm.remote_group().is_some())
}

pub fn comm_remote_size(comm: &Arc<Comm>, size: Out<u32>) -> Result<()> {
    size.give(remote_group(comm)?.size())
}

pub fn comm_remote_group(comm: &CommObject, group: Out<Handle<kind::Group>>) -> Result<()> {
    group.give(comm.lineage().group_handle(remote_group(comm.engine_comm()?)?.clone())?)
}

fn remote_group(comm: &Comm) -> Result<&rankwire_engine::Group> {
    let Some(group) = comm.remote_group() else {
        fail!(Comm, "comm is an intracommunicator, but only an intercommunicator has a remote group");
    };
    Ok(group)
}

pub fn comm_compare(first: &Arc<Comm>, second: &Arc<Comm>, result: Out<Constant>) -> Result<()> {
    result.give(crate::calls::group::similarity(first.compare(second)))
}

pub fn comm_set_name(comm: &CommObject, Caption(name): Caption) -> Result<()> {
    comm.set_name(&name);
    Ok(())
}

pub fn comm_get_name(comm: Option<&CommObject>, name: TextOut, length: Out<usize>) -> Result<()> {
    CommObject::get_name(comm, name, length)
}

pub fn comm_set_info(comm: &CommObject, info: Info) -> Result<()> {
    comm.set_hints(&info);
    Ok(())
}

pub fn comm_get_info(comm: &CommObject, info: Out<Handle<kind::Info>>) -> Result<()> {
    info.give(comm.hints().into_handle()?)
}

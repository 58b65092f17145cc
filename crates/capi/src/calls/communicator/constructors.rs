//! Making and freeing communicators.

use std::ffi::OsString;

use rankwire_engine::{Bridge, SplitType};

use crate::calls::prelude::*;
use crate::objects::communicator::Communicator;
use crate::objects::errhandler::ErrhandlerObject;
use crate::objects::group::GroupObject;
use crate::objects::session::ProcessSet;

pub fn comm_dup(comm: &CommObject, new: NewComm) -> Result<()> {
    comm_dup_with_info(comm, Info::default(), new)
}

pub fn comm_dup_with_info(comm: &CommObject, info: Info, new: NewComm) -> Result<()> {
    let copy = comm.child(comm.engine_comm()?.dup()?.into())?;
    finish_duplicate(comm, copy, &info, new)
}

pub fn comm_idup(comm: &CommObject, new: NewComm, request: Out<Request>) -> Result<()> {
    comm_idup_with_info(comm, Info::default(), new, request)
}

/// The handle is valid at once, and the attributes are those of this moment.
pub fn comm_idup_with_info(comm: &CommObject, info: Info, new: NewComm, request: Out<Request>) -> Result<()> {
    let (pending, started) = comm.engine_comm()?.idup()?;
    request.set(started);
    finish_duplicate(comm, comm.child(pending.into())?, &info, new)
}

fn finish_duplicate(original: &CommObject, copy: Arc<CommObject>, info: &Info, new: NewComm) -> Result<()> {
    copy.set_hints(info);
    new.set(Handle::NULL);
    new.give(copy.copy_attributes(original)?)
}

pub fn comm_create(comm: &CommObject, group: &GroupObject, new: NewComm) -> Result<()> {
    new.give(comm.child_handle(comm.engine_comm()?.create(group)?)?)
}

pub fn comm_create_group(comm: &CommObject, group: &GroupObject, tag: Tag, new: NewComm) -> Result<()> {
    new.give(comm.child_handle(comm.engine_comm()?.create_group(group, tag.0)?)?)
}

pub fn comm_split(comm: &CommObject, color: Choice, key: i32, new: NewComm) -> Result<()> {
    new.give(comm.child_handle(comm.engine_comm()?.split(color.or_undefined()?, key)?)?)
}

pub fn comm_split_type(comm: &CommObject, split_type: Choice, key: i32, info: Info, new: NewComm) -> Result<()> {
    if let Some(name) = info.get("mpi_pset_name").filter(|_| split_type.is(MPI_COMM_TYPE_RESOURCE_GUIDED)) {
        let parent = comm.engine_comm()?;
        let color = ProcessSet::named(name).ok().and_then(|set| set.color_in(parent));
        return new.give(comm.child_handle(parent.split(color, key)?)?);
    }
    let guided = (info.get("mpi_hw_resource_type") == Some("mpi_shared_memory")).then_some(SplitType::Shared);
    // MPICH's extension groups ranks that share a directory. Those of one host that can see it are known to.
    let directory = info.get("nbhd_common_dirname").filter(|name| std::path::Path::new(name).is_dir());
    let options = [
        (MPI_COMM_TYPE_SHARED, Some(SplitType::Shared)),
        (MPI_COMM_TYPE_HW_GUIDED, guided),
        (MPI_COMM_TYPE_RESOURCE_GUIDED, guided),
        (MPI_COMM_TYPE_HW_UNGUIDED, Some(SplitType::HardwareUnguided)),
        (MPIX_COMM_TYPE_NEIGHBORHOOD, directory.map(|_| SplitType::Shared)),
        (MPI_UNDEFINED, None),
    ];
    let by = split_type.among(ErrorClass::Arg, &options)?;
    new.give(comm.child_handle(comm.engine_comm()?.split_type(by, key)?)?)
}

pub fn intercomm_create(
    local: &CommObject,
    local_leader: u32,
    peer: Lazy<&Arc<Comm>>,
    remote_leader: Lazy<u32>,
    tag: Lazy<Tag>,
    new: NewComm,
) -> Result<()> {
    let comm = local.engine_comm()?;
    let bridge = match comm.rank() == local_leader {
        true => Some(Bridge { comm: peer.get()?, remote_leader: remote_leader.get()?, tag: tag.get()?.0 }),
        false => None,
    };
    new.give(local.child_handle(Some(comm.intercomm_create(local_leader, bridge)?))?)
}

pub fn intercomm_merge(comm: &CommObject, high: bool, new: NewComm) -> Result<()> {
    new.give(comm.child_handle(Some(comm.engine_comm()?.merge(high)?))?)
}

pub fn comm_create_from_group(
    group: &GroupObject,
    tag: OsString,
    info: Info,
    handler: &ErrhandlerObject,
    new: NewComm,
) -> Result<()> {
    new.give(without_parent(Comm::from_group(process::engine()?, group, &tag)?, group, &info, handler)?)
}

pub fn intercomm_create_from_groups(
    local: &GroupObject,
    local_leader: u32,
    remote: Lazy<&GroupObject>,
    remote_leader: Lazy<u32>,
    tag: OsString,
    info: Info,
    handler: &ErrhandlerObject,
    new: NewComm,
) -> Result<()> {
    let engine = process::engine()?;
    let remote = match local.rank_of(engine.me()) == Some(local_leader) {
        true => Some((&***remote.get()?, remote_leader.get()?)),
        false => None,
    };
    let comm = Comm::inter_from_groups(engine, (local, local_leader), remote, &tag)?;
    new.give(without_parent(comm, local, &info, handler)?)
}

fn without_parent(
    comm: Option<Arc<Comm>>,
    group: &GroupObject,
    info: &Info,
    handler: &ErrhandlerObject,
) -> Result<Handle<kind::Comm>> {
    let Some(comm) = comm else { return Ok(Handle::NULL) };
    let object = CommObject::create(Communicator::from(comm).descending_from(&group.lineage))?;
    object.set_hints(info);
    object.set_errhandler(handler).inspect_err(|_| _ = object.release())?;
    Ok(object.handle())
}

pub fn comm_free(comm: InOut<&CommObject>) -> Result<()> {
    comm.free_with_attributes()
}

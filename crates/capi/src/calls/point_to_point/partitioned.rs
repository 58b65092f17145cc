//! Partitioned sends and receives.

use rankwire_datatype::Typed;
use rankwire_engine::Source;

use super::requests::control;
use crate::calls::prelude::*;

/// The whole buffer, whose partitions have `count` elements each.
fn whole(address: Address, partitions: usize, count: usize, datatype: &TypeObject) -> Result<Typed> {
    let Some(elements) = partitions.checked_mul(count) else {
        fail!(Count, "{partitions} partitions of {count} elements are more than memory can hold");
    };
    address.elements(elements, datatype.committed()?)
}

pub fn psend_init(
    address: Address,
    partitions: usize,
    count: usize,
    datatype: &TypeObject,
    to: Destination,
    tag: Tag,
    comm: &Arc<Comm>,
    _info: Info,
    request: Out<Request>,
) -> Result<()> {
    request.give(comm.psend_init(whole(address, partitions, count, datatype)?, partitions, to.0, tag.0)?)
}

pub fn precv_init(
    address: Address,
    partitions: usize,
    count: usize,
    datatype: &TypeObject,
    from: Source,
    tag: Tag,
    comm: &Arc<Comm>,
    _info: Info,
    request: Out<Request>,
) -> Result<()> {
    request.give(comm.precv_init(whole(address, partitions, count, datatype)?, partitions, from, tag.0)?)
}

pub fn pready(partition: usize, request: Request) -> Result<()> {
    pready_range(partition, partition, request)
}

pub fn pready_range(low: usize, high: usize, request: Request) -> Result<()> {
    control(request, |engine, request| engine.mark_ready(request, std::iter::once(low..high + 1)))
}

pub fn pready_list(length: usize, partitions: Array<usize>, request: Request) -> Result<()> {
    let ranges = partitions.read(length)?.into_iter().map(|partition| partition..partition + 1);
    control(request, |engine, request| engine.mark_ready(request, ranges))
}

pub fn parrived(request: Option<Request>, partition: usize, flag: Out<bool>) -> Result<()> {
    let Some(request) = request else { return flag.give(true) };
    flag.give(control(request, |engine, request| engine.has_arrived(request, partition))?)
}

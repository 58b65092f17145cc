//! Groups.

use rankwire_engine::{RankRange, Similarity};

use super::prelude::*;
use crate::objects::group::GroupObject;

type NewGroup = Out<Handle<kind::Group>>;

pub fn group_size(group: &GroupObject, size: Out<u32>) -> Result<()> {
    size.give(group.size())
}

pub fn group_rank(group: &GroupObject, rank: Out<Option<u32>>) -> Result<()> {
    rank.give(if group.is_empty() { None } else { group.rank_of(process::engine()?.me()) })
}

pub fn group_translate_ranks(
    caller: Caller,
    from: &GroupObject,
    count: usize,
    ranks: Array<i32>,
    to: &GroupObject,
    translated: ArrayOut<i64>,
) -> Result<()> {
    let (ranks, translated) = (ranks.first(count)?, translated.first(count)?);
    for index in 0..count {
        let rank = match ranks.get(index)? {
            null if caller.abi.value(MPI_PROC_NULL) == null.into() => null.into(),
            rank => from.translate(rank, to)?.map_or(caller.abi.value(MPI_UNDEFINED), i64::from),
        };
        translated.set(index, rank);
    }
    Ok(())
}

pub fn group_compare(first: &GroupObject, second: &GroupObject, result: Out<Constant>) -> Result<()> {
    result.give(similarity(first.compare(second)))
}

pub(super) fn similarity(similarity: Similarity) -> Constant {
    match similarity {
        Similarity::Identical => MPI_IDENT,
        Similarity::Congruent => MPI_CONGRUENT,
        Similarity::Similar => MPI_SIMILAR,
        Similarity::Unequal => MPI_UNEQUAL,
    }
}

pub fn group_union(first: &GroupObject, second: &GroupObject, new: NewGroup) -> Result<()> {
    let origin = if first.is_empty() { second } else { first };
    new.give(origin.lineage.group_handle(first.union(second))?)
}

pub fn group_intersection(first: &GroupObject, second: &GroupObject, new: NewGroup) -> Result<()> {
    new.give(first.lineage.group_handle(first.intersection(second))?)
}

pub fn group_difference(first: &GroupObject, second: &GroupObject, new: NewGroup) -> Result<()> {
    new.give(first.lineage.group_handle(first.difference(second))?)
}

pub fn group_incl(group: &GroupObject, count: usize, ranks: Array<i32>, new: NewGroup) -> Result<()> {
    new.give(group.lineage.group_handle(group.include(&read_ranks(group, count, ranks)?)?)?)
}

pub fn group_excl(group: &GroupObject, count: usize, ranks: Array<i32>, new: NewGroup) -> Result<()> {
    new.give(group.lineage.group_handle(group.exclude(&read_ranks(group, count, ranks)?)?)?)
}

fn read_ranks(group: &GroupObject, count: usize, ranks: Array<i32>) -> Result<Vec<i32>> {
    if count > group.size() as usize {
        fail!(Arg, "n is {count}, but the group has only {} ranks", group.size());
    }
    ranks.read(count)
}

pub fn group_range_incl(group: &GroupObject, count: usize, ranges: Array<i32>, new: NewGroup) -> Result<()> {
    new.give(group.lineage.group_handle(group.include_ranges(&read_ranges(count, ranges)?)?)?)
}

pub fn group_range_excl(group: &GroupObject, count: usize, ranges: Array<i32>, new: NewGroup) -> Result<()> {
    new.give(group.lineage.group_handle(group.exclude_ranges(&read_ranges(count, ranges)?)?)?)
}

fn read_ranges(count: usize, ranges: Array<i32>) -> Result<Vec<RankRange>> {
    Ok(ranges.read(3 * count)?.as_chunks().0.to_vec())
}

pub fn group_free(group: InOut<&GroupObject>) -> Result<()> {
    group.free()
}

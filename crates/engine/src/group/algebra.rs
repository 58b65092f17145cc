//! Making groups from groups, and comparing them.

use super::Group;
use crate::{Result, fail};

/// The ranks `first`, `first + stride`, and so on, as far as `last`: `[first, last, stride]`.
pub type RankRange = [i32; 3];

/// How alike two groups or two communicators are, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Similarity {
    /// Groups with the same members in the same order, or one communicator twice.
    Identical,
    /// Two communicators whose groups are identical.
    Congruent,
    /// The same members in another order.
    Similar,
    /// Different members.
    Unequal,
}

/// Distinct ranks of a group, in the order in which the program named them.
struct Choice {
    ranks: Vec<u32>,
    is_chosen: Vec<bool>,
}

impl Choice {
    fn of_ranks(group: &Group, ranks: &[i32]) -> Result<Self> {
        let mut choice = Self { ranks: Vec::new(), is_chosen: vec![false; group.size() as usize] };
        ranks.iter().try_for_each(|&rank| choice.add(group, rank))?;
        Ok(choice)
    }

    fn of_ranges(group: &Group, ranges: &[RankRange]) -> Result<Self> {
        let mut choice = Self::of_ranks(group, &[])?;
        for &[first, last, stride] in ranges {
            if stride == 0 {
                fail!(Arg, "the range from {first} to {last} has stride 0, which must be positive or negative");
            }
            group.check_rank(first)?;
            let (span, step) = (i64::from(last) - i64::from(first), i64::from(stride));
            if span.signum() == -step.signum() {
                fail!(Arg, "a stride of {stride} leads from {first} away from {last}: it needs the other sign");
            }
            // Every value lies between `first` and `last`, so it fits.
            (0..=span / step).try_for_each(|index| choice.add(group, (i64::from(first) + index * step) as i32))?;
        }
        Ok(choice)
    }

    fn add(&mut self, group: &Group, rank: i32) -> Result<()> {
        let rank = group.check_rank(rank)?;
        if std::mem::replace(&mut self.is_chosen[rank as usize], true) {
            fail!(Rank, "rank {rank} is named twice, but the ranks must be distinct");
        }
        self.ranks.push(rank);
        Ok(())
    }

    fn chosen(self, group: &Group) -> Group {
        self.ranks.into_iter().map(|rank| group.peer(rank)).collect()
    }

    fn others(self, group: &Group) -> Group {
        group.peers().zip(self.is_chosen).filter_map(|(peer, is_chosen)| (!is_chosen).then_some(peer)).collect()
    }
}

impl Group {
    /// The members with these ranks, in this order.
    pub fn include(&self, ranks: &[i32]) -> Result<Self> {
        Ok(Choice::of_ranks(self, ranks)?.chosen(self))
    }

    /// All members but those with these ranks.
    pub fn exclude(&self, ranks: &[i32]) -> Result<Self> {
        Ok(Choice::of_ranks(self, ranks)?.others(self))
    }

    /// The members with ranks in these ranges, in this order.
    pub fn include_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        Ok(Choice::of_ranges(self, ranges)?.chosen(self))
    }

    /// All members but those with ranks in these ranges.
    pub fn exclude_ranges(&self, ranges: &[RankRange]) -> Result<Self> {
        Ok(Choice::of_ranges(self, ranges)?.others(self))
    }

    /// This group's members, followed by the rest of `other`'s.
    pub fn union(&self, other: &Self) -> Self {
        self.peers().chain(other.peers().filter(|&peer| !self.contains(peer))).collect()
    }

    /// The members that `other` has too, in this group's order.
    pub fn intersection(&self, other: &Self) -> Self {
        self.peers().filter(|&peer| other.contains(peer)).collect()
    }

    /// The members that `other` lacks, in this group's order.
    pub fn difference(&self, other: &Self) -> Self {
        self.peers().filter(|&peer| !other.contains(peer)).collect()
    }

    /// Whether every member is also one of `other`.
    pub fn is_subset_of(&self, other: &Self) -> bool {
        self.peers().all(|peer| other.contains(peer))
    }

    /// Whether the groups are identical, similar or unequal.
    pub fn compare(&self, other: &Self) -> Similarity {
        if self.size() != other.size() {
            Similarity::Unequal
        } else if self.peers().eq(other.peers()) {
            Similarity::Identical
        } else if self.is_subset_of(other) {
            Similarity::Similar
        } else {
            Similarity::Unequal
        }
    }

    /// The rank in `other` of this group's member `rank`, if it has one.
    pub fn translate(&self, rank: i32, other: &Self) -> Result<Option<u32>> {
        Ok(other.rank_of(self.peer(self.check_rank(rank)?)))
    }
}

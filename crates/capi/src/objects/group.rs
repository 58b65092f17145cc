//! Groups as the program sees them.

use std::ops::Deref;

use rankwire_engine::Group;

use super::session::Lineage;
use super::{Handle, Holds, Object, kind};
use crate::abi::constants::MPI_GROUP_EMPTY;
use crate::{Abi, Result};

/// What an `MPI_Group` stands for.
pub type GroupObject = Object<kind::Group>;

/// A group, with the session that it stems from. It dereferences to the engine's group.
pub struct Members {
    group: Group,
    /// What communicators that are made from it inherit.
    pub lineage: Lineage,
}

impl Deref for Members {
    type Target = Group;

    fn deref(&self) -> &Group {
        &self.group
    }
}

impl Holds for kind::Group {
    type Value = Members;

    fn predefine(abi: &'static Abi) {
        GroupObject::predefine(abi, MPI_GROUP_EMPTY, Members { group: Group::EMPTY, lineage: Lineage::WORLD });
    }
}

impl Handle<kind::Group> {
    /// A new handle for `group`, or `MPI_GROUP_EMPTY`.
    pub fn of_group(group: Group) -> Result<Self> {
        Lineage::WORLD.group_handle(group)
    }
}

impl Lineage {
    /// A new handle for a group that stems from this, or `MPI_GROUP_EMPTY`.
    pub fn group_handle(&self, group: Group) -> Result<Handle<kind::Group>> {
        match group.is_empty() {
            true => Ok(Handle::named(MPI_GROUP_EMPTY)),
            false => Handle::new(Members { group, lineage: self.clone() }),
        }
    }
}

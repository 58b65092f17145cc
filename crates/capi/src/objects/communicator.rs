//! Communicators as the program sees them.

use std::sync::{Arc, Mutex, OnceLock};

use rankwire_engine::{Comm, ContextId, PendingComm};

use super::info::Info;
use super::memory_kinds::MemoryKinds;
use super::session::Lineage;
use super::{Handle, Holds, Object, kind};
use crate::failure::fail;
use crate::{Result, lock};

/// What an `MPI_Comm` stands for.
pub type CommObject = Object<kind::Comm>;

/// The assertions that a communicator records. Matching costs the same with them as without.
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

/// A communicator, with what only its handle knows.
pub struct Communicator {
    /// Empty until the first use of a communicator from `MPI_Comm_idup`, which arrives in `pending`.
    comm: OnceLock<Arc<Comm>>,
    pending: Option<PendingComm>,
    hints: Mutex<Info>,
    /// The kinds of memory that it takes.
    pub memory_kinds: Mutex<MemoryKinds>,
    lineage: Lineage,
}

impl Holds for kind::Comm {
    type Value = Communicator;

    fn context(value: &Communicator) -> Option<ContextId> {
        value.comm.get().map(|comm| comm.context())
    }
}

impl From<Arc<Comm>> for Communicator {
    fn from(comm: Arc<Comm>) -> Self {
        Self::new(comm.into(), None)
    }
}

impl From<PendingComm> for Communicator {
    fn from(pending: PendingComm) -> Self {
        Self::new(OnceLock::new(), Some(pending))
    }
}

impl Communicator {
    fn new(comm: OnceLock<Arc<Comm>>, pending: Option<PendingComm>) -> Self {
        Self { comm, pending, hints: Mutex::default(), memory_kinds: Mutex::default(), lineage: Lineage::WORLD }
    }

    /// The engine's communicator.
    #[inline(always)]
    pub fn engine_comm(&self) -> Result<&Arc<Comm>> {
        self.ready().map_or_else(|| self.arrive(), Ok)
    }

    #[inline(always)]
    pub(crate) fn ready(&self) -> Option<&Arc<Comm>> {
        self.comm.get()
    }

    #[cold]
    #[inline(never)]
    fn arrive(&self) -> Result<&Arc<Comm>> {
        let Some(comm) = self.pending.as_ref().and_then(|pending| pending.get()) else {
            fail!(Comm, "the communicator is not ready: complete the request of MPI_Comm_idup first");
        };
        self.lineage.adopt(comm);
        Ok(self.comm.get_or_init(|| comm.clone()))
    }

    /// The same communicator, as one that stems from `lineage`.
    pub fn descending_from(self, lineage: &Lineage) -> Self {
        self.comm.get().into_iter().for_each(|comm| lineage.adopt(comm));
        Self { lineage: lineage.clone(), memory_kinds: lineage.memory_kinds().into(), ..self }
    }

    /// The session that it stems from.
    pub fn lineage(&self) -> &Lineage {
        &self.lineage
    }

    /// Takes up the hints that it knows.
    pub fn set_hints(&self, info: &Info) {
        let known = info.iter().filter(|(key, value)| ASSERTIONS.contains(key) && matches!(*value, "true" | "false"));
        known.for_each(|(key, value)| lock(&self.hints).set(key, value));
        lock(&self.memory_kinds).set_hints(info);
    }

    /// The hints in force.
    pub fn hints(&self) -> Info {
        let given = lock(&self.hints);
        let assertions = ASSERTIONS.into_iter().map(|key| (key, given.get(key).unwrap_or("false")));
        lock(&self.memory_kinds).describe(assertions.collect())
    }
}

impl CommObject {
    /// The object for a communicator that was made from this one.
    pub fn child(&self, value: Communicator) -> Result<Arc<Self>> {
        let child = Self::create(value.descending_from(&self.lineage))?;
        child.inherit_errhandler(self);
        Ok(child)
    }

    /// The handle of such an object, or the null handle for a rank that is not part of it.
    pub fn child_handle(&self, comm: Option<Arc<Comm>>) -> Result<Handle<kind::Comm>> {
        comm.map_or(Ok(Handle::NULL), |comm| Ok(self.child(comm.into())?.handle()))
    }
}

//! The hints that say which kinds of memory the library takes, and which the program promises to pass.

use super::Kind;
use super::communicator::CommObject;
use super::file::FileObject;
use super::info::Info;
use super::window::WinObject;

const OFFERED: &str = "mpi_memory_alloc_kinds";
const ASSERTED: &str = "mpi_assert_memory_alloc_kinds";

const HOST_KINDS: [&str; 5] = ["mpi", "system", "mpi:alloc_mem", "mpi:win_allocate", "mpi:win_allocate_shared"];
const CUDA_KINDS: [&str; 4] = ["cuda", "cuda:host", "cuda:device", "cuda:managed"];

fn is_supported(kind: &str) -> bool {
    HOST_KINDS.contains(&kind) || CUDA_KINDS.contains(&kind) && rankwire_device::is_supported()
}

/// What one session, communicator, window or file has been told.
#[derive(Clone, Default)]
pub struct MemoryKinds {
    /// Those that a session has asked for by name.
    requested: Vec<String>,
    asserted: Option<String>,
}

impl MemoryKinds {
    /// Those of a session that starts with these hints.
    pub fn of_session(info: &Info) -> Self {
        let requested = info.get(OFFERED).unwrap_or_default().split(',').filter(|kind| is_supported(kind));
        let mut kinds = Self { requested: requested.map(str::to_owned).collect(), asserted: None };
        kinds.set_hints(info);
        kinds
    }

    /// An assertion that names a kind which is not supported is ignored, as the standard says.
    pub fn set_hints(&mut self, info: &Info) {
        if let Some(kinds) = info.get(ASSERTED).filter(|kinds| kinds.split(',').all(is_supported)) {
            self.asserted = Some(kinds.to_owned());
        }
    }

    /// Adds the hints in force.
    pub fn describe(&self, mut hints: Info) -> Info {
        let mut offered: Vec<_> = ["mpi", "system", "cuda"].into_iter().filter(|kind| is_supported(kind)).collect();
        for kind in &self.requested {
            if !offered.contains(&kind.as_str()) {
                offered.push(kind);
            }
        }
        hints.set(OFFERED, offered.join(","));
        self.asserted.iter().for_each(|kinds| hints.set(ASSERTED, kinds));
        hints
    }

    /// Whether the program has promised memory that the host can use like any other.
    fn are_the_hosts(&self) -> bool {
        let is_the_hosts = |kind| HOST_KINDS.contains(&kind) || kind == "cuda:host";
        self.asserted.as_ref().is_some_and(|kinds| kinds.split(',').all(is_the_hosts))
    }
}

/// Whether the buffers of a call on this handle's object need no look.
pub(crate) fn are_asserted_to_be_the_hosts(kind: Kind, handle: i64) -> bool {
    let kinds = match kind {
        Kind::Comm => CommObject::find(handle).map(|comm| &comm.memory_kinds),
        Kind::Win => WinObject::find(handle).map(|win| &win.memory_kinds),
        Kind::File => FileObject::find(handle).map(|file| &file.memory_kinds),
        _ => None,
    };
    kinds.is_some_and(|kinds| crate::lock(kinds).are_the_hosts())
}

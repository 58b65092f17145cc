//! A process's hold on UCX: the devices that it has found, and what the transport can do on them.
//!
//! # Safety argument
//!
//! The context is made for workers in several threads, and outlives them and its mappings, which each keep it.
#![expect(unsafe_code)]

use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, Weak};

use super::Ucx;
use super::api::*;
use super::memory::Mapping;
use super::pinning;
use crate::network::{Abilities, Options};
use crate::thread::without_signals;
use crate::{Capabilities, Description, DeviceKind};

/// How the names of UCX's transports start, where a card moves the data.
const OVER_RDMA: [&str; 5] = ["rc_", "dc_", "ud_", "srd", "ugni_"];
/// The same, where the card also has every atomic operation.
const WITH_ATOMICS: [&str; 3] = ["rc_mlx5", "dc_mlx5", "ugni_rdma"];

/// UCX, with the devices that its settings let it use.
pub struct Context(Arc<Shared>);

pub(super) struct Shared {
    pub api: &'static Api,
    pub handle: Handle,
    pub options: Options,
    /// Whether a card moves the data, and not the kernel's TCP.
    pub has_rdma: bool,
    longest_copied: usize,
    /// As UCX names them: a transport, a slash and a device.
    resources: Vec<String>,
    /// The windows' memory, by address and length, so that all lanes share one registration.
    pub mappings: Mutex<HashMap<(usize, usize), Weak<Mapping>>>,
}

// SAFETY: see the module's argument.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

impl Context {
    /// Loads UCX, and has it look for devices. The error says what is missing.
    pub fn find(options: &Options) -> Result<Self, String> {
        let (api, mut handle) = (Api::get()?, null_mut());
        let params = ContextParams {
            field_mask: UCP_PARAM_FIELD_FEATURES
                | UCP_PARAM_FIELD_MT_WORKERS_SHARED
                | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS
                | UCP_PARAM_FIELD_ESTIMATED_NUM_PPN,
            features: UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP,
            mt_workers_shared: 1,
            estimated_num_eps: options.ranks as usize,
            estimated_num_ppn: options.ranks_on_host as usize,
            ..ContextParams::default()
        };
        // SAFETY: the parameters are as their mask says. With no configuration, UCX reads its own.
        let init = || unsafe { (api.ucp_init_version)(VERSION.0, VERSION.1, &params, null_mut(), &mut handle) };
        api.check(without_signals(init)).map_err(|cause| format!("UCX cannot start: {cause}"))?;

        let (options, mappings, longest_copied) = (*options, Mutex::default(), pinning::longest_copied());
        let mut shared =
            Shared { api, handle, options, has_rdma: false, longest_copied, resources: Vec::new(), mappings };
        (shared.has_rdma, shared.resources) =
            networks_in(&shared.report()).ok_or("UCX has found neither an RDMA device nor an interface for TCP")?;
        Ok(Self(Arc::new(shared)))
    }

    /// What `rankwire info` shows.
    pub fn description(&self) -> Description {
        let [major, minor, patch] = self.0.api.version();
        let device = format!("UCX {major}.{minor}.{patch} on {}", self.0.resources.join(", "));
        Description { name: "ucx", device, capabilities: self.0.capabilities() }
    }

    /// The kind of device.
    pub fn fabric(&self) -> String {
        if self.0.has_rdma { "RDMA" } else { "TCP" }.into()
    }

    /// Opens one lane's endpoint.
    pub fn open(&self) -> Result<Ucx, String> {
        Ucx::open(self.0.clone()).map_err(|cause| format!("UCX cannot make a worker: {cause}"))
    }
}

/// Whether a context's report lists RDMA devices, and then those, or else the interfaces for TCP. `None` for neither.
pub(super) fn networks_in(report: &str) -> Option<(bool, Vec<String>)> {
    let resources =
        report.lines().filter(|line| line.contains(" resource ")).filter_map(|line| line.split(' ').next_back());
    let named = |starts: &[&str]| -> Vec<_> {
        resources.clone().filter(|name| starts.iter().any(|start| name.starts_with(start))).map(Into::into).collect()
    };
    [(true, named(&OVER_RDMA)), (false, named(&["tcp/"]))].into_iter().find(|(_, names)| !names.is_empty())
}

impl Shared {
    pub fn capabilities(&self) -> Capabilities {
        // A piece fills one of a card's receive buffers. Over TCP, where each costs a system call, it is longer.
        let (latency_ns, megabytes_per_second, max_payload) =
            if self.has_rdma { (1200, 12_000, 8 << 10) } else { (110_000, 1000, 60 << 10) };
        let kind = DeviceKind::Network;
        Capabilities { kind, latency_ns, megabytes_per_second, max_inline: 32, max_payload, get: false }
    }

    pub fn abilities(&self) -> Abilities {
        // Both sides register their memory for each pull, which costs more than copying a shorter message.
        let (shortest_pull, longest_pull) = (256 << 10, 1 << 30);
        let takes_cuda = self.options.gpudirect && self.has_rdma && self.knows_cuda();
        Abilities {
            shortest_in_place: 1 << 10,
            posts: true,
            shortest_pull,
            longest_pull,
            takes_cuda,
            ..Abilities::NONE
        }
    }

    pub fn imitates_atomics(&self) -> bool {
        !self.resources.iter().any(|name| WITH_ATOMICS.iter().any(|start| name.starts_with(start)))
    }

    /// Whether UCX can take these bytes of the host's from where they are.
    pub fn can_send_from(&self, memory: *const [u8]) -> bool {
        !self.has_rdma || memory.len() <= self.longest_copied || pinning::is_writable(memory)
    }

    fn knows_cuda(&self) -> bool {
        let mut attributes = ContextAttributes { field_mask: UCP_ATTR_FIELD_MEMORY_TYPES, ..Default::default() };
        // SAFETY: it writes only the field that the mask names.
        let status = unsafe { (self.api.ucp_context_query)(self.handle, &mut attributes) };
        status == UCS_OK && attributes.memory_types >> UCS_MEMORY_TYPE_CUDA & 1 != 0
    }

    /// UCP tells of its devices in no other way.
    fn report(&self) -> String {
        let (mut text, mut len) = (null_mut(), 0);
        // SAFETY: closing the stream leaves `len` bytes at `text`, which are ours to free.
        unsafe {
            let stream = libc::open_memstream(&raw mut text, &raw mut len);
            if stream.is_null() {
                return String::new();
            }
            (self.api.ucp_context_print_info)(self.handle, stream);
            libc::fclose(stream);
            let report = String::from_utf8_lossy(std::slice::from_raw_parts(text.cast(), len)).into_owned();
            libc::free(text.cast());
            report
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: see the module's argument.
        unsafe { (self.api.ucp_cleanup)(self.handle) };
    }
}

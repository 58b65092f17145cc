//! Loading libfabric, and choosing the best of the devices that it offers.
//!
//! # Safety argument
//!
//! The library is never unloaded, and each function is looked up at the version whose signature is declared here.
//! An [`Info`] that it gives has all its attributes, and a [`Provider`]'s is its own copy, which nothing changes.
#![expect(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use rustix::process::{Resource, getrlimit};

use super::abi::{self, Info, Object, Pointer};
use super::slots::{FRAME, MAX_PAYLOAD};
use crate::network::order::PREFIX;
use crate::network::{Options, load_quietly};
use crate::{Capabilities, Description, DeviceKind};

const FILE: &str = "libfabric.so.1";
/// The newest behaviour that we ask for, as major and minor release. Later libraries keep to it.
const API: u32 = 1 << 16 | 17;

/// What is known of a provider's hardware, which libfabric does not tell.
#[derive(Clone, Copy)]
struct Hardware {
    latency_ns: u32,
    megabytes_per_second: u32,
    matches_tags: bool,
    does_atomics: bool,
}

impl Hardware {
    fn of(provider: &str) -> Self {
        let card = Self { latency_ns: 1000, megabytes_per_second: 12_000, matches_tags: false, does_atomics: false };
        match provider {
            "cxi" => Self { megabytes_per_second: 25_000, matches_tags: true, does_atomics: true, ..card },
            "gni" => Self { megabytes_per_second: 10_000, does_atomics: true, ..card },
            "efa" | "opx" | "psm2" => card,
            "verbs" => Self { latency_ns: 1500, ..card },
            // Any other is taken to go through the kernel, where our own TCP does better.
            _ => Self { latency_ns: 100_000, megabytes_per_second: 1000, ..card },
        }
    }
}

/// These reach one host only, and leave files behind.
const LOCAL: [&str; 2] = ["shm", "sm2"];

/// The library's own functions. All others are reached through its objects.
pub(super) struct Functions {
    version: unsafe extern "C" fn() -> u32,
    getinfo: unsafe extern "C" fn(u32, *const c_char, *const c_char, u64, *const Info, *mut *mut Info) -> c_int,
    dupinfo: unsafe extern "C" fn(*const Info) -> *mut Info,
    freeinfo: unsafe extern "C" fn(*mut Info),
    strerror: unsafe extern "C" fn(c_int) -> *const c_char,
    pub fabric: unsafe extern "C" fn(*mut abi::FabricAttr, *mut Object, Pointer) -> c_int,
}

impl Functions {
    fn load() -> Result<Self, String> {
        /// # Safety
        /// `F` is the type of that function.
        unsafe fn find<F>(library: Pointer, name: &CStr, version: &CStr) -> Result<F, String> {
            // SAFETY: the caller's promise.
            unsafe {
                NonNull::new(libc::dlvsym(library, name.as_ptr(), version.as_ptr()))
                    .map(|found| std::mem::transmute_copy(&found))
            }
            .ok_or_else(|| format!("libfabric is too old: it lacks {name:?} of {version:?}"))
        }
        // SAFETY: see the module's argument.
        unsafe {
            let library = Library::open(Some(FILE), RTLD_NOW | RTLD_LOCAL);
            // `libloading` cannot ask for a version, and the default one has other structures in each release.
            let library = library.map_err(|cause| format!("libfabric cannot be loaded: {cause}"))?.into_raw();
            Ok(Self {
                version: find(library, c"fi_version", c"FABRIC_1.0")?,
                getinfo: find(library, c"fi_getinfo", c"FABRIC_1.3")?,
                dupinfo: find(library, c"fi_dupinfo", c"FABRIC_1.3")?,
                freeinfo: find(library, c"fi_freeinfo", c"FABRIC_1.3")?,
                strerror: find(library, c"fi_strerror", c"FABRIC_1.0")?,
                fabric: find(library, c"fi_fabric", c"FABRIC_1.1")?,
            })
        }
    }

    /// What an error code of either sign means.
    pub fn explain(&self, code: c_int) -> String {
        // SAFETY: any code has a static text.
        unsafe { text((self.strerror)(code.abs())) }
    }
}

/// # Safety
/// It is null or a C string.
unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if string.is_null() { String::new() } else { unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned() }
}

/// What a provider can do on its device, and what it demands.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub capabilities: Capabilities,
    pub inject_size: usize,
    pub max_message: usize,
    /// How many operations may be in flight in each direction.
    pub sends: usize,
    pub receives: usize,
    pub gathers: bool,
    pub has_atomics: bool,
    pub imitates_atomics: bool,
    pub takes_cuda: bool,
    /// Zero unless it is to do the matching.
    pub match_bits: u32,
    pub mr_mode: c_int,
    pub av_type: c_int,
}

/// One device of libfabric, from which a process opens its endpoints.
pub struct Provider {
    pub(super) functions: &'static Functions,
    pub(super) info: NonNull<Info>,
    pub(super) limits: Limits,
    pub(super) options: Options,
    name: String,
    device: String,
    fabric: String,
}

// SAFETY: see the module's argument.
unsafe impl Send for Provider {}
// SAFETY: see the module's argument.
unsafe impl Sync for Provider {}

impl Provider {
    /// The best device among those that `FI_PROVIDER` allows. The error says what is missing.
    pub fn find(options: &Options) -> Result<Self, String> {
        static FUNCTIONS: OnceLock<Result<Functions, String>> = OnceLock::new();
        load_quietly(&defaults(options), || {
            let functions = FUNCTIONS.get_or_init(Functions::load).as_ref().map_err(String::clone)?;
            let offers = |caps| Self::offers(functions, abi::MSG | abi::RMA | caps, options);
            let tagged = if options.tag_offload == Some(false) { 0 } else { abi::TAGGED };
            // Of equals the first is taken: the one that can do most, and then the library's favourite.
            let wishes = [abi::ATOMIC | tagged, abi::ATOMIC, tagged, 0];
            let with_cuda = wishes.map(|caps| caps | abi::HMEM).into_iter().filter(|_| options.gpudirect);
            let all = with_cuda.chain(wishes).flat_map(offers);
            all.min_by_key(|offer| offer.limits.capabilities.latency_ns).ok_or_else(|| {
                let filter = std::env::var("FI_PROVIDER").map(|names| format!(" among FI_PROVIDER={names}"));
                format!("libfabric finds no device with reliable messages and RMA{}", filter.unwrap_or_default())
            })
        })
    }

    fn offers(functions: &'static Functions, caps: u64, options: &Options) -> Vec<Self> {
        // SAFETY: see the module's argument.
        unsafe {
            let Some(hints) = (functions.dupinfo)(ptr::null()).as_mut() else { return Vec::new() };
            (hints.caps, hints.mode) = (caps, abi::CONTEXT | abi::CONTEXT2);
            (*hints.ep_attr).r#type = abi::EP_RDM;
            ((*hints.tx_attr).msg_order, (*hints.rx_attr).msg_order) = (abi::ORDER_SAS, abi::ORDER_SAS);
            let domain = &mut *hints.domain_attr;
            (domain.threading, domain.data_progress) = (abi::THREAD_DOMAIN, abi::PROGRESS_MANUAL);
            domain.resource_mgmt = abi::RM_ENABLED;
            domain.mr_mode =
                abi::MR_LOCAL | abi::MR_VIRT_ADDR | abi::MR_ALLOCATED | abi::MR_PROV_KEY | abi::MR_ENDPOINT;
            domain.mr_mode |= if caps & abi::HMEM != 0 { abi::MR_HMEM } else { 0 };
            let mut list = ptr::null_mut();
            let status =
                (functions.getinfo)(API.min((functions.version)()), ptr::null(), ptr::null(), 0, hints, &mut list);
            (functions.freeinfo)(hints);
            let Some(first) = NonNull::new(list).filter(|_| status == 0) else { return Vec::new() };
            let infos = std::iter::successors(Some(first), |info| NonNull::new(info.as_ref().next));
            let offers = infos.filter_map(|info| Self::new(functions, info.as_ref(), options)).collect();
            (functions.freeinfo)(list);
            offers
        }
    }

    /// # Safety
    /// `info` is from the library.
    unsafe fn new(functions: &'static Functions, info: &Info, options: &Options) -> Option<Self> {
        // SAFETY: see the module's argument.
        let (tx, rx, endpoint, domain, name, device) = unsafe {
            let names = (text((*info.fabric_attr).prov_name), text((*info.domain_attr).name));
            (&*info.tx_attr, &*info.rx_attr, &*info.ep_attr, &*info.domain_attr, names.0, names.1)
        };
        let core = name.strip_suffix(";ofi_rxm").unwrap_or(&name);
        if LOCAL.contains(&core) || endpoint.max_msg_size < FRAME {
            return None;
        }
        let Hardware { latency_ns, megabytes_per_second, matches_tags, does_atomics } = Hardware::of(core);
        let can_match = info.caps & abi::TAGGED != 0 && domain.cq_data_size >= size_of::<u32>();
        let offloads = can_match && options.tag_offload.unwrap_or(matches_tags);
        let capabilities = Capabilities {
            kind: DeviceKind::Network,
            latency_ns,
            megabytes_per_second,
            max_inline: tx.inject_size.saturating_sub(PREFIX).min(MAX_PAYLOAD),
            max_payload: MAX_PAYLOAD,
            get: false,
        };
        let limits = Limits {
            capabilities,
            inject_size: tx.inject_size,
            max_message: endpoint.max_msg_size,
            sends: tx.size,
            receives: rx.size,
            gathers: tx.iov_limit >= 2,
            takes_cuda: options.gpudirect && info.caps & abi::HMEM != 0,
            has_atomics: info.caps & abi::ATOMIC != 0,
            imitates_atomics: !does_atomics,
            match_bits: if offloads { u64::BITS - endpoint.mem_tag_format.leading_zeros() } else { 0 },
            mr_mode: domain.mr_mode,
            av_type: domain.av_type,
        };
        let fabric = format!("{name} (address format {}, {} match bits)", info.addr_format, limits.match_bits);
        // SAFETY: the caller's promise.
        let info = NonNull::new(unsafe { (functions.dupinfo)(info) })?;
        Some(Self { functions, info, limits, options: *options, name, device, fabric })
    }

    /// The transport over this device.
    pub fn description(&self) -> Description {
        // SAFETY: see the module's argument.
        let version = unsafe { (self.functions.version)() };
        let matching = if self.limits.match_bits == 0 { "" } else { ", which matches tags" };
        let device =
            format!("{} on {} in libfabric {}.{}{matching}", self.name, self.device, version >> 16, version & 0xffff);
        Description { name: "ofi", device, capabilities: self.limits.capabilities }
    }

    /// What two processes must have in common to talk.
    pub fn fabric(&self) -> String {
        self.fabric.clone()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        // SAFETY: see the module's argument. Endpoints keep copies of what they need.
        unsafe { (self.functions.freeinfo)(self.info.as_ptr()) };
    }
}

/// The most that one endpoint's cache of registrations may pin. All of a host's share half of its memory, and all of a
/// process's half of what that may pin. Zero would mean the library's default.
pub(super) fn cache_size(options: &Options, memory: u64, pinnable: Option<u64>) -> u64 {
    let per_rank = (memory / u64::from(options.ranks_on_host)).min(pinnable.unwrap_or(u64::MAX));
    (per_rank / 2 / u64::from(options.endpoints)).max(1)
}

/// libfabric's variables, for those that the user has not set.
fn defaults(options: &Options) -> [(&'static str, String); 4] {
    let system = rustix::system::sysinfo();
    let (memory, pinnable) = (system.totalram * u64::from(system.mem_unit), getrlimit(Resource::Memlock).current);
    [
        ("FI_MR_CACHE_MAX_SIZE", cache_size(options, memory, pinnable).to_string()),
        // The other way to notice unmapped memory patches the C library.
        ("FI_MR_CACHE_MONITOR", "userfaultfd".into()),
        // Over TCP its default is 4,096, which takes 64 MiB for each endpoint.
        ("FI_OFI_RXM_MSG_RX_SIZE", "128".into()),
        // Queues are sized by this, and its default of 1,024 is more than small cards allow.
        ("FI_UNIVERSE_SIZE", options.ranks.clamp(16, 1024).to_string()),
    ]
}

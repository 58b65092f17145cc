//! The part of UCP's interface that is used, as of release 1.13. Later ones only add fields, which masks leave out.
//!
//! # Safety argument
//!
//! Each function has the type that `ucp.h` gives it, and a test checks the layouts and constants against that header.
//! The library is never unloaded. Zeroes are valid for every structure here.
#![expect(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use crate::network::{Loan, load_quietly};
use crate::thread::without_signals;

const LIBRARY: &str = "libucp.so.0";
/// The oldest release that works, and the interface that is asked of newer ones.
pub const VERSION: (c_uint, c_uint) = (1, 13);

/// Any of UCP's objects.
pub type Handle = *mut c_void;
/// Null for done, a small negative number for a failure, and otherwise a request.
pub type StatusOrRequest = *mut c_void;
pub type Status = i8;
pub type Receiver =
    unsafe extern "C" fn(*mut c_void, *const c_void, usize, *mut c_void, usize, *const c_void) -> Status;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(pub const $name: $type = $value;)*
        #[cfg(test)]
        pub const CONSTANTS: &[(&str, i64)] = &[$((stringify!($name), $name as i64)),*];
    };
}

macro_rules! structures {
    ($($name:ident = $in_c:ident { $($field:ident: $type:ty,)* })*) => {
        $(
            #[repr(C)]
            pub struct $name { $(pub $field: $type,)* }

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: see the module's argument.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*
        /// Each field, with its structure, offset and size.
        #[cfg(test)]
        pub const FIELDS: &[(&str, &str, usize, usize)] =
            &[$($((stringify!($in_c), stringify!($field), std::mem::offset_of!($name, $field), size_of::<$type>()),)*)*];
    };
}

macro_rules! functions {
    ($(fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Api { $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)* }

        impl Api {
            fn bind(library: &'static libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: see the module's argument.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

constants! {
    UCS_OK: Status = 0;
    UCS_INPROGRESS: Status = 1;
    UCS_ERR_BUSY: Status = -15;
    UCS_ERR_LAST: Status = -100;
    UCS_THREAD_MODE_SERIALIZED: c_int = 1;
    UCS_MEMORY_TYPE_HOST: c_int = 0;
    UCS_MEMORY_TYPE_CUDA: c_int = 1;
    UCP_ATTR_FIELD_MEMORY_TYPES: u64 = 1 << 2;

    UCP_PARAM_FIELD_FEATURES: u64 = 1 << 0;
    UCP_PARAM_FIELD_MT_WORKERS_SHARED: u64 = 1 << 5;
    UCP_PARAM_FIELD_ESTIMATED_NUM_EPS: u64 = 1 << 6;
    UCP_PARAM_FIELD_ESTIMATED_NUM_PPN: u64 = 1 << 7;
    UCP_FEATURE_RMA: u64 = 1 << 1;
    UCP_FEATURE_AMO32: u64 = 1 << 2;
    UCP_FEATURE_AMO64: u64 = 1 << 3;
    UCP_FEATURE_WAKEUP: u64 = 1 << 4;
    UCP_FEATURE_AM: u64 = 1 << 6;

    UCP_WORKER_PARAM_FIELD_THREAD_MODE: u64 = 1 << 0;
    UCP_WORKER_PARAM_FIELD_FLAGS: u64 = 1 << 5;
    UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK: u64 = 1 << 0;
    UCP_EP_PARAM_FIELD_REMOTE_ADDRESS: u64 = 1 << 0;

    UCP_AM_HANDLER_PARAM_FIELD_ID: u64 = 1 << 0;
    UCP_AM_HANDLER_PARAM_FIELD_FLAGS: u64 = 1 << 1;
    UCP_AM_HANDLER_PARAM_FIELD_CB: u64 = 1 << 2;
    UCP_AM_HANDLER_PARAM_FIELD_ARG: u64 = 1 << 3;
    UCP_AM_FLAG_WHOLE_MSG: u32 = 1 << 0;
    UCP_AM_SEND_FLAG_EAGER: u32 = 1 << 1;

    UCP_MEM_MAP_PARAM_FIELD_ADDRESS: u64 = 1 << 0;
    UCP_MEM_MAP_PARAM_FIELD_LENGTH: u64 = 1 << 1;
    UCP_MEM_MAP_PARAM_FIELD_PROT: u64 = 1 << 3;
    UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE: u64 = 1 << 4;
    UCP_MEM_MAP_PROT_LOCAL_READ: c_uint = 1 << 0;
    UCP_MEM_MAP_PROT_LOCAL_WRITE: c_uint = 1 << 1;
    UCP_MEM_MAP_PROT_REMOTE_READ: c_uint = 1 << 8;
    UCP_MEM_MAP_PROT_REMOTE_WRITE: c_uint = 1 << 9;

    UCP_OP_ATTR_FIELD_DATATYPE: u32 = 1 << 3;
    UCP_OP_ATTR_FIELD_FLAGS: u32 = 1 << 4;
    UCP_OP_ATTR_FIELD_REPLY_BUFFER: u32 = 1 << 5;
    UCP_OP_ATTR_FIELD_MEMORY_TYPE: u32 = 1 << 6;
    UCP_DATATYPE_CONTIG: u64 = 0;
    UCP_DATATYPE_SHIFT: u64 = 3;

    UCP_ATOMIC_OP_ADD: c_int = 0;
    UCP_ATOMIC_OP_SWAP: c_int = 1;
    UCP_ATOMIC_OP_CSWAP: c_int = 2;
    UCP_ATOMIC_OP_AND: c_int = 3;
    UCP_ATOMIC_OP_OR: c_int = 4;
    UCP_ATOMIC_OP_XOR: c_int = 5;
}

structures! {
    ContextParams = ucp_params_t {
        field_mask: u64,
        features: u64,
        request_size: usize,
        request_init: *const c_void,
        request_cleanup: *const c_void,
        tag_sender_mask: u64,
        mt_workers_shared: c_int,
        estimated_num_eps: usize,
        estimated_num_ppn: usize,
        name: *const c_char,
    }
    WorkerParams = ucp_worker_params_t {
        field_mask: u64,
        thread_mode: c_int,
        cpu_mask: [u64; 16],
        events: c_uint,
        user_data: *mut c_void,
        event_fd: c_int,
        flags: u64,
        name: *const c_char,
        am_alignment: usize,
        client_id: u64,
    }
    EndpointParams = ucp_ep_params_t {
        field_mask: u64,
        address: *const c_void,
        err_mode: c_int,
        err_handler: [usize; 2],
        user_data: *mut c_void,
        flags: c_uint,
        sockaddr: [usize; 2],
        conn_request: Handle,
        name: *const c_char,
        local_sockaddr: [usize; 2],
    }
    HandlerParams = ucp_am_handler_param_t {
        field_mask: u64,
        id: c_uint,
        flags: u32,
        cb: Option<Receiver>,
        arg: *mut c_void,
    }
    ContextAttributes = ucp_context_attr_t {
        field_mask: u64,
        request_size: usize,
        thread_mode: c_int,
        memory_types: u64,
        name: [c_char; 32],
    }
    MapParams = ucp_mem_map_params_t {
        field_mask: u64,
        address: *mut c_void,
        length: usize,
        flags: c_uint,
        prot: c_uint,
        memory_type: c_int,
    }
    RequestParams = ucp_request_param_t {
        op_attr_mask: u32,
        flags: u32,
        request: Handle,
        cb: *const c_void,
        datatype: u64,
        user_data: *mut c_void,
        reply_buffer: *mut c_void,
        memory_type: c_int,
        recv_info: *mut c_void,
        memh: Handle,
    }
}

functions! {
    fn ucp_get_version(*mut c_uint, *mut c_uint, *mut c_uint);
    fn ucs_status_string(Status) -> *const c_char;
    fn ucp_init_version(c_uint, c_uint, *const ContextParams, Handle, *mut Handle) -> Status;
    fn ucp_context_print_info(Handle, *mut libc::FILE);
    fn ucp_context_query(Handle, *mut ContextAttributes) -> Status;
    fn ucp_cleanup(Handle);

    fn ucp_worker_create(Handle, *const WorkerParams, *mut Handle) -> Status;
    fn ucp_worker_destroy(Handle);
    fn ucp_worker_get_address(Handle, *mut *mut c_void, *mut usize) -> Status;
    fn ucp_worker_release_address(Handle, *mut c_void);
    fn ucp_worker_set_am_recv_handler(Handle, *const HandlerParams) -> Status;
    fn ucp_worker_progress(Handle) -> c_uint;
    fn ucp_worker_get_efd(Handle, *mut c_int) -> Status;
    fn ucp_worker_arm(Handle) -> Status;
    fn ucp_ep_create(Handle, *const EndpointParams, *mut Handle) -> Status;

    fn ucp_mem_map(Handle, *const MapParams, *mut Handle) -> Status;
    fn ucp_mem_unmap(Handle, Handle) -> Status;
    fn ucp_rkey_pack(Handle, Handle, *mut *mut c_void, *mut usize) -> Status;
    fn ucp_rkey_buffer_release(*mut c_void);
    fn ucp_ep_rkey_unpack(Handle, *const c_void, *mut Handle) -> Status;
    fn ucp_rkey_destroy(Handle);

    fn ucp_am_send_nbx(Handle, c_uint, *const c_void, usize, *const c_void, usize, *const RequestParams) -> StatusOrRequest;
    fn ucp_put_nbx(Handle, *const c_void, usize, u64, Handle, *const RequestParams) -> StatusOrRequest;
    fn ucp_get_nbx(Handle, *mut c_void, usize, u64, Handle, *const RequestParams) -> StatusOrRequest;
    fn ucp_atomic_op_nbx(Handle, c_int, *const c_void, usize, u64, Handle, *const RequestParams) -> StatusOrRequest;
    fn ucp_ep_flush_nbx(Handle, *const RequestParams) -> StatusOrRequest;
    fn ucp_request_check_status(Handle) -> Status;
    fn ucp_request_free(Handle);
}

/// What UCX reads as it loads. Left alone, it takes over five signals, patches `mmap` and `malloc`, and logs to the
/// program's output.
const QUIET: [(&str, &str); 5] = [
    ("UCX_HANDLE_ERRORS", "none"),
    ("UCX_ERROR_SIGNALS", ""),
    ("UCX_DEBUG_SIGNO", "0"),
    ("UCX_MEM_EVENTS", "no"),
    ("UCX_LOG_FILE", "stderr"),
];

impl Api {
    /// Loads the library, once. The error says what is missing.
    pub fn get() -> Result<&'static Self, String> {
        static API: OnceLock<Result<Api, String>> = OnceLock::new();
        let defaults = QUIET.map(|(name, value)| (name, value.to_owned()));
        // Its module for monitoring, where that is installed, starts a thread as it loads.
        let load = || load_quietly(&defaults, || without_signals(Self::load));
        API.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn load() -> Result<Self, String> {
        let problem = |cause| format!("UCX cannot be loaded: {cause}");
        // SAFETY: see the module's argument. What its constructors do is undone by the caller.
        let library = unsafe { libloading::Library::new(LIBRARY) }.map_err(problem)?;
        let api = Self::bind(Box::leak(Box::new(library))).map_err(problem)?;
        match api.version() {
            [major, minor, _] if (major, minor) < VERSION => {
                Err(format!("UCX is release {major}.{minor}, and {}.{} is the oldest that works", VERSION.0, VERSION.1))
            }
            _ => Ok(api),
        }
    }

    pub fn version(&self) -> [c_uint; 3] {
        let [mut major, mut minor, mut patch] = [0; 3];
        // SAFETY: it only writes the three numbers.
        unsafe { (self.ucp_get_version)(&mut major, &mut minor, &mut patch) };
        [major, minor, patch]
    }

    /// UCX's words for a failure.
    pub fn check(&self, status: Status) -> Result<(), String> {
        if status == UCS_OK {
            return Ok(());
        }
        // SAFETY: it gives a static string for any number.
        Err(unsafe { CStr::from_ptr((self.ucs_status_string)(status)) }.to_string_lossy().into_owned())
    }
}

/// UCX's name for the kind of memory that is lent.
pub fn memory_type(loan: Loan) -> c_int {
    if loan.cuda_device().is_some() { UCS_MEMORY_TYPE_CUDA } else { UCS_MEMORY_TYPE_HOST }
}

impl RequestParams {
    /// For an operation on the host's memory. Saying so spares UCX from asking each accelerator whose it is.
    pub fn for_host() -> Self {
        Self { op_attr_mask: UCP_OP_ATTR_FIELD_MEMORY_TYPE, memory_type: UCS_MEMORY_TYPE_HOST, ..Self::default() }
    }

    /// For an active message, which is never to wait for its receiver's consent.
    pub fn for_message() -> Self {
        let host = Self::for_host();
        Self { op_attr_mask: host.op_attr_mask | UCP_OP_ATTR_FIELD_FLAGS, flags: UCP_AM_SEND_FLAG_EAGER, ..host }
    }
}

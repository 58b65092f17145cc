//! One of UCP's workers, with its endpoints, its requests and the handler of its messages.
//!
//! # Safety argument
//!
//! A worker, and all that is made from it, is used by one thread at a time. Its endpoints go with it. UCP calls the
//! handler only from within a call on the worker, on the caller's thread, and no reference to the [`Desk`] lives across
//! such a call. The desk has a sink only while `progress` has that borrowed.
#![expect(unsafe_code)]

use std::ffi::{c_uint, c_void};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use super::api::*;
use super::context::Shared;
use super::inbox::{Deliver, Inbox};
use crate::Sink;
use crate::network::Rest;
use crate::network::order::{PREFIX, Prefix};
use crate::thread::without_signals;

/// The one kind of active message.
pub const MESSAGE: c_uint = 0;

pub struct Worker {
    pub context: Arc<Shared>,
    handle: Handle,
    desk: NonNull<Desk>,
    /// Readable once there is something to do, after the worker has been armed.
    events: Option<Arc<OwnedFd>>,
}

/// What the handler works on.
struct Desk {
    inbox: Inbox,
    sink: Option<NonNull<Deliver<'static>>>,
    has_delivered: bool,
}

/// An operation that UCP has begun. It is dropped before its worker.
pub struct Request {
    api: &'static Api,
    handle: Handle,
}

impl Worker {
    pub fn new(context: Arc<Shared>) -> Result<Self, String> {
        let (api, mut handle, mut events) = (context.api, null_mut(), -1);
        let params = WorkerParams {
            field_mask: UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_FLAGS,
            thread_mode: UCS_THREAD_MODE_SERIALIZED,
            flags: UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK,
            ..WorkerParams::default()
        };
        // SAFETY: the parameters are as their mask says.
        api.check(without_signals(|| unsafe { (api.ucp_worker_create)(context.handle, &params, &mut handle) }))?;
        let desk = Desk { inbox: Inbox::new(context.options.ranks), sink: None, has_delivered: false };
        let mut worker = Self { context, handle, desk: Box::leak(Box::new(desk)).into(), events: None };

        let handler = HandlerParams {
            field_mask: UCP_AM_HANDLER_PARAM_FIELD_ID
                | UCP_AM_HANDLER_PARAM_FIELD_FLAGS
                | UCP_AM_HANDLER_PARAM_FIELD_CB
                | UCP_AM_HANDLER_PARAM_FIELD_ARG,
            id: MESSAGE,
            flags: UCP_AM_FLAG_WHOLE_MSG,
            cb: Some(on_message),
            arg: worker.desk.as_ptr().cast(),
        };
        // SAFETY: the desk outlives the worker, and the descriptor is open while the worker is.
        unsafe {
            api.check((api.ucp_worker_set_am_recv_handler)(handle, &handler))?;
            if (api.ucp_worker_get_efd)(handle, &mut events) == UCS_OK {
                worker.events = BorrowedFd::borrow_raw(events).try_clone_to_owned().ok().map(Arc::new);
            }
        }
        Ok(worker)
    }

    pub fn address(&self) -> Result<Vec<u8>, String> {
        let (api, mut address, mut len) = (self.context.api, null_mut(), 0);
        // SAFETY: the address has `len` bytes, which are ours until they are released.
        unsafe {
            api.check((api.ucp_worker_get_address)(self.handle, &mut address, &mut len))?;
            let bytes = std::slice::from_raw_parts(address.cast::<u8>(), len).to_vec();
            (api.ucp_worker_release_address)(self.handle, address);
            Ok(bytes)
        }
    }

    /// Makes an endpoint to the worker with that address.
    pub fn connect(&mut self, address: &[u8]) -> Result<Handle, String> {
        let (api, mut endpoint) = (self.context.api, null_mut());
        let (field_mask, address) = (UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, address.as_ptr().cast());
        let params = EndpointParams { field_mask, address, ..EndpointParams::default() };
        // SAFETY: the address is one that a worker of this job has given.
        api.check(unsafe { (api.ucp_ep_create)(self.handle, &params, &mut endpoint) })?;
        Ok(endpoint)
    }

    /// Advances all operations, and delivers what has arrived. Says whether anything happened.
    pub fn progress(&mut self, sink: &mut impl Sink) -> bool {
        let desk = self.desk.as_ptr();
        let sink: &mut Deliver<'_> = &mut |from, header, payload| _ = sink.deliver(from, header, payload);
        // SAFETY: see the module's argument. The cast only hides how long the sink lives.
        unsafe {
            (*desk).has_delivered = (*desk).inbox.has_due();
            if (*desk).has_delivered {
                (*desk).inbox.deliver_due(sink);
            }
            (*desk).sink = Some(std::mem::transmute::<NonNull<Deliver<'_>>, NonNull<Deliver<'static>>>(sink.into()));
            let any = (self.context.api.ucp_worker_progress)(self.handle) != 0;
            (*desk).sink = None;
            any || (*desk).has_delivered
        }
    }

    pub fn rest(&mut self) -> Rest {
        // SAFETY: see the module's argument.
        let (status, desk) = unsafe { ((self.context.api.ucp_worker_arm)(self.handle), self.desk.as_ref()) };
        match &self.events {
            _ if status == UCS_ERR_BUSY || desk.inbox.has_due() => Rest::NotNow,
            Some(events) if status == UCS_OK => Rest::UntilReadable(events.clone()),
            _ => Rest::Briefly,
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // SAFETY: see the module's argument. The desk came from a box.
        unsafe {
            (self.context.api.ucp_worker_destroy)(self.handle);
            drop(Box::from_raw(self.desk.as_ptr()));
        }
    }
}

unsafe extern "C" fn on_message(
    desk: *mut c_void,
    header: *const c_void,
    header_len: usize,
    payload: *mut c_void,
    len: usize,
    _: *const c_void,
) -> Status {
    if header_len != PREFIX {
        return UCS_OK;
    }
    // SAFETY: see the module's argument. UCP lends both parts for this call.
    unsafe {
        let (desk, prefix) = (&mut *desk.cast::<Desk>(), &*header.cast::<Prefix>());
        let payload = if len == 0 { &[] } else { std::slice::from_raw_parts(payload.cast(), len) };
        desk.inbox.take(prefix, payload, desk.sink.map(|mut sink| sink.as_mut() as &mut Deliver<'_>));
        desk.has_delivered = true;
    }
    UCS_OK
}

impl Request {
    /// What a call that begins an operation has answered: a request, or else the operation's outcome.
    pub fn of(api: &'static Api, answer: StatusOrRequest) -> Result<Self, Status> {
        match answer as isize {
            status if (isize::from(UCS_ERR_LAST)..=0).contains(&status) => Err(status as Status),
            _ => Ok(Self { api, handle: answer }),
        }
    }

    /// `None` while it is under way.
    pub fn outcome(&self) -> Option<Status> {
        // SAFETY: see the module's argument.
        Some(unsafe { (self.api.ucp_request_check_status)(self.handle) }).filter(|&status| status != UCS_INPROGRESS)
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        // SAFETY: see the module's argument.
        unsafe { (self.api.ucp_request_free)(self.handle) };
    }
}

//! One lane's endpoint: its links and its messages.
//!
//! UCP takes a message before the connection is made, and then needs more polls to send it. A program would make none
//! while it computes after a blocking send, so a link refuses messages until a first flush has gone through.
//!
//! # Safety argument
//!
//! What UCP reads or writes for an operation is a loan, or is in the operation's [`Parcel`]. The handles are used by one
//! thread at a time, like the worker.
#![expect(unsafe_code)]

use std::cell::OnceCell;
use std::collections::{HashMap, VecDeque};
use std::ptr::{NonNull, null};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::api::*;
use super::context::Shared;
use super::memory::{Mapping, RemoteKey};
use super::operation::{Parcel, Pending, Purpose};
use super::remote::Import;
use super::worker::{MESSAGE, Worker};
use crate::network::order::{PREFIX, prefix};
use crate::network::{Abilities, Event, Exposure, Loan, NetworkTransport, Rest, Token};
use crate::{Capabilities, Header, Link, Peer, Sent, Sink, Transport};

/// How long a process that is ending waits for a card to confirm its last messages. A peer that has got them may
/// have ended first, and a card takes far longer to give up on that.
const LINGER: Duration = Duration::from_secs(1);

/// The transport over one of UCP's workers.
pub struct Ucx {
    // Requests and keys are dropped before the worker, and parcels after it.
    pub(super) pending: Vec<Pending>,
    pub(super) imports: HashMap<u32, Import>,
    pub(super) worker: Worker,
    /// By the numbers that [`Pending`] and `spare` have.
    #[expect(clippy::vec_box, reason = "UCP keeps their addresses")]
    pub(super) parcels: Vec<Box<Parcel>>,
    pub(super) spare: Vec<usize>,

    address: Vec<u8>,
    pub(super) links: Vec<Connection>,
    pub(super) link_numbers: HashMap<Peer, u32>,
    pub(super) mappings: HashMap<u32, Arc<Mapping>>,
    /// The latest name of an import or a mapping.
    last_name: u32,
    pub(super) events: VecDeque<Event>,
    /// When the process was first asked to end, since it last sent anything.
    closing: OnceCell<Instant>,
}

// SAFETY: see the module's argument.
unsafe impl Send for Ucx {}

pub(super) struct Connection {
    pub endpoint: Handle,
    pub peer: Peer,
    pub is_made: bool,
    pub operations: u32,
    /// The number of its next message.
    sent: u32,
    /// Whether a message has left since the last farewell began.
    has_unconfirmed: bool,
}

impl Ucx {
    pub(super) fn open(context: Arc<Shared>) -> Result<Self, String> {
        let worker = Worker::new(context)?;
        Ok(Self {
            address: worker.address()?,
            pending: Vec::new(),
            imports: HashMap::new(),
            worker,
            parcels: Vec::new(),
            spare: Vec::new(),
            links: Vec::new(),
            link_numbers: HashMap::new(),
            mappings: HashMap::new(),
            last_name: 0,
            events: VecDeque::new(),
            closing: OnceCell::new(),
        })
    }

    pub(super) fn api(&self) -> &'static Api {
        self.worker.context.api
    }

    /// A name that no import or mapping has.
    pub(super) fn new_name(&mut self) -> u32 {
        loop {
            self.last_name = self.last_name.wrapping_add(1);
            if !self.imports.contains_key(&self.last_name) && !self.mappings.contains_key(&self.last_name) {
                return self.last_name;
            }
        }
    }

    /// Sends a message whose payload `locate` finds, in the parcel or elsewhere. UCP chooses by its length whether to
    /// pass it inline, through a buffer or from where it is.
    #[inline]
    fn post(
        &mut self,
        Link(link): Link,
        header: Header,
        purpose: Purpose,
        locate: impl FnOnce(&mut Vec<u8>) -> *const [u8],
    ) -> Sent {
        if !self.links[link as usize].is_made || !self.has_room(link) {
            return Sent::Busy;
        }
        let connection = &mut self.links[link as usize];
        let prefix = prefix(self.worker.context.options.me, connection.sent, header);
        (connection.sent, connection.has_unconfirmed) = (connection.sent.wrapping_add(1), true);
        self.closing.take();
        let params = RequestParams::for_message();
        let ended = self.begin(link, purpose, |api, endpoint, parcel| {
            parcel.prefix = prefix;
            let (prefix, payload) = (parcel.prefix.as_ptr().cast(), locate(&mut parcel.payload));
            // SAFETY: see the module's argument.
            unsafe { (api.ucp_am_send_nbx)(endpoint, MESSAGE, prefix, PREFIX, payload.cast(), payload.len(), &params) }
        });
        if ended.is_some() { Sent::Done } else { Sent::Posted }
    }

    /// The links whose messages could be lost with this process.
    fn unconfirmed_links(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.links).filter(|(_, connection)| connection.has_unconfirmed).map(|(link, _)| link)
    }

    /// A card confirms a flush by itself, but over TCP that would take the peer. There the kernel sees the bytes
    /// through once it has them all, and UCX calls a message sent while it still keeps what a full socket has refused.
    /// It takes no other until that has left, so an empty one, which the peer ignores, tells when.
    #[cold]
    fn bid_farewell(&mut self) {
        for link in self.unconfirmed_links().collect::<Vec<_>>() {
            self.links[link as usize].has_unconfirmed = false;
            if self.worker.context.has_rdma {
                self.begin_flush(link, Purpose::Farewell);
            } else {
                // SAFETY: it is lent nothing.
                self.begin(link, Purpose::Farewell, |api, endpoint, _| unsafe {
                    (api.ucp_am_send_nbx)(endpoint, MESSAGE, null(), 0, null(), 0, &RequestParams::for_message())
                });
            }
        }
    }
}

impl Transport for Ucx {
    fn capabilities(&self) -> Capabilities {
        self.worker.context.capabilities()
    }

    fn reaches(&self, peer: Peer) -> bool {
        self.link_numbers.contains_key(&peer)
    }

    fn connect(&mut self, peer: Peer) -> Link {
        let link = self.link_numbers[&peer];
        self.begin_flush(link, Purpose::Greeting);
        Link(link)
    }

    fn send(&mut self, link: Link, header: Header, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        let sent = self.post(link, header, Purpose::Copy, |room| {
            if room.len() < len {
                room.resize(len, 0);
            }
            fill(&mut room[..len]);
            &room[..len]
        });
        if sent == Sent::Busy { Sent::Busy } else { Sent::Done }
    }

    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        if self.closing.get().is_some() {
            self.bid_farewell();
        }
        let any = self.worker.progress(sink);
        self.reap() || any || !self.events.is_empty()
    }
}

impl NetworkTransport for Ucx {
    fn abilities(&self) -> Abilities {
        self.worker.context.abilities()
    }

    fn address(&self) -> Vec<u8> {
        self.address.clone()
    }

    fn introduce(&mut self, peer: Peer, address: &[u8]) -> Result<(), String> {
        if !self.reaches(peer) {
            let endpoint = self.worker.connect(address)?;
            self.link_numbers.insert(peer, self.links.len() as u32);
            self.links.push(Connection {
                endpoint,
                peer,
                is_made: false,
                operations: 0,
                sent: 0,
                has_unconfirmed: false,
            });
        }
        Ok(())
    }

    fn send_in_place(&mut self, link: Link, header: Header, payload: Loan, token: Token) -> Sent {
        if !self.worker.context.can_send_from(payload.bytes()) {
            return self.send(link, header, payload.len(), |room| room.copy_from_slice(payload.bytes()));
        }
        self.post(link, header, Purpose::Loan(token, None), |_| payload.bytes())
    }

    fn expose(&mut self, memory: Loan, key: &mut Vec<u8>) -> Option<Exposure> {
        let kind = memory_type(memory);
        let memory = NonNull::slice_from_raw_parts(NonNull::new(memory.address())?, memory.len());
        if kind == UCS_MEMORY_TYPE_HOST && !self.worker.context.can_send_from(memory.as_ptr()) {
            return None;
        }
        // SAFETY: a loan lasts until its exposure has ended.
        let mapping = unsafe { Mapping::readable(&self.worker.context, memory, kind) }.ok()?;
        key.extend_from_slice(&mapping.key);
        let name = self.new_name();
        self.mappings.insert(name, Arc::new(mapping));
        Some(Exposure(name.into()))
    }

    fn conceal(&mut self, Exposure(name): Exposure) {
        self.mappings.remove(&(name as u32));
    }

    fn pull(&mut self, Link(link): Link, key: &[u8], offset: u64, into: Loan, token: Token) -> Sent {
        if !self.has_room(link) {
            return Sent::Busy;
        }
        let key = match RemoteKey::unpack(self.api(), self.links[link as usize].endpoint, key) {
            Ok(key) => key,
            Err(problem) => {
                self.fail(link, problem);
                self.events.push_back(Event::Finished(token));
                return Sent::Posted;
            }
        };
        let (address, handle) = (key.address + offset, key.handle);
        let params = RequestParams { memory_type: memory_type(into), ..RequestParams::for_host() };
        // SAFETY: see the module's argument. The key is kept with the operation.
        let get = |api: &Api, endpoint, _: &mut _| unsafe {
            (api.ucp_get_nbx)(endpoint, into.address().cast(), into.len(), address, handle, &params)
        };
        // It ends by an event even if it is over, so that a failure is heard first.
        self.run(link, Purpose::Loan(token, Some(key)), get);
        Sent::Posted
    }

    fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn rest(&mut self) -> Rest {
        let rest = self.worker.rest();
        let has_news =
            !self.events.is_empty() || self.pending.iter().any(|pending| pending.request.outcome().is_some());
        if has_news { Rest::NotNow } else { rest }
    }

    fn may_close(&self) -> bool {
        let has_lingered = self.closing.get_or_init(Instant::now).elapsed() >= LINGER && self.worker.context.has_rdma;
        let holds_up = |pending: &Pending| match pending.purpose {
            Purpose::Greeting => false,
            Purpose::Farewell => !has_lingered,
            _ => true,
        };
        self.unconfirmed_links().next().is_none() && !self.pending.iter().any(holds_up)
    }
}

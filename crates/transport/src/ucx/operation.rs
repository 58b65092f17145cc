//! The operations under way on an endpoint's links: beginning them, and what their ends mean.
//!
//! UCP takes any number of operations and queues what does not fit, so the bound on them is set here.
//!
//! # Safety argument
//!
//! A [`Parcel`] is boxed, and kept until its request has ended or the worker is gone.
#![expect(unsafe_code)]

use super::api::*;
use super::endpoint::Ucx;
use super::memory::RemoteKey;
use super::worker::Request;
use crate::network::order::Prefix;
use crate::network::{Event, Token};

/// The most operations under way on one link.
const MOST_OPERATIONS: u32 = 64;

/// The memory of ours that an operation uses.
#[derive(Default)]
pub(super) struct Parcel {
    pub prefix: Prefix,
    pub payload: Vec<u8>,
    pub operand: u64,
}

pub(super) struct Pending {
    pub request: Request,
    link: u32,
    parcel: usize,
    pub purpose: Purpose,
}

/// What the end of an operation means.
pub(super) enum Purpose {
    /// Only that its parcel is free.
    Copy,
    /// A loan is over. A pull has its key with it.
    Loan(Token, Option<RemoteKey>),
    /// The connection is made.
    Greeting,
    /// The messages before it no longer need this process. It may fail, since the peer may have ended first.
    Farewell,
    /// The operation of that number on an import is complete here.
    Access { import: u32, number: u64 },
    /// So many first operations on an import are complete there.
    Flush { import: u32, count: u64 },
}

impl Ucx {
    pub(super) fn has_room(&self, link: u32) -> bool {
        self.links[link as usize].operations < MOST_OPERATIONS
    }

    /// Has `call` begin an operation on a link's endpoint. Gives its purpose back if it has ended already.
    #[inline]
    pub(super) fn begin(
        &mut self,
        link: u32,
        purpose: Purpose,
        call: impl FnOnce(&Api, Handle, &mut Parcel) -> StatusOrRequest,
    ) -> Option<Purpose> {
        let parcel = self.spare.pop().unwrap_or_else(|| {
            self.parcels.push(Box::default());
            self.parcels.len() - 1
        });
        let (api, connection) = (self.api(), &mut self.links[link as usize]);
        match Request::of(api, call(api, connection.endpoint, &mut self.parcels[parcel])) {
            Ok(request) => {
                connection.operations += 1;
                self.pending.push(Pending { request, link, parcel, purpose });
                None
            }
            Err(status) => {
                self.spare.push(parcel);
                self.report(link, &purpose, status);
                Some(purpose)
            }
        }
    }

    /// The same, and ends it at once if it is over.
    #[inline]
    pub(super) fn run(
        &mut self,
        link: u32,
        purpose: Purpose,
        call: impl FnOnce(&Api, Handle, &mut Parcel) -> StatusOrRequest,
    ) {
        if let Some(purpose) = self.begin(link, purpose, call) {
            self.end(link, purpose);
        }
    }

    /// Begins a flush of all that a link has under way.
    pub(super) fn begin_flush(&mut self, link: u32, purpose: Purpose) {
        // SAFETY: it is lent nothing.
        let flush = |api: &Api, endpoint, _: &mut _| unsafe { (api.ucp_ep_flush_nbx)(endpoint, &Default::default()) };
        self.run(link, purpose, flush);
    }

    fn end(&mut self, link: u32, purpose: Purpose) {
        match purpose {
            Purpose::Copy | Purpose::Farewell => {}
            Purpose::Loan(token, _key) => self.events.push_back(Event::Finished(token)),
            Purpose::Greeting => self.links[link as usize].is_made = true,
            Purpose::Access { import, number } => self.import_mut(import).ledger.end(number),
            // The operations may have been found complete, and their key forgotten, after an earlier flush.
            Purpose::Flush { import, count } => {
                self.imports.get_mut(&import).into_iter().for_each(|it| it.confirm(count))
            }
        }
    }

    #[inline]
    fn report(&mut self, link: u32, purpose: &Purpose, status: Status) {
        if let Err(problem) = self.api().check(status)
            && !matches!(purpose, Purpose::Farewell)
        {
            self.fail(link, problem);
        }
    }

    #[cold]
    pub(super) fn fail(&mut self, link: u32, problem: String) {
        self.events.push_back(Event::Failed { peer: Some(self.links[link as usize].peer), problem });
    }

    /// Whether an operation has failed, and the caller has yet to hear of it.
    pub(super) fn has_failure(&self) -> bool {
        self.events.iter().any(|event| matches!(event, Event::Failed { .. }))
    }

    /// Ends the operations that UCP has finished, and says whether there were any.
    pub(super) fn reap(&mut self) -> bool {
        let (mut place, before) = (0, self.pending.len());
        while let Some(pending) = self.pending.get(place) {
            let Some(status) = pending.request.outcome() else {
                place += 1;
                continue;
            };
            let Pending { link, parcel, purpose, .. } = self.pending.swap_remove(place);
            self.links[link as usize].operations -= 1;
            self.spare.push(parcel);
            self.report(link, &purpose, status);
            self.end(link, purpose);
        }
        self.pending.len() != before
    }
}

//! The sending side. A run of ready partitions leaves at once if it is long enough, or if nothing more is to come;
//! a shorter one waits for its neighbours until the next wait or test.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use rankwire_datatype::Typed;

use super::ready::Readiness;
use super::{Partner, Piece, check_division};
use crate::lane::{Envelope, Manner};
use crate::mutex::locked;
use crate::request::Starter;
use crate::{Comm, Engine, PeerId, Request, Result, Status, fail};

/// From this many bytes on, a message's fixed cost is small beside that of its data.
const WORTH_SENDING: usize = 8 << 10;

struct Sender {
    comm: Arc<Comm>,
    data: Typed,
    partitions: usize,
    /// The receiver and the pair's context, unless the destination is nobody.
    route: Option<(PeerId, u64)>,
    /// Messages are started under this lock, so that the one marked as last is the last.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    readiness: Readiness,
    in_flight: VecDeque<Result<Request>>,
}

impl Comm {
    /// A persistent send of `data` in equal partitions, each of which [`Engine::mark_ready`] lets go.
    pub fn psend_init(
        self: &Arc<Self>,
        data: Typed,
        partitions: usize,
        dest: Option<u32>,
        tag: u32,
    ) -> Result<Request> {
        check_division(&data, partitions)?;
        let route = self.envelope(dest, tag)?.zip(dest);
        let route = route.map(|(envelope, dest)| (envelope.to, self.next_pairing(Partner::Receiver(dest), tag)));
        let sender = Sender { comm: self.clone(), data, partitions, route, state: Mutex::default() };
        self.engine().persistent(self.context(), Arc::new(sender))
    }
}

impl Engine {
    /// Says that these partitions of an active send hold their data. It never waits for the receiver.
    pub fn mark_ready(&self, request: Request, ranges: impl IntoIterator<Item = Range<usize>>) -> Result<()> {
        match self.starter::<Sender>(request)? {
            Some((sender, true)) => sender.mark_ready(ranges),
            Some((_, false)) => fail!(Request, "the request is not active: start it before marking partitions ready"),
            None => fail!(Request, "the request is not a partitioned send, so it has no partitions to mark ready"),
        }
    }
}

impl Starter for Sender {
    fn start(self: Arc<Self>) -> Result<Request> {
        locked(&self.state).readiness.reset(self.partitions);
        if self.route.is_none() {
            return Ok(Request::COMPLETE);
        }
        self.comm.clone().spawn(poll_fn(move |_| self.advance()))
    }
}

impl Sender {
    fn mark_ready(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> Result<()> {
        let mut state = locked(&self.state);
        let marked = ranges.into_iter().try_for_each(|range| {
            let run = state.readiness.mark(range)?;
            if run.len() * self.partition_len() >= WORTH_SENDING {
                state.readiness.release(&run);
                self.send(&mut state, run);
            }
            Ok(())
        });
        if state.readiness.all_ready() {
            self.send_held(&mut state);
        }
        drop(state);
        // A thread that is waiting for the request may have a run to send now, or nothing left to wait for.
        self.comm.engine().wake_sleepers();
        marked
    }

    fn advance(&self) -> Poll<Result<Status>> {
        let mut state = locked(&self.state);
        self.send_held(&mut state);
        while let Some(message) = state.in_flight.pop_front() {
            let message = message?;
            if self.comm.engine().try_take(message)?.is_none() {
                state.in_flight.push_front(Ok(message));
                return Poll::Pending;
            }
        }
        if state.readiness.all_released() { Poll::Ready(Ok(Status::EMPTY)) } else { Poll::Pending }
    }

    fn send_held(&self, state: &mut State) {
        while let Some(run) = state.readiness.release_next() {
            self.send(state, run);
        }
    }

    fn send(&self, state: &mut State, run: Range<usize>) {
        let Some((to, context)) = self.route else { return };
        let each = self.data.count() / self.partitions;
        let buffer = self.data.elements(run.start * each..run.end * each).buffer();
        let piece = Piece { offset: run.start * self.partition_len(), last: state.readiness.all_released() };
        let envelope = Envelope { to, key: piece.key(context), signature: 0 };
        let mut lane = self.comm.engine().lane(self.comm.context().lane());
        state.in_flight.push_back(lane.send(buffer, envelope, Manner { synchronous: false, awaited: false }, None));
    }

    fn partition_len(&self) -> usize {
        self.data.len() / self.partitions
    }
}

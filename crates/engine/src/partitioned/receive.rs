//! The receiving side. It probes for each message, to learn where that belongs, and then receives it there.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use rankwire_datatype::{Buffer, Typed};

use super::{Partner, Piece, check_division, check_partition};
use crate::matching::{ANY, Key};
use crate::memory::Snapshot;
use crate::mutex::locked;
use crate::request::Starter;
use crate::{Comm, Engine, Request, Result, Source, Status, fail};

struct Receiver {
    comm: Arc<Comm>,
    data: Typed,
    partitions: usize,
    /// `None` if the source is nobody.
    origin: Option<Origin>,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
struct Origin {
    rank: u32,
    tag: u32,
    context: u64,
}

#[derive(Default)]
struct State {
    /// The bytes that each partition still lacks.
    missing: Vec<usize>,
    in_flight: VecDeque<Incoming>,
    /// The size of all messages so far, which may be more than the buffer's.
    sent: usize,
    seen_last: bool,
}

struct Incoming {
    request: Request,
    /// The packed bytes of the buffer that it fills.
    bytes: Range<usize>,
    /// Where it lands first, if it starts or ends inside an element that has gaps.
    stage: Option<Snapshot>,
}

impl Comm {
    /// A persistent receive into `data` in equal partitions, which need not be those of the sender.
    pub fn precv_init(self: &Arc<Self>, data: Typed, partitions: usize, source: Source, tag: u32) -> Result<Request> {
        check_division(&data, partitions)?;
        if source == Source::Any {
            fail!(Rank, "the source is MPI_ANY_SOURCE, but a partitioned receive must name its sender");
        }
        let rank = self.pattern(source, Some(tag))?.map(Key::source);
        let origin = rank.map(|rank| Origin { rank, tag, context: self.next_pairing(Partner::Sender(rank), tag) });
        let receiver = Receiver { comm: self.clone(), data, partitions, origin, state: Mutex::default() };
        self.engine().persistent(self.context(), Arc::new(receiver))
    }
}

impl Engine {
    /// Whether a partition of a receive holds its data, as all do while the request is inactive. It is a test, and so
    /// makes progress.
    pub fn has_arrived(&self, request: Request, partition: usize) -> Result<bool> {
        let Some((receiver, active)) = self.starter::<Receiver>(request)? else {
            fail!(Request, "the request is not a partitioned receive, so it has no partitions that could arrive");
        };
        check_partition(partition, receiver.partitions)?;
        Ok(!active || self.test_on(request.lane(), || receiver.holds(partition).then_some(())).is_some())
    }
}

impl Starter for Receiver {
    fn start(self: Arc<Self>) -> Result<Request> {
        let Some(origin) = self.origin else { return self.comm.irecv(Buffer::empty(), Source::Null, None) };
        let mut state = locked(&self.state);
        state.missing.clear();
        state.missing.resize(self.partitions, self.partition_len());
        (state.sent, state.seen_last) = (0, false);
        drop(state);
        self.comm.clone().spawn(poll_fn(move |_| self.advance(origin)))
    }
}

impl State {
    fn is_complete(&self) -> bool {
        self.seen_last && self.in_flight.is_empty()
    }
}

impl Receiver {
    /// No message fills a partition that is empty, or past the end of the sender's data. It arrives with the whole.
    fn holds(&self, partition: usize) -> bool {
        let state = locked(&self.state);
        self.origin.is_none() || state.is_complete() || (!self.data.is_empty() && state.missing[partition] == 0)
    }

    fn advance(&self, origin: Origin) -> Poll<Result<Status>> {
        let state = &mut *locked(&self.state);
        while !state.seen_last && self.accept(state, origin)? {}
        while let Some(incoming) = state.in_flight.front()
            && self.comm.engine().try_take(incoming.request)?.is_some()
        {
            self.record(incoming, &mut state.missing);
            state.in_flight.pop_front();
        }
        if state.is_complete() { Poll::Ready(self.status(origin, state.sent)) } else { Poll::Pending }
    }

    /// Starts to receive the next message, and says whether there was one.
    fn accept(&self, state: &mut State, origin: Origin) -> Result<bool> {
        let mut lane = self.comm.engine().lane(self.comm.context().lane());
        let Some(message) = lane.probe(Key::new(origin.context, ANY, ANY), true) else { return Ok(false) };
        let Piece { offset, last } = Piece::of(message.envelope);
        let bytes = offset.min(self.data.len())..(offset + message.size).min(self.data.len());
        let mut stage = None;
        let buffer = self.view(&bytes).unwrap_or_else(|| stage.insert(Snapshot::blank(bytes.len())).buffer());
        let request = lane.receive_claimed(buffer, message.id)?;
        state.in_flight.push_back(Incoming { request, bytes, stage });
        (state.sent, state.seen_last) = (state.sent + message.size, last);
        Ok(true)
    }

    /// These packed bytes of the buffer, if they are contiguous or whole elements.
    fn view(&self, bytes: &Range<usize>) -> Option<Buffer> {
        let size = self.data.datatype().size().max(1);
        if bytes.start.is_multiple_of(size) && bytes.end.is_multiple_of(size) {
            return Some(self.data.elements(bytes.start / size..bytes.end / size).buffer());
        }
        self.data.buffer().slice(bytes.start, bytes.len())
    }

    fn record(&self, Incoming { bytes, stage, .. }: &Incoming, missing: &mut [usize]) {
        if let Some(stage) = stage {
            self.data.buffer().unpack(bytes.start, stage.bytes());
        }
        let mut next = bytes.start;
        while next < bytes.end {
            let partition = next / self.partition_len();
            let end = bytes.end.min((partition + 1) * self.partition_len());
            missing[partition] -= end - next;
            next = end;
        }
    }

    fn status(&self, Origin { rank, tag, .. }: Origin, sent: usize) -> Result<Status> {
        let room = self.data.len();
        if sent > room {
            fail!(
                Truncate,
                "the partitions from rank {rank} (tag {tag}) have {sent} bytes, but the buffer holds {room}"
            );
        }
        Ok(Status { source: Source::Rank(rank), tag: Some(tag), bytes: sent, cancelled: false })
    }

    fn partition_len(&self) -> usize {
        self.data.len() / self.partitions
    }
}

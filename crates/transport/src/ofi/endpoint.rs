//! One lane's endpoint: its peers, its polling, and what each completion does.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::ffi::c_int;

use super::abi;
use super::advice::Advice;
use super::device::{Device, Outcome};
use super::post::{Local, Refusal, Started, Tag, Target};
use super::provider::Provider;
use super::remote::Imports;
use super::send::Way;
use super::slots::{FRAME, Slots, Task};
use crate::network::order::{PREFIX, Sorter};
use crate::network::{Abilities, Event, Exposure, Loan, NetworkTransport, Rest, Seek, Token};
use crate::thread::without_signals;
use crate::{Capabilities, Header, Link, Peer, Sent, Sink, Transport};

/// From this length a payload is not copied, unless it would have to be registered instead.
const SHORTEST_IN_PLACE: usize = 8 << 10;
/// Some providers have no limit, but the kernel pins at most 2 GiB at a time.
const LONGEST_PULL: usize = 1 << 30;

/// An endpoint of libfabric.
pub struct Ofi {
    /// Before the slots, so that it closes first.
    pub(super) device: Device,
    pub(super) slots: Slots,
    /// The region of the slots' memory, if the provider needs one.
    own_region: Option<u32>,
    pub(super) me: Peer,
    pub(super) ways: Vec<Way>,
    links: HashMap<Peer, Link>,
    /// The links that have a message which the provider was too busy for.
    pub(super) stalled: Vec<Link>,
    pub(super) advice: Advice,
    /// The inboxes, and the claim, that are not with the provider.
    pub(super) unposted: Vec<u32>,
    sorter: Sorter,
    pub(super) imports: Imports,
    /// The slots of the tagged receives.
    pub(super) receives: HashMap<Token, u32>,
    /// How the seek that is under way is going.
    pub(super) sought: Option<Seek>,
    outcomes: Vec<Outcome>,
    pub(super) events: VecDeque<Event>,
    /// Whether the provider has been busy since the last rest. Nothing tells when it no longer is.
    was_refused: bool,
}

impl Ofi {
    /// Opens an endpoint on the provider's device.
    pub fn open(provider: &Provider) -> Result<Self, String> {
        let slots = Slots::new(&provider.limits).map_err(|cause| format!("there is no memory for buffers: {cause}"))?;
        // A provider may start threads, such as the one that watches for unmapped memory.
        let mut device = without_signals(|| Device::open(provider, slots.count()))?;
        let access = abi::SEND | abi::RECV | abi::READ | abi::WRITE;
        let own_region = device.needs_descriptors().then(|| device.register(slots.memory(), access)).transpose();
        let own_region = own_region.map_err(|code| cannot_register(&device, slots.memory(), code))?;
        let mut endpoint = Self {
            unposted: slots.inboxes.clone().collect(),
            device,
            slots,
            own_region: own_region.map(|region| region.index),
            me: provider.options.me,
            ways: Vec::new(),
            links: HashMap::new(),
            stalled: Vec::new(),
            advice: Advice::default(),
            sorter: Sorter::new(provider.options.ranks),
            imports: Imports::default(),
            receives: HashMap::new(),
            sought: None,
            outcomes: Vec::new(),
            events: VecDeque::new(),
            was_refused: false,
        };
        endpoint.post_receives();
        Ok(endpoint)
    }

    /// The first `len` bytes of a slot's own space.
    pub(super) fn space(&self, index: u32, len: usize) -> Local {
        Local { memory: self.slots.space(index, len), region: self.own_region }
    }

    /// Readies the caller's memory for the operation of a slot.
    pub(super) fn borrow(&mut self, index: u32, memory: Loan, access: u64) -> Result<Local, Refusal> {
        if (self.device.needs_descriptors() || memory.cuda_device().is_some()) && !memory.is_empty() {
            self.slots[index].region = Some(self.device.register(memory, access).map_err(Refusal::Failed)?.index);
        }
        Ok(Local { memory, region: self.slots[index].region })
    }

    pub(super) fn release(&mut self, index: u32) {
        if let Some(region) = self.slots[index].region {
            self.device.unregister(region);
        }
        self.slots.put_back(index);
    }

    /// Starts an operation towards a peer, in a slot with `len` bytes of space. `Done` means that the peer is lost.
    pub(super) fn start(
        &mut self,
        link: Link,
        task: Task,
        len: usize,
        post: impl FnOnce(&mut Self, u32) -> Started,
    ) -> Sent {
        if let Some(code) = self.ways[link.0 as usize].untold_failure.take() {
            self.fail(Some(link), code);
        }
        if self.ways[link.0 as usize].is_lost {
            return Sent::Done;
        }
        let Some(index) = self.slots.take(task, len) else { return Sent::Busy };
        let Err(refusal) = post(self, index) else { return Sent::Posted };
        self.release(index);
        match refusal {
            Refusal::Busy => {
                self.was_refused = true;
                Sent::Busy
            }
            Refusal::Failed(code) => {
                self.fail(Some(link), code);
                Sent::Done
            }
        }
    }

    #[cold]
    pub(super) fn fail(&mut self, link: Option<Link>, code: c_int) {
        let peer = link.map(|link| {
            let way = &mut self.ways[link.0 as usize];
            way.is_lost = true;
            way.peer
        });
        let advice = if code.abs() == libc::ENOMEM { " (a card pins memory: see ulimit -l)" } else { "" };
        self.events.push_back(Event::Failed { peer, problem: self.device.functions.explain(code) + advice });
    }

    fn post_receives(&mut self) {
        while let Some(&index) = self.unposted.last() {
            let (context, frame) = (self.slots.context(index), self.space(index, FRAME));
            let started = match self.slots[index].task {
                Task::Claim => self.device.receive_tagged(context, 0, self.all_bits(), frame, abi::CLAIM),
                _ => self.device.receive(context, frame),
            };
            match started {
                Ok(()) => {}
                Err(Refusal::Busy) => return,
                Err(Refusal::Failed(code)) => self.fail(None, code),
            }
            self.unposted.pop();
        }
    }

    /// Takes what an inbox has received. The empty message that opens a connection has no prefix.
    fn accept(&mut self, index: u32, len: usize, sink: &mut impl Sink) {
        if let Some((prefix, payload)) = self.slots.bytes(index, len).split_first_chunk() {
            // All that has been taken from the queue must be delivered, whether or not the sink has had enough.
            self.sorter.accept(prefix, payload, |from, header, payload| _ = sink.deliver(from, header, payload));
        }
    }

    /// Deals with an operation that has ended, and says whether that is news.
    fn conclude(&mut self, outcome: &Outcome, sink: &mut impl Sink) -> bool {
        let Some(index) = self.slots.with_context(outcome.context) else {
            // This is one of the provider's own. Whatever of ours depended on it fails too, with the peer's name.
            return false;
        };
        let (link, token) = match self.slots[index].task {
            Task::Inbox => {
                match outcome.error {
                    0 => self.accept(index, outcome.len, sink),
                    abi::ECANCELED | abi::ETRUNC => {}
                    code => self.fail(None, code),
                }
                self.unposted.push(index);
                return true;
            }
            Task::Receive(..) | Task::Peek | Task::Claim => return self.conclude_tagged(index, outcome),
            Task::Send(link, token) => {
                self.ways[link.0 as usize].in_flight -= 1;
                (link, token)
            }
            Task::Advice(link) => {
                self.conclude_advice(index, link, outcome.error);
                return true;
            }
            Task::Pull(link, token) => (link, Some(token)),
            Task::Access { link, remote, number, result } => {
                self.conclude_access(index, remote, number, result);
                (link, None)
            }
        };
        if outcome.error != 0 {
            self.fail(Some(link), outcome.error);
        }
        self.events.extend(token.map(Event::Finished));
        self.release(index);
        true
    }
}

pub(super) fn cannot_register(device: &Device, memory: Loan, code: c_int) -> String {
    format!("libfabric cannot register {} bytes: {} (see ulimit -l)", memory.len(), device.functions.explain(code))
}

impl Transport for Ofi {
    fn capabilities(&self) -> Capabilities {
        self.device.limits.capabilities
    }

    fn reaches(&self, peer: Peer) -> bool {
        self.links.contains_key(&peer)
    }

    fn connect(&mut self, peer: Peer) -> Link {
        self.links[&peer]
    }

    fn send(&mut self, link: Link, header: Header, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        let prefix = self.prefix(link, header);
        self.send_copy(link, None, PREFIX + len, |frame| {
            frame[..PREFIX].copy_from_slice(&prefix);
            fill(&mut frame[PREFIX..]);
        })
    }

    fn poll(&mut self, sink: &mut impl Sink) -> bool {
        let mut outcomes = std::mem::take(&mut self.outcomes);
        if let Err(code) = self.device.collect(&mut outcomes) {
            self.fail(None, code);
        }
        let any = outcomes.drain(..).fold(false, |any, outcome| self.conclude(&outcome, sink) | any);
        self.outcomes = outcomes;
        self.post_receives();
        self.resend_stalled();
        self.send_advice();
        any || !self.events.is_empty()
    }
}

impl NetworkTransport for Ofi {
    fn abilities(&self) -> Abilities {
        let limits = &self.device.limits;
        let posts = limits.gathers && !self.device.needs_descriptors();
        Abilities {
            bursts: false,
            shortest_in_place: if posts { SHORTEST_IN_PLACE } else { usize::MAX },
            posts,
            longest_unposted: 0,
            shortest_pull: limits.capabilities.max_payload + 1,
            longest_pull: limits.max_message.min(LONGEST_PULL),
            takes_cuda: limits.takes_cuda,
            match_bits: limits.match_bits,
        }
    }

    fn address(&self) -> Vec<u8> {
        self.device.name.clone()
    }

    fn introduce(&mut self, peer: Peer, address: &[u8]) -> Result<(), String> {
        if let Entry::Vacant(entry) = self.links.entry(peer) {
            self.ways.push(Way::new(peer, self.device.resolve(address)?));
            entry.insert(Link(self.ways.len() as u32 - 1));
        }
        Ok(())
    }

    fn send_in_place(&mut self, link: Link, header: Header, payload: Loan, token: Token) -> Sent {
        self.send_gathered(link, header, payload, token)
    }

    fn advise(&mut self, link: Link, header: Header) -> Sent {
        self.queue_advice(link, header);
        Sent::Done
    }

    fn expose(&mut self, memory: Loan, key: &mut Vec<u8>) -> Option<Exposure> {
        let region = self.device.register(memory, abi::REMOTE_READ).ok()?;
        key.extend(region.to_key());
        Some(Exposure(region.index.into()))
    }

    fn conceal(&mut self, exposure: Exposure) {
        self.device.unregister(exposure.0 as u32);
    }

    fn pull(&mut self, link: Link, key: &[u8], offset: u64, into: Loan, token: Token) -> Sent {
        let mut source = Target::from_key(self.ways[link.0 as usize].endpoint, key).expect("`expose` made the key");
        source.address += offset;
        let sent = self.start(link, Task::Pull(link, token), 0, |this, index| {
            let into = this.borrow(index, into, abi::READ)?;
            this.device.copy(this.slots.context(index), abi::READ, into, source)
        });
        if sent != Sent::Done {
            return sent;
        }
        // The bytes are not there, so the caller must hear of the failure first.
        self.events.push_back(Event::Finished(token));
        Sent::Posted
    }

    fn send_tagged(&mut self, link: Link, bits: u64, word: u32, len: usize, fill: impl FnOnce(&mut [u8])) -> Sent {
        self.send_copy(link, Some(Tag { bits, word }), len, fill)
    }

    fn receive_tagged(&mut self, bits: u64, ignored: u64, into: Loan, token: Token) -> bool {
        self.post_tagged(bits, ignored, into, token)
    }

    fn withdraw(&mut self, token: Token) {
        if let Some(&index) = self.receives.get(&token) {
            self.device.cancel(self.slots.context(index));
        }
    }

    fn seek_unmatched(&mut self) -> Seek {
        self.seek()
    }

    fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn rest(&mut self) -> Rest {
        if !self.events.is_empty() {
            Rest::NotNow
        } else if std::mem::take(&mut self.was_refused)
            || !self.stalled.is_empty()
            || !self.unposted.is_empty()
            || self.advice.is_pressing()
        {
            Rest::Briefly
        } else {
            self.device.rest()
        }
    }

    fn may_close(&self) -> bool {
        self.stalled.is_empty() && self.slots.outgoing_in_use() == self.advice.in_flight
    }
}

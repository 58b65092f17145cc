//! What the engine counts, for tools. The library's own messages, such as those of collectives, count too.

use std::sync::atomic::Ordering::Relaxed;

use rankwire_transport::{DeviceKind, Doorbell};

use crate::Engine;

/// How a message travelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    Inline,
    Eager,
    Rendezvous,
}

/// What has been sent by one protocol.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub messages: u64,
    pub bytes: u64,
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, len: usize) {
        self.messages += 1;
        self.bytes += len as u64;
    }
}

/// What each lane can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaneFact {
    Messages(DeviceKind, Protocol),
    Bytes(DeviceKind, Protocol),
    BytesPulled,
    SendsDelayed,
    PostedReceives,
    UnexpectedMessages,
    UnexpectedBytes,
    QueuedSends,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fact {
    OfLanes(LaneFact),
    Sleeps,
    WakeUps,
}

/// How a counter moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterKind {
    /// It only rises.
    Total,
    /// It says how full something is now.
    Level,
}

/// One number that [`Engine::counter`] can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter {
    /// In lower case, with underscores.
    pub name: &'static str,
    /// One sentence.
    pub help: &'static str,
    /// How it moves.
    pub kind: CounterKind,
    fact: Fact,
}

const fn total(name: &'static str, fact: Fact, help: &'static str) -> Counter {
    Counter { name, help, kind: CounterKind::Total, fact }
}

const fn level(name: &'static str, fact: LaneFact, help: &'static str) -> Counter {
    Counter { name, help, kind: CounterKind::Level, fact: Fact::OfLanes(fact) }
}

/// The counters of messages and bytes for each route, and then the others.
macro_rules! counters {
    ([$(($device:ident, $protocol:ident, $name:literal, $how:literal)),+ $(,)?], $($other:expr),+ $(,)?) => {
        &[
            $(
                total(
                    concat!($name, "_messages"),
                    Fact::OfLanes(LaneFact::Messages(DeviceKind::$device, Protocol::$protocol)),
                    concat!("Messages sent ", $how, "."),
                ),
                total(
                    concat!($name, "_bytes"),
                    Fact::OfLanes(LaneFact::Bytes(DeviceKind::$device, Protocol::$protocol)),
                    concat!("Bytes sent ", $how, "."),
                ),
            )+
            $($other),+
        ]
    };
}

impl Counter {
    /// Every counter.
    pub const ALL: &[Self] = counters!(
        [
            (Own, Inline, "self_inline", "to this process, inside the header"),
            (Own, Eager, "self_eager", "to this process, ahead of the receive"),
            (Own, Rendezvous, "self_rendezvous", "to this process, after the match"),
            (SharedMemory, Inline, "shm_inline", "through shared memory, inside the header"),
            (SharedMemory, Eager, "shm_eager", "through shared memory, ahead of the receive"),
            (SharedMemory, Rendezvous, "shm_rendezvous", "through shared memory, after the match"),
            (Network, Inline, "network_inline", "through a socket, inside the header"),
            (Network, Eager, "network_eager", "through a socket, ahead of the receive"),
            (Network, Rendezvous, "network_rendezvous", "through a socket, after the match"),
        ],
        total("bytes_pulled", Fact::OfLanes(LaneFact::BytesPulled), "Bytes read straight from a sender's memory."),
        total("sends_delayed", Fact::OfLanes(LaneFact::SendsDelayed), "Sends that had to wait for room."),
        total("sleeps", Fact::Sleeps, "Times that a thread went to sleep for want of work."),
        total("wake_ups", Fact::WakeUps, "Times that this process woke a sleeper."),
        level("posted_receives", LaneFact::PostedReceives, "Receives that no message has matched."),
        level("unexpected_messages", LaneFact::UnexpectedMessages, "Messages that no receive has matched."),
        level("unexpected_bytes", LaneFact::UnexpectedBytes, "What unmatched messages take of their budget."),
        level("queued_sends", LaneFact::QueuedSends, "Sends that are waiting for room now."),
    );
}

impl Engine {
    /// A counter's value now.
    pub fn counter(&self, counter: Counter) -> u64 {
        match counter.fact {
            Fact::OfLanes(fact) => self.active().map(|lane| self.lane(lane).core.report(fact)).sum(),
            Fact::Sleeps => self.sleeps.load(Relaxed),
            Fact::WakeUps => Doorbell::wake_ups(),
        }
    }
}

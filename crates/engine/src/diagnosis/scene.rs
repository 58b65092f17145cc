//! What a thread waits for and what its process has open, in the user's terms.

use std::sync::Arc;
use std::time::Duration;

use rankwire_bootstrap::control::diagnosis::{Excerpt, Operation, Scene};

use super::{Goal, stack};
use crate::context::Mint;
use crate::lane::Item;
use crate::matching::{ANY, Key};
use crate::{Comm, ContextId, Engine, PeerId};

/// How many entries of a queue are described.
const EXCERPT: usize = 8;

/// What the program knows of a context.
pub struct Known {
    /// The name that it has given, if any.
    pub name: Option<String>,
    /// What it is, such as "window".
    pub noun: &'static str,
    /// The communicator, if it is one.
    pub comm: Option<Arc<Comm>>,
}

fn operation(kind: &str, details: String) -> Operation {
    Operation { kind: kind.to_owned(), peer: None, details }
}

impl Engine {
    pub(super) fn scene(&self, goal: Goal<'_>, asleep: Duration) -> Scene {
        let (mut pending, mut unexpected) = ((Vec::new(), 0), (Vec::new(), 0));
        for number in self.active() {
            let lane = self.lane(number);
            gather(&mut pending, lane.core.pending());
            gather(&mut unexpected, lane.core.unmatched());
        }
        let excerpt = |(items, len): (Vec<Item>, u64)| Excerpt {
            first: items.into_iter().map(|item| self.describe(item)).collect(),
            len,
        };
        Scene {
            stack: stack::calls(),
            is_polling: matches!(goal, Goal::Poll),
            milliseconds_asleep: asleep.as_millis() as u64,
            goal: self.describe_goal(goal),
            pending: excerpt(pending),
            unexpected: excerpt(unexpected),
        }
    }

    fn describe_goal(&self, goal: Goal<'_>) -> Option<Operation> {
        Some(match goal {
            Goal::Request(request) => {
                let item = self.lane(request.lane()).core.item(request)?;
                self.describe(item)
            }
            Goal::Probe(pattern) => self.incoming("probe", pattern),
            Goal::Collective(comm) => {
                let arguments = comm.collectives.latest_blocking().arguments();
                let name = self.name_of(comm.context());
                operation("collective", if arguments.is_empty() { name } else { format!("{arguments}, {name}") })
            }
            Goal::Window(comm) => operation("synchronization", self.name_of(comm.context())),
            Goal::Several | Goal::Outside | Goal::Poll => return None,
        })
    }

    fn describe(&self, item: Item) -> Operation {
        let sized = |operation: Operation, bytes| Operation {
            details: format!("{}, {bytes} bytes", operation.details),
            ..operation
        };
        match item {
            Item::Receive(pattern) => self.incoming("receive", pattern),
            Item::Send { envelope, to, bytes } => sized(self.outgoing(envelope, to), bytes),
            Item::Message { envelope, bytes } => sized(self.incoming("message", envelope), bytes),
            Item::Generalized => operation("request", "a generalized request".into()),
            Item::Task(context) => {
                operation("request", format!("a nonblocking operation on {}", self.name_of(context)))
            }
        }
    }

    fn incoming(&self, kind: &str, key: Key) -> Operation {
        match key.source() {
            ANY => operation(kind, format!("source=MPI_ANY_SOURCE, {}", self.label(key))),
            source => Operation { peer: Some(("source".into(), source)), ..operation(kind, self.label(key)) },
        }
    }

    fn outgoing(&self, envelope: Key, to: PeerId) -> Operation {
        let context = ContextId::of(envelope.context);
        let rank = match self.known(context).and_then(|known| known.comm) {
            Some(comm) => comm.targets().rank_of(to),
            None => self.is_world(context).then_some(to.0),
        };
        let peer = rank.map_or_else(|| ("world rank".into(), self.process(to).rank), |rank| ("dest".into(), rank));
        Operation { peer: Some(peer), ..operation("send", self.label(envelope)) }
    }

    fn label(&self, key: Key) -> String {
        let tag = if key.tag() == ANY { "MPI_ANY_TAG".into() } else { key.tag().to_string() };
        format!("tag={tag}, {}", self.name_of(ContextId::of(key.context)))
    }

    /// One that has no name gets a number, which is the same on all its members.
    fn name_of(&self, context: ContextId) -> String {
        let number = context.bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48;
        match self.known(context) {
            Some(Known { name: Some(name), .. }) => name,
            _ if self.is_world(context) => "MPI_COMM_WORLD".into(),
            known => format!("{} #{number:04x}", known.map_or("communicator", |known| known.noun)),
        }
    }

    fn known(&self, context: ContextId) -> Option<Known> {
        self.diagnosis.namer.get()?(context)
    }

    fn is_world(&self, context: ContextId) -> bool {
        context == Mint::world(self.process(self.me()).job)
    }
}

fn gather((first, len): &mut (Vec<Item>, u64), items: impl Iterator<Item = Item>) {
    for item in items {
        *len += 1;
        if first.len() < EXCERPT {
            first.push(item);
        }
    }
}

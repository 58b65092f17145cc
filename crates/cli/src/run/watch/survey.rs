//! A look at every rank: where each of its threads is, and in which call.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rankwire_bootstrap::control::diagnosis::{Operation, Scene};

use super::news::{Outside, Who};
use super::source::{self, Origin};

/// A rank that has not answered by then is not waiting in MPI.
const LONGEST: Duration = Duration::from_millis(1200);
/// How long after a rank's first thread its others may answer.
const STRAGGLERS: Duration = Duration::from_millis(300);

pub struct Survey {
    sights: BTreeMap<Who, Sight>,
    /// How many ranks have yet to answer.
    missing: usize,
    deadline: Instant,
}

/// All that is known of one rank.
#[derive(Default)]
pub struct Sight {
    pub outside: Outside,
    /// Those that wait or poll.
    pub threads: Vec<(Scene, Origin)>,
}

impl Survey {
    pub fn new(ranks: usize, now: Instant) -> Self {
        Self { sights: BTreeMap::new(), missing: ranks, deadline: now + LONGEST }
    }

    pub fn see(&mut self, who: Who, outside: Outside) {
        self.sights.entry(who).or_default().outside = outside;
    }

    pub fn hear(&mut self, who: Who, scene: Scene, now: Instant) {
        let threads = &mut self.sights.entry(who).or_default().threads;
        self.missing = self.missing.saturating_sub(threads.is_empty().into());
        threads.push((scene, Origin::default()));
        if self.missing == 0 {
            self.deadline = self.deadline.min(now + STRAGGLERS);
        }
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn into_sights(mut self) -> BTreeMap<Who, Sight> {
        let mut threads: Vec<_> = self.sights.values_mut().flat_map(|sight| &mut sight.threads).collect();
        let origins = source::trace(&threads.iter().map(|(scene, _)| &scene.stack[..]).collect::<Vec<_>>());
        threads.iter_mut().zip(origins).for_each(|((_, place), origin)| *place = origin);
        self.sights
    }
}

/// Such as `MPI_Recv(source=1, tag=7, MPI_COMM_WORLD)`. `peer` stands in for the operation's own.
pub fn spell(name: &str, operation: Option<&Operation>, peer: Option<&str>) -> String {
    match operation {
        None => name.to_owned(),
        Some(Operation { peer: None, details, .. }) => format!("{name}({details})"),
        Some(Operation { peer: Some((role, rank)), details, .. }) => {
            format!("{name}({role}={}, {details})", peer.map_or_else(|| rank.to_string(), str::to_owned))
        }
    }
}

/// The name of a thread's call, and what stands for its arguments.
pub fn call((scene, origin): &(Scene, Origin)) -> (&str, Option<&Operation>) {
    match (origin.call.as_deref(), scene.goal.as_ref()) {
        // Its barrier is the library's own business.
        (Some(name @ "MPI_Finalize"), _) => (name, None),
        (Some(name), goal) => (name, goal),
        (None, Some(goal)) => (&goal.kind, Some(goal)),
        (None, None) => ("a call", None),
    }
}

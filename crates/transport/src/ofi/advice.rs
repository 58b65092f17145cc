//! Messages that nobody waits for, and whose peer may have exited.
//!
//! A provider tells of such a peer by an error, or by being busy for ever while it dials again and again. So advice has
//! a queue of its own, is tried ever more seldom, and fails silently. The next real message reports the failure.

use std::collections::{HashMap, VecDeque};
use std::ffi::c_int;
use std::time::{Duration, Instant};

use super::endpoint::Ofi;
use super::post::Refusal;
use super::slots::Task;
use crate::network::order::PREFIX;
use crate::{Header, Link};

const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Advice {
    /// By link: what the provider has yet to take.
    queues: HashMap<u32, Queue>,
    pub in_flight: usize,
}

impl Advice {
    /// Whether some is to be tried again so soon that a sleep would delay it.
    pub fn is_pressing(&self) -> bool {
        self.queues.values().any(|queue| queue.since.elapsed() < LONGEST_PAUSE)
    }
}

struct Queue {
    headers: VecDeque<Header>,
    since: Instant,
    due: Instant,
}

impl Ofi {
    pub(super) fn queue_advice(&mut self, link: Link, header: Header) {
        let now = Instant::now();
        let empty = Queue { headers: VecDeque::new(), since: now, due: now };
        self.advice.queues.entry(link.0).or_insert(empty).headers.push_back(header);
        self.send_advice();
    }

    pub(super) fn send_advice(&mut self) {
        if self.advice.queues.is_empty() {
            return;
        }
        let (mut queues, now) = (std::mem::take(&mut self.advice.queues), Instant::now());
        queues.retain(|&link, Queue { headers, since, due }| {
            if *due <= now {
                while headers.pop_front_if(|header| self.try_advice(Link(link), *header)).is_some() {}
                *due = now + ((now - *since) / 4).min(LONGEST_PAUSE);
            }
            !headers.is_empty()
        });
        self.advice.queues = queues;
    }

    /// False if it is to be tried again.
    fn try_advice(&mut self, link: Link, header: Header) -> bool {
        let way = &self.ways[link.0 as usize];
        if way.is_lost || way.untold_failure.is_some() {
            return true;
        }
        let Some(index) = self.slots.take(Task::Advice(link), PREFIX) else { return false };
        let prefix = self.prefix(link, header);
        self.slots.bytes(index, PREFIX).copy_from_slice(&prefix);
        let started = self.post_send(link, None, index, PREFIX);
        let way = &mut self.ways[link.0 as usize];
        let Err(refusal) = started else {
            way.next_number = way.next_number.wrapping_add(1);
            self.advice.in_flight += 1;
            return true;
        };
        if let Refusal::Failed(code) = refusal {
            way.untold_failure = Some(code);
        }
        self.release(index);
        !matches!(refusal, Refusal::Busy)
    }

    pub(super) fn conclude_advice(&mut self, index: u32, link: Link, error: c_int) {
        let way = &mut self.ways[link.0 as usize];
        way.in_flight -= 1;
        if error != 0 {
            way.untold_failure = Some(error);
        }
        self.advice.in_flight -= 1;
        self.release(index);
    }
}

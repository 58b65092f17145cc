//! The target's side: carrying out batches, and taking the lock for origins that cannot.

use std::sync::Arc;

use rankwire_datatype::{Buffer, Layout, Named, Op};

use super::record::{Head, Reader, flag, grow, kind};
use super::{Direction, Letter, Port, Signal, TRANSFER};
use crate::lane::Lane;
use crate::window::place::Span;
use crate::window::update::{self, Stage};
use crate::window::{Update, memory};

impl Port {
    pub(super) fn serve(&mut self, lane: &mut Lane, origin: u32, batch: &[u8]) {
        let (mut batch, mut letter) = (Reader(batch), Letter::Answer);
        self.answer.clear();
        while !batch.0.is_empty() {
            let head: Head = batch.value();
            match head.kind {
                kind::LAYOUT => {
                    let layout = Layout::from_bytes(batch.bytes(head.offset as usize));
                    self.layouts.insert(origin, Arc::new(layout.expect("an origin sends layouts as it wrote them")));
                }
                kind::SIGNAL => self.on_signal(origin, Signal::decode(head)),
                _ if self.carry_out(lane, origin, head, &mut batch) => {}
                _ => letter = Letter::Refusal,
            }
        }
        self.members.send(lane, origin, letter, &self.answer);
        if !self.queue.is_empty() {
            self.grant_locks(lane);
        }
    }

    /// Says whether the operation was inside the window. If not, it changes nothing and fetches zeroes.
    #[inline(always)]
    fn carry_out(&mut self, lane: &mut Lane, origin: u32, head: Head, batch: &mut Reader<'_>) -> bool {
        let (len, fetch) = (head.len as usize, head.flags & flag::FETCHES != 0);
        let start = if head.flags & flag::FAR != 0 { batch.value() } else { 0 };
        let operand = batch.bytes(match head.kind {
            kind::PUT => len,
            kind::ACCUMULATE if head.op != Op::NoOp as u8 => len,
            kind::SWAP => 2 * len,
            _ => 0,
        });
        let layout = (head.flags & flag::LAID_OUT != 0).then(|| &self.layouts[&origin]);
        let span = Span { offset: head.offset, len: start + len, layout };
        let target = match &self.region {
            Some(region) => region.view(span),
            None => memory::view_attached(&self.attached, span, if len == 0 { 0 } else { start }),
        };
        if let kind::LONG_PUT | kind::LONG_GET = head.kind {
            return self.join_transfer(lane, origin, head.kind, target);
        }

        // What lies past the end of the answer is also the stage of an accumulate that fetches nothing.
        let end = self.answer.len();
        let fetched = grow(&mut self.answer, if head.kind == kind::PUT { 0 } else { len });
        match (&target, head.kind) {
            (None, _) => {}
            (Some(target), kind::PUT) => memory::store(target, operand),
            (Some(target), kind::GET) => target.pack(0, fetched),
            (Some(target), kind::SWAP) => {
                update::compare_and_swap(&self.control, target, &operand[..len], &operand[len..], fetched);
            }
            (Some(target), _) => {
                let (op, element) = (Op::ALL[usize::from(head.op)], Named::ALL[usize::from(head.element)]);
                let update = Update::of_named(op, element).expect("the origin checked the operation");
                update.apply(&self.control, target, start, operand, Stage { bytes: fetched, fetch });
            }
        }
        if !fetch {
            self.answer.truncate(end);
        }
        target.is_some()
    }

    /// A transfer that is refused still takes place, with no bytes, so that the later ones pair up.
    #[inline(never)]
    fn join_transfer(&self, lane: &mut Lane, origin: u32, kind: u8, target: Option<Buffer>) -> bool {
        let inside = target.is_some();
        let buffer = target.unwrap_or(Buffer::empty());
        let request = match kind {
            kind::LONG_PUT => lane.receive(buffer, self.members.key(origin, Direction::Put), false),
            _ => lane.send(buffer, self.members.envelope(origin, Direction::Get), TRANSFER, None),
        };
        lane.core.requests.detach(request.expect("a target has a request to spare for a transfer").index());
        // The origin knows a refused get by its length.
        inside || kind == kind::LONG_GET
    }

    fn on_signal(&mut self, origin: u32, signal: Signal) {
        match signal {
            Signal::Lock(mode) => self.queue.push_back((origin, mode)),
            Signal::Unlock(mode) => _ = self.control.unlock(mode, &self.neighbours),
            // The queue is looked at after every batch.
            Signal::Freed => {}
            Signal::Posted => self.link(origin).0.posts += 1,
            Signal::Completed => self.completions += 1,
        }
    }

    /// In the order of asking, so that overlapping readers cannot starve a writer.
    fn grant_locks(&mut self, lane: &mut Lane) {
        self.control.set_queued(true);
        while let Some(&(origin, mode)) = self.queue.front() {
            if !self.control.try_lock_for_queue(mode) {
                return;
            }
            self.queue.pop_front();
            self.members.send(lane, origin, Letter::Grant, &[]);
        }
        self.control.set_queued(false);
    }
}

//! Put, get and the accumulates: their checks, and the choice between loads and stores, and messages.

use rankwire_datatype::{Buffer, Named, Op};

use super::control::Control;
use super::messages::Port;
use super::place::Span;
use super::update::{self, ELEMENT, PIECE};
use super::{Place, Update, Window, memory};
use crate::{Error, ErrorClass, Request, Result, Status, fail};

/// How an operation reaches its target.
enum Way<'a> {
    /// It moves no bytes.
    Nowhere,
    Mapped(Buffer, &'a Control),
    Messages(Span<'a>),
}

#[cold]
fn too_long(source: &str, len: usize, sink: &str, room: usize) -> Error {
    Error::new(ErrorClass::Truncate, format!("the {source} has {len} bytes, but the {sink} holds {room}"))
}

impl Window {
    /// Stores `origin` at the start of `place`.
    pub fn put(&self, origin: &Buffer, place: Place<'_>) -> Result<()> {
        if origin.len() > place.len {
            return Err(too_long("origin", origin.len(), "target", place.len));
        }
        match self.way(place, origin.len())? {
            Way::Nowhere => {}
            Way::Mapped(target, _) => memory::copy(&target, origin),
            Way::Messages(span) => return self.send_put(place.rank, span, origin),
        }
        Ok(())
    }

    /// Loads `place` into the start of `origin`.
    pub fn get(&self, origin: &Buffer, place: Place<'_>) -> Result<()> {
        if place.len > origin.len() {
            return Err(too_long("target", place.len, "origin", origin.len()));
        }
        match self.way(place, place.len)? {
            Way::Nowhere => {}
            Way::Mapped(target, _) => memory::copy(origin, &target),
            Way::Messages(span) => return self.send_get(place.rank, span, origin),
        }
        Ok(())
    }

    /// Combines `operand` into the start of `place`, each element atomically. `result` gets all that the place held.
    /// The operand of a no-op is empty.
    pub fn accumulate(
        &self,
        operand: &Buffer,
        result: Option<&Buffer>,
        place: Place<'_>,
        update: Update,
    ) -> Result<()> {
        let changed = operand.len();
        let len = if result.is_some() { place.len } else { changed };
        if changed > place.len || result.is_some_and(|result| len > result.len()) || !update.is_whole(changed) {
            return Err(misfit(changed, result.map(Buffer::len), place.len, update.element));
        }
        match self.way(place, len)? {
            Way::Nowhere => {}
            Way::Mapped(target, control) if len <= ELEMENT && (changed == len || update.op == Op::NoOp) => {
                update.apply_mapped(control, (&target, operand, result), 0..len, &mut [[0; ELEMENT]; 2]);
            }
            Way::Mapped(target, control) => accumulate_mapped(update, control, (&target, operand, result)),
            Way::Messages(span) => self.send_accumulate(place.rank, span, update, operand, result),
        }
        Ok(())
    }

    /// Stores one element if the target holds `expected`. `result` gets what it held.
    pub fn compare_and_swap(
        &self,
        [new, expected, result]: [&Buffer; 3],
        rank: u32,
        displacement: isize,
        element: Named,
    ) -> Result<()> {
        if !element.is_integral() {
            fail!(Type, "the datatype is {}, but it must be an integer, a logical or MPI_BYTE", element.name());
        }
        let (len, mut operands, mut old) = (element.size(), [0; 2 * ELEMENT], [0; ELEMENT]);
        let (operands, old) = (&mut operands[..2 * len], &mut old[..len]);
        new.pack(0, &mut operands[..len]);
        expected.pack(0, &mut operands[len..]);
        match self.way(Place::contiguous(rank, displacement, len), len)? {
            Way::Nowhere => {}
            Way::Mapped(target, control) => {
                update::compare_and_swap(control, &target, &operands[..len], &operands[len..], old);
                result.unpack(0, old);
            }
            Way::Messages(span) => self.send_swap(rank, span, operands, result),
        }
        Ok(())
    }

    /// A request that completes when the buffers of all operations so far on this rank are out of use.
    pub fn request(&self, rank: u32) -> Result<Request> {
        if self.target(rank)?.region.is_some() {
            self.keep_up();
            return Ok(Request::COMPLETE);
        }
        let Some(mark) = self.with_port(|port, lane| port.hasten(lane, rank)) else { return Ok(Request::COMPLETE) };
        let comm = self.comm.clone();
        self.comm.spawn(std::future::poll_fn(move |_| {
            // A window that has gone has completed its operations.
            let mut lane = comm.engine().lane(comm.context().lane());
            let outcome = lane.find_listener(comm.context()).map_or(Some(Ok(())), |seat| {
                lane.with_listener(seat, |port: &mut Port, lane| port.reached(lane, rank, mark))
            });
            outcome.map_or(std::task::Poll::Pending, |outcome| outcome.map(|()| Status::EMPTY).into())
        }))
    }

    #[inline(always)]
    fn way<'a>(&'a self, place: Place<'a>, len: usize) -> Result<Way<'a>> {
        let target = self.open_target(place.rank)?;
        if len == 0 {
            return Ok(Way::Nowhere);
        }
        let way = place.span(len, target.grid.unit()).and_then(
            #[inline(always)]
            |span| match (&target.region, &target.control) {
                (Some(region), Some(control)) => Some(Way::Mapped(region.view(span)?, control)),
                _ => span.fits(target.size).then_some(Way::Messages(span)),
            },
        );
        way.ok_or_else(|| place.outside(len, target.grid.unit(), target.size))
    }
}

#[inline(never)]
fn accumulate_mapped(update: Update, control: &Control, buffers: (&Buffer, &Buffer, Option<&Buffer>)) {
    /// Clearing the longest stages would cost a short accumulate more than its work.
    const SHORT: usize = 512;

    fn through<const N: usize>(update: Update, control: &Control, buffers: (&Buffer, &Buffer, Option<&Buffer>)) {
        let mut stages = [[0; N]; 2];
        for (update, piece) in update.steps(buffers.1.len(), buffers.0.len()) {
            update.apply_mapped(control, buffers, piece, &mut stages);
        }
    }
    let run = if buffers.0.len() <= SHORT { through::<SHORT> } else { through::<PIECE> };
    run(update, control, buffers);
}

#[cold]
fn misfit(operand: usize, result: Option<usize>, target: usize, element: Named) -> Error {
    match result {
        _ if operand > target => too_long("origin", operand, "target", target),
        Some(room) if target > room => too_long("target", target, "result buffer", room),
        _ => {
            let message = format!("the origin has {operand} bytes, which is no whole number of {}", element.name());
            Error::new(ErrorClass::Type, message)
        }
    }
}

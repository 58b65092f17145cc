//! Those who take [active messages](super::active), each for one context.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Lane;
use super::active::Gathered;
use crate::ContextId;
use crate::network::Directory;
use crate::window::Port;

/// What takes a context's active messages. It runs under the lane's lock, so it must not wait for another call.
#[expect(clippy::large_enum_variant, reason = "nearly all are windows, and a box would cost each operation a load")]
pub enum Listener {
    Window(Port),
    Directory(Arc<Directory>),
}

/// Where a lane keeps a listener.
#[derive(Clone, Copy)]
pub struct Seat(usize);

/// A lane's listeners. The lane gives them up while one of them runs.
#[derive(Default)]
pub struct Listeners {
    seats: Vec<Option<Listener>>,
    vacant: Vec<usize>,
    by_context: FxHashMap<u64, usize>,
    /// The entry of that which was used last.
    recent: Option<(u64, usize)>,
    /// Changes places with the lane's, which may fill again meanwhile. Moving the fields themselves would stall on the
    /// stores that have just been made to them.
    hearing: Box<Gathered>,
}

impl Lane {
    /// Gives a context its listener. Messages that find none are dropped.
    pub fn add_listener(&mut self, context: ContextId, listener: Listener) -> Seat {
        let all = self.listeners.as_mut().expect("no listener is running");
        let seat = all.vacant.pop().unwrap_or(all.seats.len());
        all.seats.resize_with(all.seats.len().max(seat + 1), || None);
        all.seats[seat] = Some(listener);
        all.by_context.insert(context.bits(), seat);
        Seat(seat)
    }

    pub fn remove_listener(&mut self, context: ContextId) {
        let all = self.listeners.as_mut().expect("no listener is running");
        if let Some(seat) = all.by_context.remove(&context.bits()) {
            (all.seats[seat], all.recent) = (None, None);
            all.vacant.push(seat);
        }
    }

    /// Where a context's listener is, until it is removed.
    pub fn find_listener(&self, context: ContextId) -> Option<Seat> {
        self.listeners.as_ref()?.by_context.get(&context.bits()).copied().map(Seat)
    }

    /// Lends a window's port, together with the lane.
    ///
    /// # Panics
    /// If the seat has none.
    #[inline(always)]
    pub fn with_port<R>(&mut self, seat: Seat, action: impl FnOnce(&mut Port, &mut Self) -> R) -> R {
        let mut listeners = self.listeners.take().expect("no listener is running");
        let Some(Listener::Window(port)) = &mut listeners.seats[seat.0] else { unreachable!("the seat is a window's") };
        let result = action(port, self);
        // There is nothing to drop.
        std::mem::forget(self.listeners.replace(listeners));
        result
    }

    /// Hands what has been gathered to the listeners, and says whether there was anything.
    pub(super) fn tell_listeners(&mut self) -> bool {
        let Some(mut listeners) = self.listeners.take_if(|_| !self.core.gathered.is_empty()) else { return false };
        let Listeners { seats, by_context, recent, hearing, .. } = &mut *listeners;
        std::mem::swap(hearing, &mut self.core.gathered);
        hearing.drain(|context, word, bytes| {
            if recent.is_none_or(|(last, _)| last != context) {
                *recent = by_context.get(&context).map(|&seat| (context, seat));
            }
            match recent.and_then(|(_, seat)| seats[seat].as_mut()) {
                Some(Listener::Window(port)) => port.hear(self, word, bytes),
                Some(Listener::Directory(directory)) => directory.hear(word, bytes),
                None => {}
            }
        });
        self.listeners = Some(listeners);
        self.core.wake_sleepers();
        true
    }
}

//! A thread that waits on descriptors and timers for a process that can only sleep on its doorbell.

use std::collections::HashMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{EventfdFlags, eventfd};
use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};

use super::lock;
use crate::shm::Host;

/// The key of the event that ends the thread.
const STOP: u64 = 0;

type Source = Arc<dyn AsFd + Send + Sync>;
type Action = Box<dyn FnOnce() + Send>;

/// Runs each action that it is given once, on its own thread, and then rings the process's doorbell.
///
/// A descriptor has one appointment at a time.
pub struct Watcher {
    shared: Arc<Shared>,
    stop: OwnedFd,
}

/// Names an action that has yet to run.
#[derive(Clone, Copy, Debug)]
pub struct Appointment(u64);

struct Shared {
    epoll: OwnedFd,
    diary: Mutex<Diary>,
}

#[derive(Default)]
struct Diary {
    latest: u64,
    entries: HashMap<u64, (Source, Action)>,
}

impl Watcher {
    /// Starts the thread, which ends when the watcher is dropped.
    pub fn start(host: Host) -> io::Result<Self> {
        let shared = Arc::new(Shared { epoll: epoll::create(epoll::CreateFlags::CLOEXEC)?, diary: Mutex::default() });
        let stop = eventfd(0, EventfdFlags::CLOEXEC)?;
        epoll::add(&shared.epoll, &stop, EventData::new_u64(STOP), EventFlags::IN)?;
        let (theirs, kept_open) = (shared.clone(), stop.try_clone()?);
        crate::spawn_unsignalled("rankwire-watch", move || {
            theirs.run(&host);
            drop(kept_open);
        })?;
        Ok(Self { shared, stop })
    }

    /// Acts once `source` has something to read, or has ended.
    pub fn when_readable(&self, source: Source, action: impl FnOnce() + Send + 'static) -> io::Result<Appointment> {
        self.shared.book(source, EventFlags::IN, Box::new(action))
    }

    /// Acts once `source` has room, or has ended.
    pub fn when_writable(&self, source: Source, action: impl FnOnce() + Send + 'static) -> io::Result<Appointment> {
        self.shared.book(source, EventFlags::OUT, Box::new(action))
    }

    /// Acts once `delay` has passed.
    pub fn after(&self, delay: Duration, action: impl FnOnce() + Send + 'static) -> io::Result<Appointment> {
        let timer = time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        // Zero would switch the timer off.
        let it_value = Timespec::try_from(delay.max(Duration::from_nanos(1))).map_err(io::Error::other)?;
        let once = Itimerspec { it_interval: Timespec::default(), it_value };
        time::timerfd_settime(&timer, TimerfdTimerFlags::empty(), &once)?;
        self.when_readable(Arc::new(timer), action)
    }

    /// Drops an action, unless it has started. Either way the watcher has let go of its source on return.
    pub fn cancel(&self, Appointment(key): Appointment) {
        drop(self.shared.take(key));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        // A fresh counter always has room. The last owner may be an action, so the thread cannot be joined.
        let _ = rustix::io::write(&self.stop, &1u64.to_ne_bytes());
    }
}

impl Shared {
    fn book(&self, source: Source, interest: EventFlags, action: Action) -> io::Result<Appointment> {
        let mut diary = lock(&self.diary);
        diary.latest += 1;
        let key = diary.latest;
        epoll::add(&self.epoll, source.as_fd(), EventData::new_u64(key), interest)?;
        diary.entries.insert(key, (source, action));
        Ok(Appointment(key))
    }

    fn take(&self, key: u64) -> Option<Action> {
        let mut diary = lock(&self.diary);
        let (source, action) = diary.entries.remove(&key)?;
        // This fails only if the program has closed a descriptor that is not its own.
        let _ = epoll::delete(&self.epoll, source.as_fd());
        Some(action)
    }

    fn run(&self, host: &Host) {
        let mut space = [MaybeUninit::uninit(); 32];
        loop {
            let events = match epoll::wait(&self.epoll, &mut space, None) {
                Ok((events, _)) => &*events,
                Err(rustix::io::Errno::INTR) => continue,
                Err(_) => return,
            };
            for key in events.iter().map(|event| event.data.u64()) {
                if key == STOP {
                    return;
                }
                if let Some(action) = self.take(key) {
                    action();
                }
            }
            fence(SeqCst);
            host.own_doorbell().ring();
        }
    }
}

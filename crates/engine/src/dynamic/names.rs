//! Published names.
//!
//! Each is an abstract Unix socket, at which the publisher's watcher tells callers the port. So it needs no server and
//! no file, and goes when its publisher does. It is offered twice: to the publisher's lineage, and to all jobs of the
//! same user unless another has taken it. Two runs of one program thus never meet by mistake.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use rankwire_bootstrap::control::{Channel, Listener, Message};
use rankwire_bootstrap::host;
use rankwire_transport::socket::{Appointment, Watcher};

use crate::fingerprint::fingerprint;
use crate::mutex::locked;
use crate::{Engine, Result, fail};

/// A name that this process has published. Dropping it withdraws it.
pub(super) struct Service {
    port: OsString,
    counters: Vec<Arc<Counter>>,
}

/// One socket that answers for a name.
struct Counter {
    answer: Message,
    watcher: Arc<Watcher>,
    /// `None` once it has closed.
    open: Mutex<Option<(Arc<Listener>, Appointment)>>,
}

impl Counter {
    fn open(address: &str, port: &OsStr, watcher: &Arc<Watcher>) -> io::Result<Arc<Self>> {
        let answer = Message::Published { port: port.to_owned() };
        let counter = Arc::new(Self { answer, watcher: watcher.clone(), open: Mutex::default() });
        let mut open = locked(&counter.open);
        *open = Some(counter.await_caller(Arc::new(Listener::bind(address)?))?);
        drop(open);
        Ok(counter)
    }

    fn await_caller(self: &Arc<Self>, listener: Arc<Listener>) -> io::Result<(Arc<Listener>, Appointment)> {
        let counter = self.clone();
        Ok((listener.clone(), self.watcher.when_readable(listener, move || counter.serve())?))
    }

    /// A counter that cannot go on closes, so that callers get an error and do not wait.
    fn serve(self: &Arc<Self>) {
        let mut open = locked(&self.open);
        *open = open.take().and_then(|(listener, _)| {
            while let Some(caller) = listener.accept().ok()? {
                // A caller that has gone needs no answer.
                let _ = caller.send(&self.answer, None);
            }
            self.await_caller(listener).ok()
        });
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        for counter in &self.counters {
            if let Some((_, appointment)) = locked(&counter.open).take() {
                counter.watcher.cancel(appointment);
            }
        }
    }
}

impl Engine {
    /// `MPI_Publish_name`.
    pub fn publish(&self, service: &OsStr, port: &OsStr) -> Result<()> {
        let (watcher, [near, far]) = (self.watcher()?, self.addresses(service));
        let counter = match Counter::open(&near, port, &watcher) {
            Ok(counter) => counter,
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                fail!(Service, "the name {service:?} is published already: unpublish it first")
            }
            Err(error) => fail!(Service, "cannot publish the name {service:?}: {error}"),
        };
        let counters = std::iter::once(counter).chain(Counter::open(&far, port, &watcher)).collect();
        locked(&self.dynamic.services).insert(service.to_owned(), Service { port: port.to_owned(), counters });
        Ok(())
    }

    /// `MPI_Unpublish_name`.
    pub fn unpublish(&self, service: &OsStr, port: &OsStr) -> Result<()> {
        let mut services = locked(&self.dynamic.services);
        match services.get(service).map(|published| &published.port) {
            None => fail!(Service, "this process has not published the name {service:?}"),
            Some(real) if real != port => {
                fail!(Service, "the name {service:?} stands for {real:?}, not {port:?}")
            }
            Some(_) => drop(services.remove(service)),
        }
        Ok(())
    }

    /// `MPI_Lookup_name`.
    pub fn look_up(&self, service: &OsStr) -> Result<OsString> {
        for address in self.addresses(service) {
            if let Ok(Message::Published { port }) = Channel::connect(&address).and_then(|at| self.hear(&at, None)) {
                return Ok(port);
            }
        }
        fail!(Name, "no process of this user on this host has published the name {service:?}")
    }

    /// Where the name is offered to this lineage, and where to this user.
    fn addresses(&self, service: &OsStr) -> [String; 2] {
        [self.job().map(|job| job.lineage()), None]
            .map(|lineage| format!("rankwire-name-{:016x}", fingerprint((host::user(), lineage, service))))
    }
}

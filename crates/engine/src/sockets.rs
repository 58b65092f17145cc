//! Opening the socket transports, when the process first hears of a peer that needs one: Unix sockets within a host,
//! also to other jobs, and TCP between hosts.

use std::io;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use rankwire_bootstrap::Job;
use rankwire_transport::network::Network;
use rankwire_transport::socket::{AddressBook, Directory, Family, Socket, Switchboard, Tcp, Unix, Watcher};

use crate::lane::LANES;
use crate::lane::transports::is_allowed;
use crate::mutex::locked;
use crate::{Engine, Error, ErrorClass, PeerId, Process, Result, fail};

/// What a rank publishes its TCP address under.
const TCP_KEY: &str = "tcp";

#[derive(Default)]
pub(crate) struct Sockets {
    watcher: Mutex<Option<Arc<Watcher>>>,
    /// Each is set once every lane has its endpoint.
    unix: OnceLock<Arc<Switchboard>>,
    tcp: OnceLock<Arc<Switchboard>>,
    opening: Mutex<()>,
}

/// The peer table and the launcher, as a transport sees them.
#[derive(Clone)]
struct Table {
    engine: Weak<Engine>,
    has_other_jobs: bool,
}

impl Table {
    fn with_job<T>(&self, act: impl FnOnce(&Job) -> io::Result<T>) -> io::Result<T> {
        self.engine.upgrade().as_deref().and_then(Engine::job).map_or(Err(io::ErrorKind::NotConnected.into()), act)
    }
}

impl AddressBook for Table {
    fn publish(&self, address: &[u8]) -> io::Result<()> {
        self.with_job(|job| job.publish(TCP_KEY, address))
    }

    fn fetch(&self, rank: u32) -> io::Result<Option<Vec<u8>>> {
        self.with_job(|job| job.fetch(rank, TCP_KEY))
    }
}

impl Directory for Table {
    fn process(&self, peer: u32) -> Option<Process> {
        let engine = self.engine.upgrade()?;
        (self.has_other_jobs || !engine.peers.is_foreign(PeerId(peer))).then(|| engine.process(PeerId(peer)))
    }

    fn peer(&self, process: Process) -> Option<u32> {
        let PeerId(peer) = self.engine.upgrade()?.peers.peer(process)?;
        self.process(peer).map(|_| peer)
    }

    fn fail(&self, problem: String) -> ! {
        let engine = self.engine.upgrade().expect("an engine outlives its transports");
        let line = format!("rankwire: rank {}: {problem}\n", engine.me().0);
        // One write, so that ranks' lines do not mix. There is nobody to tell if it fails.
        let _ = io::Write::write_all(&mut io::stderr(), line.as_bytes());
        engine.abort(1)
    }
}

impl Engine {
    /// The reverse of [`process`](Self::process). A process of another job can be reached from now on.
    pub(crate) fn peer(self: &Arc<Self>, process: Process) -> Result<PeerId> {
        let Some(peer) = self.peers.peer(process) else { fail!(Group, "there is no {process}") };
        if self.peers.is_foreign(peer) {
            self.open_unix()?;
        }
        Ok(peer)
    }

    /// Opens a way to the job's other ranks, of which shared memory does not reach `rank`.
    pub(crate) fn reach_own_job(self: &Arc<Self>, rank: u32) -> Result<()> {
        let spans_hosts = self.job().is_some_and(Job::spans_hosts);
        if is_allowed(self.settings(), "unix") && !spans_hosts {
            return self.open_unix();
        }
        let Some(job) = self.job().filter(|_| is_allowed(self.settings(), "tcp")) else {
            fail!(
                Other,
                "no transport in RANKWIRE_TRANSPORTS={} reaches rank {rank}",
                self.settings().transports.join(",")
            );
        };
        let table = Table { engine: Arc::downgrade(self), has_other_jobs: false };
        let (secret, book) = (job.secret(), Box::new(table.clone()));
        let family = if spans_hosts {
            let host = job.hosts().host_of(job.rank());
            Tcp::between_hosts(host, &self.settings().interfaces, secret, book).map_err(cannot_open)?
        } else {
            Tcp::within_host(&Tcp::LOOPBACK, secret, book)
        };
        self.open_once(&self.sockets.tcp, Box::new(family), table)
    }

    /// Other jobs are reached through Unix sockets, which would leave out this job's ranks on other hosts.
    pub(crate) fn may_meet_other_jobs(&self) -> Result<()> {
        match self.job().map(|job| job.hosts().hosts()) {
            Some(hosts @ 2..) => {
                fail!(Other, "only a job on one host can spawn or meet other jobs, and this one is on {hosts}")
            }
            _ => Ok(()),
        }
    }

    /// Opens the transport that reaches other jobs.
    pub(crate) fn open_unix(self: &Arc<Self>) -> Result<()> {
        self.may_meet_other_jobs()?;
        if !is_allowed(self.settings(), "unix") {
            let allowed = self.settings().transports.join(",");
            fail!(Other, "no transport in RANKWIRE_TRANSPORTS={allowed} reaches another job: add unix");
        }
        let table = Table { engine: Arc::downgrade(self), has_other_jobs: true };
        self.open_once(&self.sockets.unix, Box::new(Unix), table)
    }

    fn open_once(&self, place: &OnceLock<Arc<Switchboard>>, family: Box<dyn Family>, table: Table) -> Result<()> {
        let _alone = locked(&self.sockets.opening);
        if place.get().is_some() {
            return Ok(());
        }
        let name = if table.has_other_jobs { "unix" } else { "tcp" };
        let me = self.process(self.me());
        let board = Switchboard::open(me, LANES, family, Arc::new(table), self.watcher()?).map_err(cannot_open)?;
        let sockets = (0..LANES).map(|lane| Socket::new(board.clone(), lane, self.host.clone()));
        let sockets = sockets.collect::<io::Result<Vec<_>>>().map_err(cannot_open)?;
        for (lane, socket) in sockets.into_iter().enumerate() {
            self.lane(lane).transports.attach(name, Network::Socket(socket.into()));
        }
        place.get_or_init(|| board);
        // Streams may have come before their lanes could see them.
        self.wake_sleepers();
        Ok(())
    }

    /// That of the transport which reaches other jobs, if it is open.
    pub(crate) fn switchboard(&self) -> Option<&Arc<Switchboard>> {
        self.sockets.unix.get()
    }

    /// The thread that rings the doorbell for descriptors, which starts on first use.
    pub(crate) fn watcher(&self) -> Result<Arc<Watcher>> {
        Ok(match &mut *locked(&self.sockets.watcher) {
            Some(watcher) => watcher.clone(),
            none => none.insert(Watcher::start(self.host.clone()).map_err(cannot_open)?.into()).clone(),
        })
    }

    /// Waits until what was sent no longer depends on this process.
    pub(crate) fn flush_sockets(&self) {
        let Sockets { unix, tcp, .. } = &self.sockets;
        for board in unix.get().into_iter().chain(tcp.get()) {
            self.settle();
            self.wait_until(|| board.is_flushed());
            self.wait_until_closable();
        }
    }
}

fn cannot_open(cause: io::Error) -> Error {
    Error::new(ErrorClass::Other, format!("cannot set up the sockets for messages: {cause}"))
}

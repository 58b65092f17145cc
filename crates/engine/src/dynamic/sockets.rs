//! Opening the socket transport, when the process first hears of a peer that needs it.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use rankwire_transport::socket::{Directory, Socket, Switchboard, Unix, Watcher};

use super::lock;
use crate::lane::LANES;
use crate::lane::transports::is_allowed;
use crate::{Engine, Error, ErrorClass, PeerId, Process, Result, fail};

#[derive(Default)]
pub(super) struct Sockets {
    watcher: Mutex<Option<Arc<Watcher>>>,
    /// Set once every lane has its endpoint.
    board: OnceLock<Arc<Switchboard>>,
    opening: Mutex<()>,
}

/// The peer table, as the transport sees it.
struct Table(Weak<Engine>);

impl Directory for Table {
    fn process(&self, peer: u32) -> Option<Process> {
        Some(self.0.upgrade()?.process(PeerId(peer)))
    }

    fn peer(&self, process: Process) -> Option<u32> {
        Some(self.0.upgrade()?.peers.peer(process)?.0)
    }

    fn fail(&self, problem: String) -> ! {
        let engine = self.0.upgrade().expect("an engine outlives its transports");
        let line = format!("rankwire: rank {}: {problem}\n", engine.me().0);
        // One write, so that ranks' lines do not mix. There is nobody to tell if it fails.
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
        engine.abort(1)
    }
}

impl Engine {
    /// The reverse of [`process`](Self::process). A process of another job can be reached from now on.
    pub fn peer(self: &Arc<Self>, process: Process) -> Result<PeerId> {
        let Some(peer) = self.peers.peer(process) else { fail!(Group, "there is no {process}") };
        if self.peers.is_foreign(peer) {
            self.open_sockets()?;
        }
        Ok(peer)
    }

    pub(crate) fn open_sockets(self: &Arc<Self>) -> Result<()> {
        let sockets = &self.dynamic.sockets;
        let _alone = lock(&sockets.opening);
        if sockets.board.get().is_some() {
            return Ok(());
        }
        if !is_allowed(self.settings(), "unix") {
            let allowed = self.settings().transports.join(",");
            fail!(Other, "no transport in RANKWIRE_TRANSPORTS={allowed} reaches another job: add unix");
        }
        let (me, table) = (self.process(self.me()), Arc::new(Table(Arc::downgrade(self))));
        let board = Switchboard::open(me, LANES, Box::new(Unix), table, self.watcher()?).map_err(cannot_open)?;
        for lane in 0..LANES {
            let socket = Socket::new(board.clone(), lane, self.host.clone()).map_err(cannot_open)?;
            self.lane(lane).add_socket(socket);
        }
        sockets.board.get_or_init(|| board);
        // Streams may have come before their lanes could see them.
        self.wake_sleepers();
        Ok(())
    }

    pub(super) fn switchboard(&self) -> Option<&Arc<Switchboard>> {
        self.dynamic.sockets.board.get()
    }

    /// The thread that rings the doorbell for descriptors, which starts on first use.
    pub(super) fn watcher(&self) -> Result<Arc<Watcher>> {
        Ok(match &mut *lock(&self.dynamic.sockets.watcher) {
            Some(watcher) => watcher.clone(),
            none => none.insert(Watcher::start(self.host.clone()).map_err(cannot_open)?.into()).clone(),
        })
    }

    /// Waits until what was sent no longer depends on this process.
    pub(super) fn flush_sockets(&self) {
        if let Some(board) = self.switchboard() {
            self.settle();
            self.wait_until(|| board.is_flushed());
        }
    }
}

fn cannot_open(cause: std::io::Error) -> Error {
    Error::new(ErrorClass::Other, format!("cannot set up the sockets that reach other jobs: {cause}"))
}

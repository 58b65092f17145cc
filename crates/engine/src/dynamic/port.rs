//! Ports, and the meeting of two groups at one.
//!
//! A port is an abstract Unix socket, whose queue holds the callers. Over it the two roots only learn each other's
//! names and agree on a context. That gives them a communicator of two, which bridges their groups as in
//! `MPI_Intercomm_create`.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rankwire_bootstrap::control::{Channel, Listener, Message};
use rankwire_bootstrap::host;

use crate::collective::Barrier;
use crate::mutex::locked;
use crate::{Bridge, Comm, Engine, Error, ErrorClass, PeerId, Process, Result, fail};

const PREFIX: &str = "rankwire-port-";
/// How long `connect` waits for an `accept`, unless it is told otherwise.
const PATIENCE: Duration = Duration::from_secs(600);

/// A place where other processes of this user and host can call.
pub(super) struct Port {
    pub name: String,
    pub listener: Listener,
}

impl Port {
    pub fn open() -> Result<Self> {
        let open = || {
            let name = format!("{PREFIX}{:016x}", host::random_id()?);
            io::Result::Ok(Self { listener: Listener::bind(&name)?, name })
        };
        open().map_err(|cause| Error::new(ErrorClass::Other, format!("cannot open a port: {cause}")))
    }
}

/// Joins the queue at a port.
pub(super) fn call(port: &str) -> Result<Channel> {
    if !port.starts_with(PREFIX) {
        fail!(Port, "\"{port}\" is not the name of a port: it must come from MPI_Open_port");
    }
    match Channel::connect(port) {
        Ok(channel) => Ok(channel),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
            fail!(Port, "the port {port} is not open on this host")
        }
        Err(error) => fail!(Port, "cannot reach the port {port}: {error}"),
    }
}

impl Engine {
    /// `MPI_Open_port`.
    pub fn open_port(&self) -> Result<String> {
        let Port { name, listener } = Port::open()?;
        locked(&self.dynamic.ports).insert(name.clone(), Arc::new(listener));
        Ok(name)
    }

    /// `MPI_Close_port`. Those who are waiting there get an error.
    pub fn close_port(&self, port: &str) -> Result<()> {
        locked(&self.dynamic.ports).remove(port).map(drop).ok_or_else(|| not_ours(port))
    }

    /// Waits for a caller, and gives the bridge to it. The wait fails if `launcher` has bad news first.
    pub(super) fn invite(self: &Arc<Self>, port: &Listener, launcher: Option<&Channel>) -> Result<Arc<Comm>> {
        let sources: Vec<_> = launcher.map(AsFd::as_fd).into_iter().chain([port.as_fd()]).collect();
        let next_caller = || match (port.accept()?, launcher.map(Channel::try_receive)) {
            (Some(caller), _) => Ok(caller),
            (None, None) => Err(ErrorKind::WouldBlock.into()),
            (None, Some(Ok(Message::Refused { reason }))) => Err(io::Error::other(reason)),
            (None, Some(Err(error))) if error.kind() == ErrorKind::WouldBlock => Err(error),
            (None, Some(_)) => Err(io::Error::other("the new job or its launcher has ended without a word")),
        };
        let class = if launcher.is_some() { ErrorClass::Spawn } else { ErrorClass::Port };
        loop {
            let caller =
                self.retry(&sources, None, next_caller).map_err(|cause| Error::new(class, cause.to_string()))?;
            let context = self.mint_context();
            let invited = caller.send(&Message::Invitation { from: self.name(), context: context.bits() }, None);
            // A caller that has given up makes way for the next.
            let Ok(Message::Acceptance { from }) = invited.and_then(|()| self.hear(&caller, None)) else { continue };
            let peer = self.stranger(from);
            let answer =
                peer.as_ref().map_or_else(|error| Message::Refused { reason: error.to_string() }, |_| Message::Ready);
            let (peer, answered) = (peer?, caller.send(&answer, None));
            if answered.is_ok() {
                return Ok(self.bridge(context.bits(), [self.me(), peer]));
            }
        }
    }

    /// Waits to be invited, and gives the bridge to the process that did it.
    pub(super) fn await_invitation(self: &Arc<Self>, port: &Channel, patience: Option<Duration>) -> Result<Arc<Comm>> {
        let deadline = patience.and_then(|patience| Instant::now().checked_add(patience));
        let (peer, context) = match self.hear(port, deadline) {
            Ok(Message::Invitation { from, context }) => (self.stranger(from)?, context),
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                let seconds = patience.unwrap_or_default().as_secs_f64();
                fail!(Port, "nobody accepted at the port within {seconds} s; the info key \"timeout\" sets that time")
            }
            _ => fail!(Port, "the port was closed before anybody accepted"),
        };
        match port.send(&Message::Acceptance { from: self.name() }, None).and_then(|()| self.hear(port, None)) {
            Ok(Message::Ready) => Ok(self.bridge(context, [peer, self.me()])),
            Ok(Message::Refused { reason }) => fail!(Port, "the process at the port refused: {reason}"),
            _ => fail!(Port, "the process at the port ended while it accepted"),
        }
    }

    fn name(&self) -> (u64, u32) {
        let Process { job, rank } = self.process(self.me());
        (job, rank)
    }

    fn stranger(self: &Arc<Self>, (job, rank): (u64, u32)) -> Result<PeerId> {
        match self.peer(Process { job, rank })? {
            peer if peer == self.me() => fail!(Port, "a process cannot connect to itself"),
            peer => Ok(peer),
        }
    }

    /// Both ends have opened their sockets by now, so one that refuses a call has died.
    fn bridge(self: &Arc<Self>, context: u64, ends: [PeerId; 2]) -> Arc<Comm> {
        if let Some(board) = self.switchboard() {
            ends.iter().filter(|&&end| self.peers.is_foreign(end)).for_each(|end| board.has_listened(end.0));
        }
        Comm::new(self, bytemuck::cast(context), ends.into_iter().collect(), None, None)
    }
}

impl Comm {
    /// `MPI_Comm_accept`. Only the root is asked for the port's name.
    pub fn accept(&self, root: u32, port: impl FnOnce() -> Result<String>) -> Result<Arc<Self>> {
        self.meet(root, || {
            let port = port()?;
            let listener = locked(&self.engine().dynamic.ports).get(&port).cloned().ok_or_else(|| not_ours(&port))?;
            self.engine().invite(&listener, None)
        })
    }

    /// `MPI_Comm_connect`. Only the root is asked for the port's name, and for how long to wait there.
    pub fn connect(&self, root: u32, port: impl FnOnce() -> Result<(String, Option<Duration>)>) -> Result<Arc<Self>> {
        self.meet(root, || {
            let (port, patience) = port()?;
            self.engine().await_invitation(&call(&port)?, patience.or(Some(PATIENCE)))
        })
    }

    /// The intercommunicator to the group whose root is at the other end of the bridge that ours finds.
    pub(super) fn meet(&self, root: u32, find_bridge: impl FnOnce() -> Result<Arc<Self>>) -> Result<Arc<Self>> {
        let pair = self.at_root(root, || self.engine().may_meet_other_jobs().and_then(|()| find_bridge()))?;
        let bridge = pair.as_deref().map(|comm| Bridge { comm, remote_leader: 1 - comm.rank(), tag: 0 });
        let both = self.intercomm_create(root, bridge)?;
        // The bond of the roots stands until the leaders of the new communicator have heard from each other.
        both.run(Barrier)?;
        pair.map_or(Ok(()), |pair| pair.disconnect())?;
        Ok(both)
    }
}

fn not_ours(port: &str) -> Error {
    Error::new(ErrorClass::Port, format!("\"{port}\" is not a port that this process has opened and not yet closed"))
}

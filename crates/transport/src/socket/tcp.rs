//! The `tcp` transport, between the ranks of one job. It listens on the loopback interface only.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::Mutex;

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};

use super::frame::MAX_PAYLOAD;
use super::{Family, Process, Secret, lock, system};
use crate::{Capabilities, Description, DeviceKind};

const CAPABILITIES: Capabilities = Capabilities {
    kind: DeviceKind::Network,
    latency_ns: 7000,
    megabytes_per_second: 2500,
    max_inline: 0,
    max_payload: MAX_PAYLOAD,
    get: false,
};

/// Where the ranks of a job leave their addresses.
pub trait AddressBook: Send + Sync {
    /// Gives this rank's.
    fn publish(&self, address: SocketAddr) -> io::Result<()>;

    /// Another's, if it has given one yet.
    fn locate(&self, rank: u32) -> io::Result<Option<SocketAddr>>;
}

/// TCP streams.
pub struct Tcp {
    interfaces: Vec<IpAddr>,
    secret: Secret,
    book: Box<dyn AddressBook>,
    known: Mutex<HashMap<u32, SocketAddr>>,
}

impl Tcp {
    /// This machine's own addresses, of which it may lack either.
    pub const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

    /// It will listen on the first of `interfaces` that works.
    pub fn new(interfaces: &[IpAddr], secret: Secret, book: Box<dyn AddressBook>) -> Self {
        Self { interfaces: interfaces.to_vec(), secret, book, known: Mutex::default() }
    }

    /// What `rankwire info` shows.
    pub fn describe() -> Description {
        Description { name: "tcp", device: "the loopback interface".into(), capabilities: CAPABILITIES }
    }

    fn locate(&self, rank: u32) -> io::Result<SocketAddr> {
        if let Some(&address) = lock(&self.known).get(&rank) {
            return Ok(address);
        }
        let address = self.book.locate(rank)?.ok_or(io::ErrorKind::WouldBlock)?;
        lock(&self.known).insert(rank, address);
        Ok(address)
    }
}

fn socket(address: IpAddr) -> io::Result<OwnedFd> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket = net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?;
    // Nagle's algorithm can hold a message for 40 ms. Streams inherit this from their listener.
    sockopt::set_tcp_nodelay(&socket, true)?;
    Ok(socket)
}

fn listen_on(interface: IpAddr) -> io::Result<OwnedFd> {
    let listener = socket(interface)?;
    net::bind(&listener, &SocketAddr::new(interface, 0))?;
    net::listen(&listener, i32::MAX)?;
    Ok(listener)
}

impl Family for Tcp {
    fn capabilities(&self) -> Capabilities {
        CAPABILITIES
    }

    fn listen(&self, _me: Process) -> io::Result<OwnedFd> {
        let none = Err(io::ErrorKind::AddrNotAvailable.into());
        let listener = self.interfaces.iter().fold(none, |found, &next| found.or_else(|_| listen_on(next)))?;
        self.book.publish(net::getsockname(&listener)?.try_into()?)?;
        Ok(listener)
    }

    /// The stream is busy until it has connected. If that is refused, the peer has listened and gone.
    fn dial(&self, to: Process) -> io::Result<OwnedFd> {
        let address = self.locate(to.rank)?;
        let stream = socket(address.ip())?;
        match net::connect(&stream, &address) {
            Ok(()) | Err(Errno::INPROGRESS | Errno::INTR) => Ok(stream),
            Err(error) => Err(error.into()),
        }
    }

    fn admit(&self, _stream: BorrowedFd<'_>) -> bool {
        true
    }

    fn secret(&self) -> Secret {
        self.secret
    }

    /// A byte that reaches a closed socket resets it, and what that had yet to send is lost.
    fn may_close(&self, stream: BorrowedFd<'_>) -> bool {
        system::untransmitted(stream) == 0
    }
}

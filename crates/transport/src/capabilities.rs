//! How a transport describes itself, so that the engine can choose without knowing its name.

/// What kind of device a transport drives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    /// The process itself.
    Own,
    /// Memory that the processes of one host share.
    SharedMemory,
    /// A network.
    Network,
}

impl std::fmt::Display for DeviceKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(match self {
            Self::Own => "self",
            Self::SharedMemory => "shared memory",
            Self::Network => "network",
        })
    }
}

/// The limits and costs of one transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// The kind of device.
    pub kind: DeviceKind,
    /// A typical time for one small message. It only ranks the transports that reach the same peer.
    pub latency_ns: u32,
    /// A typical rate for large messages, which breaks ties in latency.
    pub megabytes_per_second: u32,
    /// The longest payload that travels with its header at no further cost.
    pub max_inline: usize,
    /// The longest payload of one message, which is also the best size for the pieces of a longer one.
    pub max_payload: usize,
    /// Whether [`Transport::get`](crate::Transport::get) is worth trying.
    pub get: bool,
}

/// A transport as `rankwire info` shows it.
#[derive(Clone, Debug)]
pub struct Description {
    /// Its name in `RANKWIRE_TRANSPORTS`.
    pub name: &'static str,
    /// The device that it found.
    pub device: String,
    /// What it can do there.
    pub capabilities: Capabilities,
}

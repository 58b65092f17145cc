//! What a rank asks of another launcher once it has joined, whatever the protocol.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::sync::{Mutex, OnceLock};

use rustix::process::{Pid, getpid};

use super::claim::Claim;
use super::{Client, decode};
use crate::control::{Field, Message};
use crate::exit;
use crate::launcher::lock;

/// The key of all that a rank has published.
const PUBLISHED: &str = "published";

/// The process's one connection. The protocols cannot start again, so it lasts until the process exits.
static CONNECTION: OnceLock<Foreign> = OnceLock::new();

type Published = Vec<(String, Vec<u8>)>;

/// A launcher that is not Rankwire's.
#[derive(Debug)]
pub struct Foreign {
    state: Mutex<State>,
    /// The process that joined. A forked child shares the connection, and must leave it alone.
    member: Pid,
    _claim: Claim,
}

#[derive(Debug)]
struct State {
    /// `None` once the launcher has been told that this rank is done.
    client: Option<Box<dyn Client>>,
    /// `None` once it has been committed.
    unsent: Option<Published>,
    fetched: HashMap<u32, Published>,
    finalized: bool,
    exiting: bool,
}

extern "C" fn take_leave() {
    if let Some(foreign) = CONNECTION.get().filter(|foreign| foreign.member == getpid()) {
        let mut state = lock(&foreign.state);
        state.exiting = true;
        state.finalize_if_due();
    }
}

impl Foreign {
    /// Keeps the connection of a process that has joined, and takes leave of the launcher when that process exits.
    pub(super) fn keep(client: Box<dyn Client>, claim: Claim) -> io::Result<&'static Self> {
        let foreign = CONNECTION.get_or_init(|| Self::new(client, claim));
        exit::at_exit(take_leave)?;
        Ok(foreign)
    }

    fn new(client: Box<dyn Client>, claim: Claim) -> Self {
        let (client, unsent) = (Some(client), Some(Published::new()));
        let state = State { client, unsent, fetched: HashMap::new(), finalized: false, exiting: false };
        Self { state: Mutex::new(state), member: getpid(), _claim: claim }
    }

    pub fn publish(&self, key: &str, value: &[u8]) -> io::Result<()> {
        let mut state = lock(&self.state);
        let too_late = || io::Error::other("under another launcher, addresses can be published only when MPI starts");
        state.unsent.as_mut().ok_or_else(too_late)?.push((key.to_owned(), value.to_vec()));
        Ok(())
    }

    /// Everything goes under one key, so nobody asks for a key that does not exist: PMIx would wait for it.
    pub fn commit(&self) -> io::Result<()> {
        let mut state = lock(&self.state);
        let Some(published) = state.unsent.take() else { return Ok(()) };
        let client = connected(&mut state.client)?;
        client.put(PUBLISHED, &published.encode())?;
        client.fence()
    }

    pub fn fetch(&self, rank: u32, key: &str) -> io::Result<Option<Vec<u8>>> {
        let State { client, unsent: None, fetched, .. } = &mut *lock(&self.state) else { return Ok(None) };
        let published = match fetched.entry(rank) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(decode(&connected(client)?.get(rank, PUBLISHED)?)?),
        };
        match published.iter().find(|(name, _)| name == key) {
            Some((_, value)) => Ok(Some(value.clone())),
            None => Err(io::Error::new(io::ErrorKind::NotFound, format!("rank {rank} has no {key} address"))),
        }
    }

    pub fn tell(&self, message: &Message) {
        if self.member != getpid() {
            return;
        }
        let mut state = lock(&self.state);
        match *message {
            Message::Finalized { finalized } => {
                state.finalized = finalized;
                state.finalize_if_due();
            }
            Message::Abort { code } => state.abort(exit::abort_status(code)),
            Message::Abandoned { .. } => state.abort(1),
            _ => {}
        }
    }
}

impl State {
    /// A session may start after `MPI_Finalize`, and an exit handler may call that after ours has run.
    fn finalize_if_due(&mut self) {
        if let Some(mut client) = self.client.take_if(|_| self.finalized && self.exiting) {
            // A launcher that is gone has nothing to learn.
            let _ = client.finalize();
        }
    }

    fn abort(&mut self, status: u8) {
        // If this fails, the launcher still sees the process fail.
        let _ = connected(&mut self.client).and_then(|client| client.abort(status));
    }
}

fn connected(client: &mut Option<Box<dyn Client>>) -> io::Result<&mut Box<dyn Client>> {
    client.as_mut().ok_or_else(|| io::Error::other("this process has taken leave of its launcher"))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    /// Has an address for every rank, and records whose are asked for.
    #[derive(Debug)]
    struct Recording(Arc<Mutex<Vec<u32>>>);

    impl Client for Recording {
        fn put(&mut self, _key: &str, _value: &[u8]) -> io::Result<()> {
            Ok(())
        }

        fn fence(&mut self) -> io::Result<()> {
            Ok(())
        }

        fn get(&mut self, rank: u32, _key: &str) -> io::Result<Vec<u8>> {
            lock(&self.0).push(rank);
            Ok(vec![("tcp".to_owned(), vec![rank as u8])].encode())
        }

        fn abort(&mut self, _status: u8) -> io::Result<()> {
            Ok(())
        }

        fn finalize(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn an_address_is_fetched_when_it_is_wanted_and_only_once() {
        let asked = Arc::default();
        let claim = Claim::stake(crate::host::random_id().unwrap()).unwrap();
        let launcher = Foreign::new(Box::new(Recording(Arc::clone(&asked))), claim);
        launcher.publish("tcp", &[0]).unwrap();
        launcher.commit().unwrap();
        assert!(lock(&asked).is_empty());
        for rank in [9, 4, 9] {
            assert_eq!(launcher.fetch(rank, "tcp").unwrap(), Some(vec![rank as u8]));
        }
        assert_eq!(*lock(&asked), [9, 4]);
    }
}

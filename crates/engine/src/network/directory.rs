//! Where the other ranks' endpoints of the network library are.
//!
//! A rank publishes one entry at its start: its library, its kind of device, and the address of its first lane. Peers
//! fetch that on first use. Most programs use no other lane, so the others get their endpoints later, and two ranks
//! exchange those addresses in letters over the first.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

use rankwire_transport::network::Library;
use rankwire_transport::socket::Watcher;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lane::LANES;
use crate::mutex::locked;
use crate::{ContextId, Engine, PeerId};

/// The context of the letters.
pub(crate) const ADDRESSES: ContextId = ContextId::named(u64::from_be_bytes(*b"\0address"));

/// How often to ask the launcher for an entry that was not there.
const ASK_EVERY: Duration = Duration::from_millis(2);

/// How one lane reaches one peer.
pub(crate) enum Whereabouts {
    /// Through the library, at this address.
    At(Vec<u8>),
    /// Not through the library: the peer uses what is named here.
    Elsewhere(String),
    /// Ask again later.
    Unknown,
}

/// One of our addresses, on its way to a peer.
pub(crate) struct Letter {
    pub to: PeerId,
    /// The lane above our rank.
    pub word: u64,
    pub address: Vec<u8>,
}

pub(crate) struct Directory {
    engine: Weak<Engine>,
    me: PeerId,
    library: Library,
    book: Mutex<Book>,
    /// Whether `book.outbox` has anything.
    has_letters: AtomicBool,
    expects_departures: AtomicBool,
}

#[derive(Default)]
struct Book {
    entries: FxHashMap<PeerId, Vec<u8>>,
    /// The entries that were not there, and when that was.
    missed: FxHashMap<PeerId, Instant>,
    /// The addresses of the later lanes: ours, and by peer theirs.
    ours: [Option<Vec<u8>>; LANES],
    theirs: FxHashMap<(PeerId, usize), Vec<u8>>,
    /// Who has our address of a lane, or is to get it once there is one.
    told: FxHashSet<(PeerId, usize)>,
    outbox: Vec<Letter>,
}

/// What two ranks must have in common.
fn identity(library: Option<&Library>) -> String {
    let name = |library: &Library| format!("{} on {}", library.description().name, library.fabric());
    library.map_or_else(|| "no network library".into(), name)
}

impl Directory {
    /// What the entries are published under.
    pub const KEY: &str = "network";

    /// The entry of a rank with that library and address, or with none.
    pub fn entry(choice: Option<(&Library, Vec<u8>)>) -> Vec<u8> {
        let (library, address) = choice.unzip();
        [identity(library).into_bytes(), vec![0], address.unwrap_or_default()].concat()
    }

    pub fn new(engine: &Arc<Engine>, library: Library) -> Self {
        let (book, has_letters, expects_departures) = Default::default();
        Self { engine: Arc::downgrade(engine), me: engine.me(), library, book, has_letters, expects_departures }
    }

    pub fn library(&self) -> &Library {
        &self.library
    }

    pub fn locate(&self, peer: PeerId, lane: usize) -> Whereabouts {
        let engine = self.engine();
        if engine.peers.is_foreign(peer) {
            return Whereabouts::Elsewhere("another job's network".into());
        }
        let mut book = self.book();
        let Some(entry) = self.fetch_entry(&engine, &mut book, peer) else { return Whereabouts::Unknown };
        let (theirs, first) = entry.split_at(entry.iter().position(|&byte| byte == 0).unwrap_or(0));
        if theirs != identity(Some(&self.library)).as_bytes() {
            return Whereabouts::Elsewhere(String::from_utf8_lossy(theirs).into_owned());
        }
        if lane == 0 {
            return Whereabouts::At(first[1..].to_vec());
        }
        self.tell(&mut book, peer, lane);
        book.theirs.get(&(peer, lane)).cloned().map_or(Whereabouts::Unknown, Whereabouts::At)
    }

    fn fetch_entry<'a>(&self, engine: &Engine, book: &'a mut Book, peer: PeerId) -> Option<&'a Vec<u8>> {
        if !book.entries.contains_key(&peer) && book.missed.get(&peer).is_none_or(|when| when.elapsed() >= ASK_EVERY) {
            match engine.job()?.fetch(peer.0, Self::KEY) {
                Ok(Some(entry)) => drop((book.missed.remove(&peer), book.entries.insert(peer, entry))),
                Ok(None) => drop(book.missed.insert(peer, Instant::now())),
                Err(cause) => self.fail(&format!("cannot learn the address of rank {}: {cause}", peer.0)),
            }
        }
        book.entries.get(&peer)
    }

    /// Records the address of one of our later lanes, and sends it to those who have asked.
    pub fn announce(&self, lane: usize, address: Vec<u8>) {
        let book = &mut *self.book();
        book.ours[lane] = Some(address);
        let waiting: Vec<_> = book.told.extract_if(|&(_, wanted)| wanted == lane).collect();
        waiting.into_iter().for_each(|(peer, _)| self.tell(book, peer, lane));
    }

    /// Sees to it that the peer gets our address of a lane, once. That also asks for the peer's own.
    fn tell(&self, book: &mut Book, to: PeerId, lane: usize) {
        if book.told.insert((to, lane))
            && let Some(address) = book.ours[lane].clone()
        {
            book.outbox.push(Letter { to, word: (lane as u64) << 32 | u64::from(self.me.0), address });
            self.has_letters.store(true, Relaxed);
            self.engine().wake_sleepers();
        }
    }

    /// What the first lane has to send.
    pub fn take_letters(&self) -> Vec<Letter> {
        if !self.has_letters.load(Relaxed) {
            return Vec::new();
        }
        let mut book = self.book();
        self.has_letters.store(false, Relaxed);
        std::mem::take(&mut book.outbox)
    }

    pub fn expect_departures(&self, expected: bool) {
        self.expects_departures.store(expected, Relaxed);
    }

    /// Ends the job for a transport's failure, unless that is only a peer that has finalized before us.
    pub fn report(&self, transport: &str, peer: Option<PeerId>, problem: &str) {
        match peer {
            Some(_) if self.expects_departures.load(Relaxed) => {}
            Some(PeerId(rank)) => self.fail(&format!("{transport} has lost rank {rank}: {problem}")),
            None => self.fail(&format!("{transport} has failed: {problem}")),
        }
    }

    /// Ends the job, because messages would be lost.
    pub fn fail(&self, problem: &str) -> ! {
        // One write, so that ranks' lines do not mix. There is nobody to tell if it fails.
        let _ = io::stderr().write_all(format!("rankwire: rank {}: {problem}\n", self.me.0).as_bytes());
        self.engine().abort(1)
    }

    /// Takes in a peer's [`Letter`].
    pub fn hear(&self, word: u64, address: &[u8]) {
        let (from, lane, book) = (PeerId(word as u32), (word >> 32) as usize, &mut *self.book());
        book.theirs.insert((from, lane), address.to_vec());
        self.tell(book, from, lane);
    }

    /// The thread that rings the doorbell for descriptors, if it can be started.
    pub fn watcher(&self) -> Option<Arc<Watcher>> {
        self.engine().watcher().ok()
    }

    fn engine(&self) -> Arc<Engine> {
        self.engine.upgrade().expect("an engine outlives its transports")
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        locked(&self.book)
    }
}

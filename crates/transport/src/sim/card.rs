//! A simulated network card. It carries out each operation in two steps, late and in any order, so that whatever a
//! processor does to the same bytes in between is lost or torn.
//!
//! # Safety argument
//!
//! All ranks are in this process. An operation uses memory that is still registered, which each step checks, and local
//! memory that its caller has promised until the step that ends it locally.
#![expect(unsafe_code)]

use std::io;
use std::ptr::NonNull;

use super::Sim;
use crate::remote::Ledger;
use crate::{Atomic, Completion, Operation, Peer, Registration, Remote, RemoteLimits, RemoteMemory, Sent, Width};

/// What all cards share.
pub struct Cards {
    random: fastrand::Rng,
    limits: Option<RemoteLimits>,
    /// By key.
    registered: Vec<Option<Registered>>,
    /// The words that an atomic operation has read, and has yet to write.
    held: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Registered {
    owner: Peer,
    lane: usize,
    address: usize,
    len: usize,
}

/// One endpoint's card.
#[derive(Default)]
pub struct Card {
    imports: Vec<Import>,
    jobs: Vec<Job>,
}

struct Import {
    key: usize,
    local: Ledger,
    remote: Ledger,
}

struct Job {
    import: usize,
    number: u64,
    offset: usize,
    len: usize,
    /// The address of the source, of the destination, or of the old value if there is one.
    local: usize,
    action: Action,
    /// What the first step has read.
    taken: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Write,
    Read,
    Atomic(Atomic),
}

impl Cards {
    /// The seed decides what they can do, in a cycle of four: everything, nothing, no atomics, and no narrow ones.
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(!seed);
        let (max_len, kind) = ([1000, usize::MAX][random.usize(..2)], seed % 4);
        let (atomics_32, atomics_64) = (kind == 0, kind != 2);
        let limits = (kind != 1).then_some(RemoteLimits { max_len, atomics_32, atomics_64, imitates_atomics: false });
        Self { random, limits, registered: Vec::new(), held: Vec::new() }
    }

    fn address(&self, key: usize, offset: usize, len: usize) -> usize {
        let memory = self.registered[key].expect("memory stays registered while it is used");
        assert!(len > 0 && offset + len <= memory.len, "an operation stays inside the registered memory");
        memory.address + offset
    }
}

impl Card {
    /// Takes some steps, and says whether it has.
    pub fn advance(&mut self, cards: &mut Cards) -> bool {
        let mut any = false;
        while !self.jobs.is_empty() && cards.random.u32(..3) != 0 {
            let index = cards.random.usize(..self.jobs.len());
            any |= if self.jobs[index].taken.is_none() { self.take(index, cards) } else { self.give(index, cards) };
        }
        any
    }

    fn take(&mut self, index: usize, cards: &mut Cards) -> bool {
        let job = &mut self.jobs[index];
        let import = &mut self.imports[job.import];
        let remote = cards.address(import.key, job.offset, job.len);
        match job.action {
            Action::Atomic(_) if cards.held.contains(&remote) => return false,
            Action::Atomic(_) => cards.held.push(remote),
            Action::Write => import.local.end(job.number),
            Action::Read => {}
        }
        let source = if job.action == Action::Write { job.local } else { remote };
        // SAFETY: see the module's argument.
        job.taken = Some(unsafe { std::slice::from_raw_parts(source as *const u8, job.len) }.to_vec());
        true
    }

    fn give(&mut self, index: usize, cards: &mut Cards) -> bool {
        let job = self.jobs.swap_remove(index);
        let (import, bytes) = (&mut self.imports[job.import], job.taken.unwrap_or_default());
        let remote = cards.address(import.key, job.offset, job.len);
        // SAFETY: see the module's argument.
        let store = |to: usize, bytes: &[u8]| unsafe { (to as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
        if let Action::Atomic(atomic) = job.action {
            store(remote, &outcome(atomic, &bytes));
            cards.held.retain(|&word| word != remote);
        }
        if job.action == Action::Write {
            store(remote, &bytes);
        } else {
            if job.local != 0 {
                store(job.local, &bytes);
            }
            import.local.end(job.number);
        }
        import.remote.end(job.number);
        true
    }
}

fn outcome(Atomic { operation, operand, width }: Atomic, word: &[u8]) -> Vec<u8> {
    let old = match width {
        Width::Bits32 => u32::from_ne_bytes(word.try_into().expect("a whole word")).into(),
        Width::Bits64 => u64::from_ne_bytes(word.try_into().expect("a whole word")),
    };
    let new = match operation {
        Operation::Add => old.wrapping_add(operand),
        Operation::And => old & operand,
        Operation::Or => old | operand,
        Operation::Xor => old ^ operand,
        Operation::SwapIf(expected) if (old ^ expected) << (64 - 8 * word.len()) != 0 => old,
        Operation::Swap | Operation::SwapIf(_) => operand,
    };
    if width == Width::Bits32 { (new as u32).to_ne_bytes().into() } else { new.to_ne_bytes().into() }
}

impl Sim {
    fn start(&mut self, Remote(import): Remote, offset: usize, local: *mut u8, len: usize, action: Action) -> Sent {
        let (cards, import) = (&mut self.network.state().cards, import as usize);
        let (limits, ledgers) = (cards.limits.expect("there is a card"), &mut self.card.imports[import]);
        let address = cards.address(ledgers.key, offset, len);
        assert!(len <= limits.max_len);
        if let Action::Atomic(Atomic { operation, width, .. }) = action {
            assert!(address.is_multiple_of(len) && (local as usize).is_multiple_of(len));
            assert!(if width == Width::Bits32 { limits.atomics_32 } else { limits.atomics_64 });
            assert!(!local.is_null() || !matches!(operation, Operation::Swap | Operation::SwapIf(_)));
        }
        if self.card.jobs.len() == 64 || cards.random.u32(..5) == 0 {
            return Sent::Busy;
        }
        ledgers.remote.begin();
        let number = ledgers.local.begin();
        self.card.jobs.push(Job { import, number, offset, len, local: local as usize, action, taken: None });
        Sent::Done
    }
}

impl RemoteMemory for Sim {
    fn limits(&self) -> Option<RemoteLimits> {
        self.network.state().cards.limits
    }

    unsafe fn register(&mut self, memory: NonNull<[u8]>) -> io::Result<(Registration, Vec<u8>)> {
        let all = &mut self.network.state().cards.registered;
        let (key, address) = (all.len() as u32, memory.cast::<u8>().as_ptr() as usize);
        all.push(Some(Registered { owner: self.rank, lane: self.lane, address, len: memory.len() }));
        // Real keys differ in length.
        Ok((Registration(key), key.to_string().into_bytes()))
    }

    fn deregister(&mut self, Registration(key): Registration) {
        self.network.state().cards.registered[key as usize] = None;
    }

    fn import(&mut self, owner: Peer, key: &[u8]) -> io::Result<Remote> {
        let key: usize = String::from_utf8_lossy(key).parse().map_err(io::Error::other)?;
        let memory = self.network.state().cards.registered[key];
        assert!(memory.is_some_and(|memory| (memory.owner, memory.lane) == (owner, self.lane)));
        self.card.imports.push(Import { key, local: Ledger::default(), remote: Ledger::default() });
        Ok(Remote(self.card.imports.len() as u32 - 1))
    }

    fn forget(&mut self, Remote(import): Remote) {
        assert!(std::thread::panicking() || self.card.jobs.iter().all(|job| job.import != import as usize));
    }

    /// Memory that starts at an odd address stands for constant data.
    unsafe fn write(&mut self, to: Remote, offset: usize, from: NonNull<[u8]>) -> io::Result<Sent> {
        if !from.addr().get().is_multiple_of(2) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        Ok(self.start(to, offset, from.as_ptr().cast(), from.len(), Action::Write))
    }

    unsafe fn read(&mut self, from: Remote, offset: usize, into: NonNull<[u8]>) -> Sent {
        self.start(from, offset, into.as_ptr().cast(), into.len(), Action::Read)
    }

    unsafe fn atomic(&mut self, at: Remote, offset: usize, atomic: Atomic, old: Option<NonNull<u8>>) -> Sent {
        let old = old.map_or(std::ptr::null_mut(), NonNull::as_ptr);
        self.start(at, offset, old, atomic.width as usize, Action::Atomic(atomic))
    }

    fn flush(&mut self, Remote(import): Remote, count: u64, completion: Completion) -> bool {
        let Import { local, remote, .. } = &self.card.imports[import as usize];
        assert!(count <= local.begun());
        count <= if completion == Completion::Local { local.ended() } else { remote.ended() }
    }
}

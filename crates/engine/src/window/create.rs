//! Making a window: every member shows the others its memory, and maps what it can of theirs.
//!
//! A member that fails still takes part, so that all of them fail together.

use std::io;
use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};
use rankwire_datatype::Buffer;

use super::card::{Ability, Card};
use super::control::{Control, Neighbours};
use super::epoch::{Access, Cell, Epoch};
use super::memory::{Grid, Region};
use super::messages::Port;
use super::{Flavor, Target, Window, words};
use crate::collective::{Allgather, Blocks, Lent};
use crate::lane::Listener;
use crate::{Comm, ContextId, Engine, Error, ErrorClass, PeerId, Result, fail};

/// Parts smaller than this are not worth a round of agreement: the heap's margin covers all of a host's.
const LARGE_PART: usize = 256 << 10;

/// The memory that a window is to have on this process. Alignments are powers of two.
pub enum Plan {
    /// The program's own, which is contiguous.
    Create(Buffer),
    /// Memory from the heap.
    #[expect(missing_docs, reason = "as in the standard's call")]
    Allocate { size: usize, alignment: usize },
    /// The same, mapped by all members. If it is `contiguous`, each one's follows that of the rank before.
    #[expect(missing_docs, reason = "as in the standard's call")]
    Share { size: usize, alignment: usize, contiguous: bool },
    /// None yet.
    Dynamic,
}

/// What a member asks of the heap.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Wish {
    size: usize,
    /// Whether it needs the parts of a shared window to follow each other.
    contiguous: usize,
}

/// What a member shows of itself.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Offer {
    /// Rank 0's becomes the window's.
    context: ContextId,
    size: usize,
    unit: usize,
    /// Offsets in its host's heap, or zero for memory that is not there.
    memory: u64,
    control: u64,
    failed: u32,
    /// Whether it wants its integer words to be the cards', and how far its memory starts past a multiple of 8 bytes.
    words_suit_cards: u16,
    skew: u16,
    ability: Ability,
}

/// What a member has before it knows the others.
struct Own {
    region: Option<Region>,
    control: Control,
    control_offset: u64,
}

impl Window {
    /// Makes a window, together with the rest of `comm`. A displacement into this process counts `unit` bytes.
    pub fn new(comm: &Comm, plan: Plan, unit: usize) -> Result<Self> {
        Self::with_granularity(comm, plan, unit, 0)
    }

    /// The same, with this process's hint `mpi_accumulate_granularity`.
    pub fn with_granularity(comm: &Comm, plan: Plan, unit: usize, granularity: usize) -> Result<Self> {
        comm.block_on(Self::create(comm, plan, unit, granularity))
    }

    pub(super) async fn create(parent: &Comm, plan: Plan, unit: usize, granularity: usize) -> Result<Self> {
        let (engine, flavor) = (parent.engine(), plan.flavor());
        if parent.remote_group().is_some() {
            fail!(Comm, "a window needs an intracommunicator, but was given an intercommunicator");
        }
        if flavor == Flavor::Shared
            && let Some(rank) = parent.group().peers().position(|peer| engine.local_rank(peer).is_none())
        {
            fail!(RmaShared, "rank {rank} shares no memory with this one: use MPI_Comm_split_type to find who does");
        }
        let wishes = match plan {
            Plan::Allocate { size, .. } => gather(parent, Wish { size, contiguous: 0 }).await?,
            Plan::Share { size, contiguous, .. } => {
                gather(parent, Wish { size, contiguous: contiguous.into() }).await?
            }
            Plan::Create(_) | Plan::Dynamic => Vec::new(),
        };
        let contiguous = wishes.iter().any(|wish| wish.contiguous != 0);
        let on_host = parent.group().peers().zip(&wishes).filter(|&(peer, _)| engine.local_rank(peer).is_some());
        let total = on_host.fold(0usize, |total, (_, wish)| total.saturating_add(wish.size));
        if wishes.iter().any(|wish| wish.size >= LARGE_PART) {
            // Each member counts the others of its host in, so none may take its part until all have counted.
            agree_with(parent, engine.heap().check_room(total).map_err(|cause| no_memory(total, cause))).await?;
        }

        let own = Own::new(parent, &plan, total, contiguous);
        let region = own.as_ref().ok().and_then(|own| own.region.as_ref());
        let wants_card = matches!(flavor, Flavor::Created | Flavor::Allocated)
            && parent.group().peers().any(|peer| !is_near(engine, peer));
        let ability = if wants_card { Ability::of(parent) } else { Ability::zeroed() };
        let offer = Offer {
            context: if parent.rank() == 0 { engine.mint_context() } else { ContextId::zeroed() },
            size: plan.size(),
            unit,
            memory: region.map_or(0, |region| locate(engine, region)),
            control: own.as_ref().map_or(0, |own| own.control_offset),
            failed: own.is_err().into(),
            words_suit_cards: words::suit_cards(plan.size(), granularity, ability.limits()).into(),
            skew: region.map_or(0, |region| region.bounds().0 as u16 % 8),
            ability,
        };
        let offers = gather(parent, offer).await?;
        let own = agree(own, offers.iter().map(|offer| offer.failed != 0))?;

        let comm = Comm::new(engine, offers[0].context, parent.group().clone(), None, None);
        let ability = offers.iter().map(|offer| offer.ability).fold(offer.ability, Ability::and);
        let card = Card::create(parent, &comm, ability, own.control.region(), own.region.as_ref()).await?;
        let window = Self::assemble(comm, flavor, own, &offers, contiguous, card);
        // After this, every member is listening.
        agree_with(parent, window).await
    }

    fn assemble(
        comm: Arc<Comm>,
        flavor: Flavor,
        own: Own,
        offers: &[Offer],
        contiguous: bool,
        card: Option<Card>,
    ) -> Result<Self> {
        let (engine, me) = (comm.engine(), comm.rank() as usize);
        let near = |peer| flavor == Flavor::Shared || is_near(engine, peer);
        let parts = if contiguous { contiguous_parts(engine, &own, offers, me)? } else { Vec::new() };
        let target = |(rank, (peer, offer)): (usize, (PeerId, &Offer))| {
            let (region, control) = if rank == me {
                (parts.get(rank).or(own.region.as_ref()).cloned(), Some(own.control.clone()))
            } else if let Some(control) = near(peer).then(|| map(engine, offer.control, Control::SIZE)).flatten() {
                let region = parts.get(rank).cloned().or_else(|| map(engine, offer.memory, offer.size));
                (region, Some(Control::of_peer(control)))
            } else {
                (None, None)
            };
            if flavor == Flavor::Shared && region.is_none() {
                fail!(RmaShared, "cannot map the memory of rank {rank}: is there a limit on file sizes or mappings?");
            }
            let has_words = offer.words_suit_cards != 0 && card.as_ref().is_some_and(Card::has_atomics);
            // The short forms would change the cards' words with a processor.
            let grid = Grid::new(region.as_ref().filter(|_| !has_words), offer.unit);
            let (access, words_skew) = (Cell::new(Access::Closed), has_words.then_some(offer.skew as u8));
            Ok(Target { region, control, size: offer.size, grid, access, has_ticket: false.into(), words_skew })
        };
        let targets: Box<[_]> = comm.group().peers().zip(offers).enumerate().map(target).collect::<Result<_>>()?;

        let local_ranks = comm.group().peers().filter(|&peer| near(peer)).filter_map(|peer| engine.local_rank(peer));
        let neighbours = Neighbours { host: engine.host.clone(), local_ranks: local_ranks.collect() };
        let port = Port::new(&comm, targets[me].region.clone(), own.control, neighbours.clone());
        let heard = port.heard.clone();
        let seat = comm.lane().add_listener(comm.context(), Listener::Window(port));
        let private = !contiguous && offers[me].memory == 0;
        Ok(Self {
            serves: private || targets.iter().any(|target| target.region.is_none()),
            targets,
            epoch: Cell::new(Epoch::Closed),
            locks: 0.into(),
            groups: Mutex::default(),
            idle_calls: 0.into(),
            flavor,
            contiguous,
            neighbours,
            seat,
            heard,
            is_quiet: card.is_some().into(),
            card: card.map(Arc::new),
            comm,
        })
    }
}

impl Plan {
    fn flavor(&self) -> Flavor {
        match self {
            Self::Create(_) => Flavor::Created,
            Self::Allocate { .. } => Flavor::Allocated,
            Self::Share { .. } => Flavor::Shared,
            Self::Dynamic => Flavor::Dynamic,
        }
    }

    /// Only the target of a dynamic window knows what is out of range.
    fn size(&self) -> usize {
        match self {
            Self::Create(buffer) => buffer.len(),
            Self::Allocate { size, .. } | Self::Share { size, .. } => *size,
            Self::Dynamic => isize::MAX as usize,
        }
    }
}

impl Own {
    /// Rank 0's region is the whole of a `contiguous` window, and the others then have none. The host's members
    /// want `total` bytes.
    fn new(comm: &Comm, plan: &Plan, total: usize, contiguous: bool) -> Result<Self> {
        let (engine, heap) = (comm.engine(), comm.engine().heap());
        let refused = |cause| no_memory(total.max(Control::SIZE), cause);

        let region = match *plan {
            Plan::Create(ref buffer) => match Region::borrowed(buffer) {
                None => fail!(Base, "the memory of a window must be contiguous"),
                region => region,
            },
            Plan::Share { alignment, .. } if contiguous => {
                let whole = (comm.rank() == 0).then(|| heap.reserve(total, alignment)).transpose().map_err(refused)?;
                whole.map(|block| Region::allocated(block, total))
            }
            Plan::Allocate { size, alignment } | Plan::Share { size, alignment, .. } => {
                Some(Region::allocated(heap.allocate(size, alignment).map_err(refused)?, size))
            }
            Plan::Dynamic => None,
        };
        let block = heap.allocate(Control::SIZE, Control::ALIGNMENT).map_err(refused)?;
        let control = Region::allocated(block, Control::SIZE);
        Ok(Self { region, control_offset: locate(engine, &control), control: Control::new(control) })
    }
}

/// Cuts up the block that rank 0 has reserved. Each member backs its own part, which is then in memory near to it.
fn contiguous_parts(engine: &Engine, own: &Own, offers: &[Offer], me: usize) -> Result<Vec<Region>> {
    let (offset, total) = (offers[0].memory, offers.iter().map(|offer| offer.size).sum());
    let Some(whole) = own.region.clone().or_else(|| map(engine, offset, total)) else {
        fail!(RmaShared, "cannot map the window's {total} bytes: is there a limit on file sizes or mappings?");
    };
    if offset != 0 {
        let before: usize = offers[..me].iter().map(|offer| offer.size).sum();
        engine.heap().back(offset + before as u64, offers[me].size).map_err(|cause| no_memory(total, cause))?;
    }
    let mut end = 0;
    let part = |offer: &Offer| {
        end += offer.size;
        whole.part(end - offer.size..end)
    };
    Ok(offers.iter().map(part).collect())
}

/// Whether the settings let this process use a peer's memory.
fn is_near(engine: &Engine, peer: PeerId) -> bool {
    peer == engine.me()
        || engine.panels().is_some()
            && engine.local_rank(peer).is_some()
            && engine.host_of(peer) == engine.host_of(engine.me())
}

fn locate(engine: &Engine, region: &Region) -> u64 {
    let (address, size) = region.bounds();
    engine.heap().locate(address, size).unwrap_or(0)
}

/// What cannot be mapped is reached by messages.
fn map(engine: &Engine, offset: u64, size: usize) -> Option<Region> {
    let view = (offset != 0).then(|| engine.heap().map(offset, size))?;
    view.ok().map(|view| Region::mapped(view, size))
}

fn no_memory(bytes: usize, cause: io::Error) -> Error {
    Error::new(ErrorClass::NoMem, format!("the window needs {bytes} bytes on this host: {cause}"))
}

/// This member's outcome, unless another's was a failure.
fn agree<T>(own: Result<T>, mut failures: impl Iterator<Item = bool>) -> Result<T> {
    match failures.position(|failed| failed) {
        Some(rank) if own.is_ok() => fail!(NoMem, "rank {rank} could not get the window's memory"),
        _ => own,
    }
}

/// The same, after asking the others.
async fn agree_with<T>(comm: &Comm, own: Result<T>) -> Result<T> {
    let failures = gather(comm, u8::from(own.is_err())).await?;
    agree(own, failures.iter().map(|&failed| failed != 0))
}

pub(super) async fn gather<T: Pod + Send + Sync>(comm: &Comm, own: T) -> Result<Vec<T>> {
    gather_slices(comm, &[own]).await
}

/// Every member's values, of which each has the same number.
pub(super) async fn gather_slices<T: Pod + Send + Sync>(comm: &Comm, own: &[T]) -> Result<Vec<T>> {
    let mut all = own.repeat(comm.size() as usize);
    let blocks = Lent::even(&mut all, comm.size());
    comm.perform(&Allgather { send: None, recv: Blocks::clone(&blocks) }).await?;
    drop(blocks);
    Ok(all)
}

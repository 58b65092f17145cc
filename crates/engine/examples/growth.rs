//! Prints how the cost of the collectives grows with the number of ranks, counted on the simulator.
//!
//! # Safety argument
//!
//! The allocator forwards to the system's. Each operation's vectors live until it is complete.
#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use rankwire_datatype::{Datatype, Named, Op, Typed};
use rankwire_engine::collective::{Allgather, Allreduce, Alltoall, Barrier, Bcast, Blocks, Reduction, Root, Scan};
use rankwire_engine::sim::{Simulation, Traffic};
use rankwire_engine::{Comm, Request, RequestState, Result};

const SIZES: [u32; 5] = [16, 64, 256, 1024, 4096];

struct Counting;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}

/// A call in place, on a block of `doubles`, or on one such block for each rank.
struct Row {
    name: &'static str,
    doubles: usize,
    block_for_each_rank: bool,
    begin: fn(&Arc<Comm>, Typed) -> Result<Request>,
}

const SUM: Reduction = Reduction::Builtin(Op::Sum);

const ROWS: [Row; 7] = [
    Row { name: "barrier", doubles: 0, block_for_each_rank: false, begin: |comm, _| comm.begin(Barrier) },
    Row { name: "bcast, 8 B", doubles: 1, block_for_each_rank: false, begin: bcast },
    Row { name: "allreduce, 8 B", doubles: 1, block_for_each_rank: false, begin: allreduce },
    Row { name: "allreduce, 64 KiB", doubles: 8192, block_for_each_rank: false, begin: allreduce },
    Row { name: "scan, 8 B", doubles: 1, block_for_each_rank: false, begin: scan },
    Row { name: "allgather, 8 B", doubles: 1, block_for_each_rank: true, begin: allgather },
    Row { name: "alltoall, 8 B", doubles: 1, block_for_each_rank: true, begin: alltoall },
];

fn bcast(comm: &Arc<Comm>, data: Typed) -> Result<Request> {
    comm.begin(Bcast { buffer: data.buffer(), root: Root::Rank(0) })
}

fn allreduce(comm: &Arc<Comm>, recv: Typed) -> Result<Request> {
    comm.begin(Allreduce { send: None, recv, op: SUM })
}

fn scan(comm: &Arc<Comm>, recv: Typed) -> Result<Request> {
    comm.begin(Scan { send: None, recv, op: SUM })
}

fn allgather(comm: &Arc<Comm>, first: Typed) -> Result<Request> {
    // SAFETY: the row has a block for each rank.
    comm.begin(Allgather { send: None, recv: unsafe { Blocks::repeating(first) } })
}

fn alltoall(comm: &Arc<Comm>, first: Typed) -> Result<Request> {
    // SAFETY: the row has a block for each rank.
    comm.begin(Alltoall { send: None, recv: unsafe { Blocks::repeating(first) } })
}

/// What each rank sent, and the peak of the heap for each rank, engine included and the program's data left out.
fn measure(row: &Row, ranks: u32, host_size: u32) -> (Vec<Traffic>, usize) {
    let len = row.doubles * if row.block_for_each_rank { ranks as usize } else { 1 };
    let memory = vec![Cell::new(1.0_f64); len * ranks as usize];
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let report = Simulation::new(ranks, 0).hosts(&[host_size]).ideal().run(|world| {
        let own = memory[world.rank() as usize * len..].as_ptr();
        async move {
            // SAFETY: the rank has `len` doubles from there on to itself.
            let data = unsafe { Typed::new(own.cast_mut().cast(), row.doubles, Datatype::named(Named::Double)) };
            let request = (row.begin)(&world, data.expect("a valid count")).expect("valid arguments");
            let is_pending = || matches!(world.engine().state(request), Ok(RequestState::Pending));
            poll_fn(|_| if is_pending() { Poll::Pending } else { Poll::Ready(()) }).await;
        }
    });
    (report.traffic, (PEAK.load(Relaxed) - before) / ranks as usize)
}

fn table(title: &str, cell: impl Fn(&Row, u32) -> String) {
    println!("{title}\n\n| Ranks | {} |", SIZES.map(|ranks| ranks.to_string()).join(" | "));
    println!("|---{}|", "|---:".repeat(SIZES.len()));
    for row in &ROWS {
        println!("| {} | {} |", row.name, SIZES.map(|ranks| cell(row, ranks)).join(" | "));
    }
    println!();
}

fn main() {
    table("One rank a host. Rounds / most bytes sent by a rank / KiB of heap a rank:", |row, ranks| {
        let (traffic, heap) = measure(row, ranks, 1);
        let most = |figure: fn(&Traffic) -> u64| traffic.iter().map(figure).max().unwrap_or(0);
        format!("{} / {} / {}", most(|rank| rank.rounds.into()), most(|rank| rank.bytes), heap >> 10)
    });
    table("Eight ranks a host. Messages between hosts, for each host:", |row, ranks| {
        let across: u64 = measure(row, ranks, 8).0.iter().map(|rank| rank.messages_across_hosts).sum();
        format!("{:.1}", across as f64 / f64::from(ranks / 8))
    });
}

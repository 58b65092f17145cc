//! What the benchmark's ranks do.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rankwire::{Comm, Op};
use rankwire_bootstrap::host;

use super::options::parse_longest;
use crate::error::{Error, Result, usage};

pub const SHORTEST: usize = 8;
/// A stream has this many messages in flight, unless together they would pass `STREAM_BYTES`.
const WINDOW: usize = 64;
const STREAM_BYTES: usize = 64 << 20;
/// Each figure is the median of so many batches of at least this length.
const BATCHES: usize = 5;
const BATCH: Duration = Duration::from_millis(10);
/// These start the first rank's lines, which the launcher may put a label before.
const CAPTION_MARK: &str = "measuring: ";
const ROW_MARK: &str = "measured: ";

/// What the first rank has printed so far.
#[derive(Default)]
pub struct Results {
    /// How many ranks there are, and where.
    pub caption: String,
    pub rows: Vec<Row>,
}

/// The times for one size of message, in seconds.
#[derive(Clone, Copy)]
pub struct Row {
    pub bytes: usize,
    /// Half a round trip.
    pub latency: f64,
    /// From one message of a stream to the next.
    pub gap: f64,
    pub allreduce: f64,
}

impl Results {
    /// Says whether the line is one of the first rank's.
    pub fn take_in(&mut self, line: &str) -> bool {
        if let Some((_, caption)) = line.split_once(CAPTION_MARK) {
            self.caption = caption.to_owned();
            return true;
        }
        Row::parse(line).inspect(|&row| self.rows.push(row)).is_some()
    }
}

impl Row {
    fn parse(line: &str) -> Option<Self> {
        let words: Vec<_> = line.split_once(ROW_MARK)?.1.split_whitespace().collect();
        let [bytes, latency, gap, allreduce] = words[..] else { return None };
        let [latency, gap, allreduce] = [latency, gap, allreduce].map(|word| word.parse().ok());
        Some(Self { bytes: bytes.parse().ok()?, latency: latency?, gap: gap?, allreduce: allreduce? })
    }
}

pub fn sizes(longest: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(SHORTEST), |bytes| Some(4 * bytes)).take_while(move |&bytes| bytes <= longest)
}

/// Is one rank. The first prints the caption, and then a line for each size.
pub fn take_part(arguments: &[OsString]) -> Result<ExitCode> {
    let [longest] = arguments else { return Err(usage!("only `rankwire bench` starts such a rank")) };
    let longest = parse_longest(longest)?;
    let measure_all = |world: &Comm| {
        let say = |line: String| if world.rank() == 0 { crate::print(line).map(drop) } else { Ok(()) };
        say(format!("{CAPTION_MARK}{}\n", caption(world)?))?;
        sizes(longest).try_for_each(|bytes| {
            let Row { latency, gap, allreduce, .. } = measure(world, bytes)?;
            say(format!("{ROW_MARK}{bytes} {latency} {gap} {allreduce}\n"))
        })
    };
    // A lone rank finalizes before it complains, or the launcher would add a complaint about that.
    match rankwire::run(|world| (world.size() > 1).then(|| measure_all(world)).transpose())? {
        Some(()) => Ok(ExitCode::SUCCESS),
        None => Err(usage!("the benchmark needs 2 ranks or more: add -n 2")),
    }
}

/// Only the first rank's is complete.
fn caption(world: &Comm) -> rankwire::Result<String> {
    let (here, last) = (host::name(), world.size() - 1);
    if world.rank() == last {
        world.send(here.as_bytes(), 0, 0)?;
    }
    let there = if world.rank() == 0 { world.recv_vec(last, 0)?.0 } else { Vec::new() };
    let there = String::from_utf8_lossy(&there);
    Ok(format!("{} ranks; messages between rank 0 on {here} and rank {last} on {there}", world.size()))
}

impl From<rankwire::Error> for Error {
    fn from(error: rankwire::Error) -> Self {
        Self::new(1, error.to_string())
    }
}

fn measure(world: &Comm, bytes: usize) -> rankwire::Result<Row> {
    let (first, last, rank) = (0, world.size() - 1, world.rank());
    let window = (STREAM_BYTES / bytes).clamp(1, WINDOW);
    let messages = if rank == first || rank == last { window } else { 1 };
    let mut data = vec![1.0f64; messages * bytes / size_of::<f64>()];
    let len = data.len() / messages;

    let round_trip = time(world, || {
        for (from, to) in [(first, last), (last, first)] {
            if rank == from {
                world.send(&data[..len], to, 0)?;
            } else if rank == to {
                world.recv(&mut data[..len], from, 0)?;
            }
        }
        Ok(())
    })?;
    let stream = time(world, || {
        if rank == first {
            world.scope(|scope| data.chunks(len).try_for_each(|message| scope.send(message, last, 0)))?;
            world.recv(&mut [0u8; 0], last, 0)?;
        } else if rank == last {
            world.scope(|scope| data.chunks_mut(len).try_for_each(|message| scope.recv(message, first, 0)))?;
            world.send(&[0u8; 0], first, 0)?;
        }
        Ok(())
    })?;
    // Sums of zeroes stay finite, however often they are taken.
    data.fill(0.0);
    let allreduce = time(world, || world.all_reduce_slice(&mut data[..len], Op::SUM))?;
    Ok(Row { bytes, latency: round_trip / 2.0, gap: stream / window as f64, allreduce })
}

/// The seconds that one `pass` takes on the slowest rank. Batches that turn out too short serve as the warm-up.
fn time(world: &Comm, mut pass: impl FnMut() -> rankwire::Result<()>) -> rankwire::Result<f64> {
    pass()?;
    let (mut passes, mut times) = (1u32, Vec::new());
    while times.len() < BATCHES {
        world.barrier()?;
        let start = Instant::now();
        (0..passes).try_for_each(|_| pass())?;
        let seconds = world.all_reduce(start.elapsed().as_secs_f64(), Op::MAX)?;
        if seconds < BATCH.as_secs_f64() {
            passes *= 2;
        } else {
            times.push(seconds / f64::from(passes));
        }
    }
    times.sort_by(f64::total_cmp);
    Ok(times[BATCHES / 2])
}

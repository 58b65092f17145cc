//! Starting an engine, and taking it up again.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use rankwire_bootstrap::{HostMap, Job, Settings};
use rankwire_transport::Fence;
use rankwire_transport::shm::{Heap, Host, Panels, Segment};

use super::{Engine, ThreadLevel};
use crate::collective::Tuning;
use crate::context::Mint;
use crate::diagnosis::Diagnosis;
use crate::lane::transports::Transports;
use crate::lane::{LANES, Lane, Policy};
use crate::lock::Lock;
use crate::mutex::locked;
use crate::peers::Peers;
use crate::progress::{Crowding, Home, ProgressThread};
use crate::sockets::Sockets;
use crate::{Error, ErrorClass, PeerId, Result, SendBuffer, dynamic};

/// Where a process stands in its job.
pub(crate) struct Place {
    pub job: u64,
    pub hosts: HostMap,
    /// The job's ranks on this host, in the order of their seats there.
    pub neighbours: Arc<[u32]>,
    pub host: Host,
    pub crowded: bool,
}

fn cannot_start(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorClass::Other, cause.to_string())
}

impl Engine {
    /// Joins this process's job, with the settings in its environment. It waits for no other rank.
    pub fn start(threads: ThreadLevel) -> Result<Arc<Self>> {
        Self::start_with(Settings::from_env().map_err(cannot_start)?, threads)
    }

    /// The same, with the given settings.
    pub fn start_with(settings: Settings, threads: ThreadLevel) -> Result<Arc<Self>> {
        let job = Job::join().map_err(cannot_start)?;
        rankwire_device::start(&settings)?;
        let neighbours: Arc<[u32]> = job.host_ranks().into();
        let (seat, ranks) = (neighbours.partition_point(|&rank| rank < job.rank()) as u32, neighbours.len() as u32);
        let segment = Segment::map(job.host_memory(), ranks, LANES)
            .map_err(|error| cannot_start(format_args!("cannot map the memory that {ranks} ranks share: {error}")))?;
        if settings.single_copy && ranks > 1 {
            job.allow_single_copy();
        }
        let crowded = ranks > job.host_cores();
        // Crowded ranks sleep often, and each sleep would interrupt every core.
        let host = Host::join(segment, seat, if crowded { Fence::default() } else { Fence::register() });
        let transports = (0..LANES).map(|lane| Transports::open(&settings, &host, &neighbours, lane));
        let transports = transports.collect::<Result<Vec<_>>>()?;
        let unreached = (0..job.size()).find(|&rank| !transports[0].reaches(PeerId(rank)));
        let place = Place { job: job.id(), hosts: job.hosts().clone(), neighbours, host, crowded };
        let crowding = Crowding::new(crowded, crowded.then(|| Home::find(seat, ranks, job.host_cores())).flatten());
        let engine = Arc::new(Self { job: Some(job), crowding, ..Self::new(place, settings, transports)? });
        if let Some((job, rank)) = engine.job().zip(unreached) {
            engine.open_networks(job, rank, threads)?;
        }
        engine.job.iter().try_for_each(Job::commit).map_err(cannot_start)?;
        engine.resume(threads)?;
        Ok(engine)
    }

    /// An engine with one set of transports for each lane.
    pub(crate) fn new(place: Place, settings: Settings, transports: Vec<Transports>) -> Result<Self> {
        let Place { job, hosts, neighbours, host, crowded } = place;
        let me = PeerId(neighbours[host.rank() as usize]);
        let policy =
            Policy { eager_limit: settings.eager_limit, unexpected_budget: settings.unexpected_budget, crowded };
        // A progress thread would take the lanes' favour away all the time.
        let fence = if settings.progress_thread { Fence::default() } else { host.fence() };
        let mut transports = transports.into_iter();
        let lane = |number| Lane::new(number, transports.next().expect("one for each lane"), policy, host.clone());
        Ok(Self {
            lanes: std::array::from_fn(lane).map(|lane| Arc::new(Lock::new(lane, fence))),
            active_lanes: 1.into(),
            crowding: Crowding::new(crowded, None),
            panels: Panels::new(host.clone()),
            heap: Heap::new(host.clone()),
            tuning: Tuning::new(&settings.collectives)?,
            sleeps: 0.into(),
            threaded: false.into(),
            many_callers: false.into(),
            job_id: job,
            size: hosts.size(),
            me,
            neighbours,
            peers: Peers::new(job, hosts, &settings.pose_as_hosts),
            dynamic: dynamic::State::default(),
            sockets: Sockets::default(),
            diagnosis: Diagnosis::default(),
            directory: OnceLock::new(),
            mint: Mint::new(job, me.0),
            send_buffer: SendBuffer::default(),
            progress_thread: Mutex::default(),
            host,
            settings,
            job: None,
            #[cfg(any(test, feature = "sim"))]
            simulated_others: OnceLock::new(),
        })
    }

    /// Readies the engine for one more user, such as a session, after or before a [`finish`](Self::finish).
    /// If this raises the thread level, no other thread may be in a call.
    pub fn resume(self: &Arc<Self>, threads: ThreadLevel) -> Result<()> {
        if threads == ThreadLevel::Multiple || self.settings.progress_thread {
            self.threaded.store(true, Relaxed);
            self.lanes.iter().for_each(|lane| lane.allow_threads());
        }
        self.many_callers.fetch_or(threads == ThreadLevel::Multiple, Relaxed);
        let mut thread = locked(&self.progress_thread);
        if self.settings.progress_thread && thread.is_none() {
            *thread = Some(ProgressThread::start(self.clone())?);
        }
        self.expect_departures(false);
        if let Some(job) = &self.job {
            job.set_finalized(false);
        }
        Ok(())
    }
}

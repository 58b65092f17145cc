//! The network library of a job that spans hosts: choosing it, opening its endpoints, and leaving it in order.
//!
//! A process uses one library at most: the one with the best device, if that beats our own TCP. Two ranks talk through
//! it if both have made the same choice, which each learns from the other's entry in the [`Directory`].

mod directory;

use std::sync::Arc;
use std::time::Duration;

use rankwire_bootstrap::{Job, Settings};
use rankwire_transport::Description;
use rankwire_transport::network::{Library, NetworkTransport, Options};
use rankwire_transport::socket::Tcp;

pub(crate) use self::directory::{ADDRESSES, Directory, Letter, Whereabouts};
use crate::lane::LANES;
use crate::lane::Listener;
use crate::lane::transports::is_allowed;
use crate::{Engine, Error, ErrorClass, Result, ThreadLevel, fail};

/// How often to ask whether the last bytes have left.
const CLOSING_NAP: Duration = Duration::from_micros(100);

/// Each library by name, with the device that it finds on this machine, or else what is missing.
pub fn describe_libraries(settings: &Settings) -> Vec<(&'static str, Result<Description, String>)> {
    let options = options_alone(settings);
    Library::NAMES.iter().map(|&name| (name, Library::find(name, &options).map(|found| found.description()))).collect()
}

/// Those of a job of one rank.
fn options_alone(settings: &Settings) -> Options {
    let gpudirect = settings.accelerators.iter().any(|name| name == "gpudirect");
    Options { me: 0, ranks: 1, ranks_on_host: 1, endpoints: 1, tag_offload: settings.tag_offload, gpudirect }
}

fn is_named(settings: &Settings, name: &str) -> bool {
    settings.transports.iter().any(|named| named == name)
}

/// The libraries that would do better than our own TCP, the best first.
fn candidates(settings: &Settings, job: &Job, threads: ThreadLevel) -> Result<Vec<Library>> {
    let (ranks, ranks_on_host) = (job.size(), job.host_ranks().len() as u32);
    let endpoints = if threads == ThreadLevel::Multiple { LANES as u32 } else { 1 };
    let options = Options { me: job.rank(), ranks, ranks_on_host, endpoints, ..options_alone(settings) };
    let mut found = Vec::new();
    for &name in Library::NAMES.iter().filter(|name| is_allowed(settings, name)) {
        match Library::find(name, &options) {
            Ok(library) => found.push(library),
            Err(lack) if is_named(settings, name) => fail!(Other, "RANKWIRE_TRANSPORTS names {name}, but {lack}"),
            Err(_) => {}
        }
    }
    let latency = |library: &Library| library.description().capabilities.latency_ns;
    if is_allowed(settings, "tcp") {
        found.retain(|library| latency(library) < Tcp::describe().capabilities.latency_ns);
    }
    found.sort_by_key(latency);
    Ok(found)
}

impl Engine {
    /// Opens the ways to the job's other ranks, of which shared memory does not reach `rank`.
    pub(crate) fn open_networks(self: &Arc<Self>, job: &Job, rank: u32, threads: ThreadLevel) -> Result<()> {
        let settings = self.settings();
        if !job.spans_hosts() && is_allowed(settings, "unix") {
            return self.reach_own_job(rank);
        }
        let has_library = self.open_library(job, threads)?;
        // TCP stays open beside a library, for the ranks that lack its device.
        if has_library && !is_allowed(settings, "tcp") { Ok(()) } else { self.reach_own_job(rank) }
    }

    fn open_library(self: &Arc<Self>, job: &Job, threads: ThreadLevel) -> Result<bool> {
        let mut opened = None;
        for library in candidates(self.settings(), job, threads)? {
            let name = library.description().name;
            match library.open() {
                Ok(network) => {
                    opened = Some((library, network));
                    break;
                }
                Err(cause) if is_named(self.settings(), name) => {
                    fail!(Other, "RANKWIRE_TRANSPORTS names {name}, but {cause}");
                }
                Err(_) => {}
            }
        }
        let entry = Directory::entry(opened.as_ref().map(|(library, network)| (library, network.address())));
        let cannot_publish = |cause| Error::new(ErrorClass::Other, format!("cannot publish an address: {cause}"));
        job.publish(Directory::KEY, &entry).map_err(cannot_publish)?;
        let Some((library, network)) = opened else { return Ok(false) };
        let directory = self.directory.get_or_init(|| Arc::new(Directory::new(self, library)));
        (0..LANES).for_each(|lane| self.lane(lane).transports.use_directory(directory.clone()));
        let mut first = self.lane(0);
        first.attach_library(network);
        first.add_listener(ADDRESSES, Listener::Directory(directory.clone()));
        Ok(true)
    }

    /// Gives a lane its endpoint of the library, if there is a library and the lane has none.
    #[cold]
    pub(crate) fn open_lane(&self, number: usize) {
        let Some(directory) = self.directory.get() else { return };
        let mut lane = self.lane(number);
        if lane.transports.library().is_none() {
            let network = directory.library().open().unwrap_or_else(|cause| directory.fail(&cause));
            directory.announce(number, network.address());
            lane.attach_library(network);
        }
    }

    /// Says whether peers may be ending in good order, so that it is no failure to lose one.
    pub(crate) fn expect_departures(&self, expected: bool) {
        if let Some(directory) = self.directory.get() {
            directory.expect_departures(expected);
        }
    }

    /// Waits until what was sent through the library no longer depends on this process.
    pub(crate) fn flush_library(&self) {
        if self.directory.get().is_some() {
            self.wait_until_closable();
        }
    }

    /// Advances everything until no network would lose a message if the process ended. No doorbell tells of that.
    pub(crate) fn wait_until_closable(&self) {
        while !self.active().all(|lane| self.lane(lane).may_close()) {
            if !self.progress() {
                std::thread::sleep(CLOSING_NAP);
            }
        }
    }
}

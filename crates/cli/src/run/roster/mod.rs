//! Which process is each rank, and whether it may exit: the launcher's side of the control channel.
//!
//! The launcher's child may be a script, so the process that gains [`admission`] to a rank's [`seat`] is any of its
//! descendants. When a script runs several MPI programs in turn, the n-th on every rank make up one [`round`].
//!
//! A roster seats the ranks of one host. It exchanges letters with those of the job's other hosts, about the
//! [`values`] that ranks publish and about their [`attendance`].

mod admission;
mod attendance;
mod round;
mod seat;
mod values;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rankwire_bootstrap::control::diagnosis::Inquiry;
use rankwire_bootstrap::control::{Channel, Facts, Listener, Message};
use rustix::process::WaitStatus;

use self::attendance::Attendance;
use self::round::Round;
use self::seat::Seat;
use super::failure::{Failure, Fault};
use super::program::Program;
use super::tree::Letter;
use super::watch::{News, Who};
use crate::error::Error;

/// How long a wrapper has to exit with the status of an MPI program that has vanished, which makes a better report.
const WRAPPER_PATIENCE: Duration = Duration::from_millis(300);

type Outcome = Result<(), Failure>;

pub struct Roster {
    listener: Option<Listener>,
    /// Connections that have not said who they are.
    newcomers: Vec<Channel>,
    /// By rank.
    seats: BTreeMap<u32, Seat>,
    rounds: Vec<Round>,
    /// What its rounds and programs have in common.
    facts: Facts,
    /// Requests that ranks have made, each on a channel of its own.
    errands: Vec<Channel>,
    /// Letters to send, each to a host or else to all neighbours.
    mail: Vec<(Option<u32>, Letter)>,
    /// For the watch, each with its rank.
    news: Vec<(u32, News)>,
    attendance: Attendance,
    /// The first wrapped rank to vanish unfinalized, and when to stop waiting for its wrapper.
    vanished: Option<(u32, Instant)>,
}

impl Roster {
    pub fn new(listener: Listener, programs: &[Program], facts: Facts) -> Self {
        let seat = |program: &Program| Seat { app_number: program.number, ..Seat::default() };
        Self {
            listener: Some(listener),
            newcomers: Vec::new(),
            seats: programs
                .iter()
                .flat_map(|program| program.ranks.iter().map(|&rank| (rank, seat(program))))
                .collect(),
            rounds: Vec::new(),
            // The parents of a job wait for all of its first round.
            attendance: Attendance::needing(facts.parent_port.is_some().into()),
            facts,
            errands: Vec::new(),
            mail: Vec::new(),
            news: Vec::new(),
            vanished: None,
        }
    }

    /// Whether every rank has called MPI_Init.
    pub fn is_complete(&self) -> bool {
        self.seats.values().all(|seat| seat.rounds_joined > 0)
    }

    pub fn take_errands(&mut self) -> Vec<Channel> {
        std::mem::take(&mut self.errands)
    }

    pub fn take_mail(&mut self) -> Vec<(Option<u32>, Letter)> {
        std::mem::take(&mut self.mail)
    }

    pub fn tell(&mut self, rank: u32, news: News) {
        self.news.push((rank, news));
    }

    pub fn take_news(&mut self) -> impl Iterator<Item = (Who, News)> {
        let job = if self.facts.parent_port.is_some() { self.facts.id } else { 0 };
        self.news.drain(..).map(move |(rank, news)| ((job, rank), news))
    }

    /// Passes an inquiry to the ranks, and answers as much of a survey as can be seen from outside.
    pub fn inquire(&mut self, inquiry: &Inquiry) {
        for (&rank, seat) in self.seats.iter_mut().filter(|(_, seat)| !seat.ended) {
            seat.inquire(inquiry);
            if let Inquiry::Survey { number: survey } = *inquiry {
                self.news.push((rank, News::Seen { survey, outside: seat.outside() }));
            }
        }
    }

    /// What to watch for [`Self::hear`].
    pub fn channels(&self) -> impl Iterator<Item = (u32, BorrowedFd<'_>)> {
        self.seats.iter().filter_map(|(&rank, seat)| Some((rank, seat.channel.as_ref()?.as_fd())))
    }

    /// When [`Self::check_wrappers`] has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        self.vanished.map(|(_, deadline)| deadline)
    }

    pub fn check_wrappers(&mut self, now: Instant) -> Outcome {
        let overdue = self.vanished.take_if(|(_, deadline)| *deadline <= now);
        overdue.map_or(Ok(()), |(rank, _)| Err(Failure::Rank(rank, Fault::NotFinalized(None))))
    }

    /// Whether the rank has been through MPI_Finalize, so that no other depends on it.
    pub fn has_finalized(&self, rank: u32) -> bool {
        self.seats[&rank].has_finalized()
    }

    pub fn have_all_finalized(&self) -> bool {
        self.seats.values().all(Seat::has_finalized)
    }

    /// Takes in all that a rank has said.
    pub fn hear(&mut self, rank: u32) -> Outcome {
        loop {
            let seat = seat_of(&mut self.seats, rank);
            match seat.channel.as_ref().map(Channel::receive) {
                None => return Ok(()),
                Some(Ok((message, file))) => self.act_on(rank, message, file)?,
                Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
                Some(Err(_)) => {
                    seat.channel = None;
                    if seat.in_mpi && !seat.is_child {
                        self.vanished.get_or_insert((rank, Instant::now() + WRAPPER_PATIENCE));
                    }
                }
            }
        }
    }

    fn act_on(&mut self, rank: u32, message: Message, file: Option<OwnedFd>) -> Outcome {
        let seat = seat_of(&mut self.seats, rank);
        match (message, file) {
            (Message::Finalized { finalized }, _) => seat.in_mpi = !finalized,
            (Message::NeedsAll, _) => {
                let rounds = seat.rounds_joined;
                return self.need(rounds);
            }
            (Message::Abort { code }, _) => return Err(Failure::Rank(rank, Fault::Aborted(code))),
            (Message::Abandoned { by }, _) => return Err(Failure::Rank(rank, Fault::Abandoned(by))),
            (Message::Notice { notice }, _) => {
                seat.unread = 0;
                self.tell(rank, News::Said { notice });
            }
            (Message::Errand, Some(file)) => self.errands.extend(Channel::to_same_user(file)),
            (Message::Publish { key, value }, _) => self.keep_value(rank, (rank, key), value),
            (Message::Fetch { rank: owner, key }, _) => self.fetch(rank, (owner, key)),
            (other, _) => {
                let message = format!("rank {rank} sent the launcher {other:?}, which it does not expect");
                return Err(Failure::Launcher(Error::new(1, message)));
            }
        }
        Ok(())
    }

    /// Acts on a letter from another host.
    pub fn open(&mut self, letter: Letter) -> Outcome {
        match letter {
            Letter::Fetch { asker, round, name } => self.fetch_for_other_host(asker, round as usize, name),
            Letter::Value { asker, name, value } => self.deliver(asker, name, value),
            Letter::Needed { rounds } => return self.need(rounds as usize),
        }
        Ok(())
    }

    /// Judges the end of the launcher's child.
    pub fn depart(&mut self, rank: u32, status: WaitStatus) -> Outcome {
        let last_words = self.hear(rank);
        let seat = seat_of(&mut self.seats, rank);
        seat.ended = true;
        self.news.push((rank, News::Ended { is_orderly: !seat.in_mpi }));
        self.attendance.leave(rank, seat.rounds_joined);
        last_words?;
        let fault = match (status.terminating_signal(), status.exit_status().unwrap_or_default() as u8) {
            (Some(signal), _) => Fault::Killed(signal),
            (None, status) if seat.in_mpi => Fault::NotFinalized(Some(status)),
            (None, 0) => return self.attendance.check(),
            (None, status) => Fault::Exited(status),
        };
        Err(Failure::Rank(rank, fault))
    }

    /// Takes note that some rank waits for all others in so many rounds. The news spreads from neighbour to neighbour.
    fn need(&mut self, rounds: usize) -> Outcome {
        if self.attendance.need(rounds) && self.facts.hosts.hosts() > 1 {
            self.mail.push((None, Letter::Needed { rounds: rounds as u32 }));
        }
        self.attendance.check()
    }
}

fn seat_of(seats: &mut BTreeMap<u32, Seat>, rank: u32) -> &mut Seat {
    seats.get_mut(&rank).expect("only this host's ranks are started or let in")
}

//! Lets processes join as ranks, or tells them why not.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rankwire_bootstrap::control::{Channel, Facts, Message, PROTOCOL_VERSION};

use super::round::Round;
use super::{Outcome, Roster, seat_of};
use crate::error::Context;
use crate::run::failure::{Failure, Fault};
use crate::run::processes::Processes;

impl Roster {
    /// What to watch for [`Self::admit`].
    pub fn entrances(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.listener.iter().map(AsFd::as_fd).chain(self.newcomers.iter().map(AsFd::as_fd))
    }

    /// Accepts connections, and answers those that have said hello.
    pub fn admit(&mut self, processes: &mut Processes) -> Outcome {
        // A listener that has failed once is dropped, since it would stay ready for ever.
        if let Some(listener) = self.listener.take() {
            while let Some(channel) = listener.accept().context("cannot let a rank join").map_err(Failure::Launcher)? {
                self.newcomers.push(channel);
            }
            self.listener = Some(listener);
        }
        for index in (0..self.newcomers.len()).rev() {
            match self.newcomers[index].receive() {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Ok((Message::Hello { version, rank }, _)) => {
                    let channel = self.newcomers.swap_remove(index);
                    self.greet(channel, version, rank, processes)?;
                }
                _ => drop(self.newcomers.swap_remove(index)),
            }
        }
        Ok(())
    }

    fn greet(&mut self, channel: Channel, version: u32, rank: u32, processes: &mut Processes) -> Outcome {
        let size = self.facts.hosts.size();
        let refusal = |reason: String| Message::Refused { reason };
        let answer = if version != PROTOCOL_VERSION {
            refusal(format!("it comes from another release, {}; use the mpiexec of the library", crate::VERSION))
        } else if rank >= size {
            refusal(format!("it claims to be rank {rank}, but the job has {size} ranks"))
        } else if !self.seats.contains_key(&rank) {
            refusal(format!("it claims to be rank {rank}, which belongs on another host"))
        } else {
            self.hear(rank)?;
            let seat = &self.seats[&rank];
            let held_by_another = seat.member != channel.peer() && seat.is_member_alive();
            if seat.ended && seat.rounds_joined == 0 {
                refusal(format!("rank {rank} has exited already; a wrapper must wait for the MPI program"))
            } else if seat.ended || held_by_another {
                Message::Alone
            } else if !seat.in_mpi {
                return self.seat(channel, rank, processes);
            } else if seat.member == channel.peer() && seat.channel.is_some() {
                refusal(format!("it has joined as rank {rank} already; does it hold two copies of the library?"))
            } else {
                self.newcomers.push(channel);
                return Err(Failure::Rank(rank, Fault::NotFinalized(None)));
            }
        };
        // A process that has gone needs no answer.
        let _ = channel.send(&answer, None);
        Ok(())
    }

    fn seat(&mut self, channel: Channel, rank: u32, processes: &mut Processes) -> Outcome {
        let seats = self.seats.len();
        let seat = seat_of(&mut self.seats, rank);
        if seat.rounds_joined == self.rounds.len() {
            let round = Round::new(self.facts.id, self.rounds.len(), seats);
            self.rounds.push(round.context("cannot make shared memory").map_err(Failure::Launcher)?);
        }
        let round = &mut self.rounds[seat.rounds_joined];
        let parent_port = self.facts.parent_port.clone().filter(|_| seat.rounds_joined == 0);
        let facts = Facts { app_number: seat.app_number, parent_port, ..self.facts.clone() };
        seat.member = channel.peer();
        if let Some(pid) = seat.member {
            seat.is_child = processes.is_child(pid);
            processes.adopt(rank, pid);
        }
        round
            .welcome(&channel, facts)
            .context(format_args!("cannot let rank {rank} join"))
            .map_err(Failure::Launcher)?;
        seat.rounds_joined += 1;
        seat.channel = Some(channel);
        seat.in_mpi = true;
        Ok(())
    }
}

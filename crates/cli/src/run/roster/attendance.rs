//! Notices a rank that has left without joining a round in which another would wait for it for ever.

use super::Outcome;
use crate::run::failure::{Failure, Fault};

pub struct Attendance {
    /// The last round, counted from 1, in which some rank waits for all the others.
    rounds_needed: usize,
    /// The fewest rounds that a rank has joined before it ended, and that rank.
    earliest_leaver: Option<(usize, u32)>,
}

impl Attendance {
    pub fn needing(rounds: usize) -> Self {
        Self { rounds_needed: rounds, earliest_leaver: None }
    }

    /// Takes note that every rank must join so many rounds, and says whether that is news.
    pub fn need(&mut self, rounds: usize) -> bool {
        let is_news = rounds > self.rounds_needed;
        self.rounds_needed = self.rounds_needed.max(rounds);
        is_news
    }

    pub fn leave(&mut self, rank: u32, rounds_joined: usize) {
        let leaver = (rounds_joined, rank);
        self.earliest_leaver = Some(self.earliest_leaver.map_or(leaver, |earliest| earliest.min(leaver)));
    }

    pub fn check(&self) -> Outcome {
        match self.earliest_leaver {
            Some((joined, rank)) if joined < self.rounds_needed => Err(Failure::Rank(rank, Fault::NotInitialized)),
            _ => Ok(()),
        }
    }
}

//! The launcher's view into its ranks: deadlocks, `rankwire ps` and `--profile`.
//!
//! Every host passes its [`news`] up to the launcher. That looks for the [`proof`] of a deadlock, and takes a
//! [`survey`] of the ranks when it has one or when `rankwire ps` calls. It finds the [`source`] of each rank's call,
//! and writes the [`deadlock`] report or the [`listing`]. The [`profile`] and its [`timeline`] come as the ranks
//! finalize.

mod addr2line;
mod deadlock;
mod listing;
mod news;
mod profile;
mod proof;
mod source;
mod survey;
mod table;
mod timeline;

use std::collections::HashMap;
use std::mem;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Instant;

use rankwire_bootstrap::control::diagnosis::{Inquiry, Notice};
use rankwire_bootstrap::control::{Channel, Listener, Message};
use rankwire_bootstrap::{OnDeadlock, Settings};

pub use self::news::{News, Outside, Who};
use self::profile::Profile;
use self::proof::{Detector, Verdict};
use self::survey::Survey;
use crate::error::Result;

/// What the launcher is to do.
pub enum Action {
    Inquire(Inquiry),
    Say(String),
    /// End every job, with this report.
    Abort(String),
}

/// What reports call the spawned jobs, by id.
#[derive(Default)]
struct Names(HashMap<u64, String>);

#[derive(Default)]
pub struct Watch {
    on_deadlock: OnDeadlock,
    names: Names,
    detector: Detector,
    has_reported: bool,
    survey: Option<Survey>,
    surveys: u64,
    /// One that waits for a survey, to be reported.
    verdict: Option<Verdict>,
    /// Those who wait for a survey, to be shown it.
    visitors: Vec<Channel>,
    /// Where `rankwire ps` calls.
    door: Option<Listener>,
    profile: Profile,
}

impl Names {
    fn of(&self, (job, rank): Who) -> String {
        format!("rank {rank}{}", self.suffix(job))
    }

    fn suffix(&self, job: u64) -> String {
        self.0.get(&job).map(|name| format!(" of {name}")).unwrap_or_default()
    }
}

impl Watch {
    /// Starts to watch a first job of so many ranks.
    pub fn new(settings: &Settings, ranks: u32) -> Result<Self> {
        let mut watch = Self {
            on_deadlock: settings.deadlock,
            // A job can do without visitors.
            door: crate::ps::door_name().and_then(|name| Listener::bind(&name)).ok(),
            profile: Profile::new(&settings.timeline)?,
            ..Self::default()
        };
        watch.detector.start(ranks);
        Ok(watch)
    }

    /// What to watch for [`Self::admit`].
    pub fn door(&self) -> Option<BorrowedFd<'_>> {
        self.door.as_ref().map(AsFd::as_fd)
    }

    pub fn admit(&mut self) {
        match self.door.as_ref().map(Listener::accept) {
            Some(Ok(visitor)) => self.visitors.extend(visitor),
            // A listener that has failed once would stay ready for ever.
            _ => self.door = None,
        }
    }

    pub fn hear(&mut self, who: Who, news: News, now: Instant) {
        match news {
            News::Said { notice } => self.hear_notice(who, *notice, now),
            News::Spawned { name, ranks } => {
                self.names.0.insert(who.0, name);
                self.detector.start(ranks);
            }
            News::Ended { is_orderly } => self.detector.end(who, is_orderly),
            News::Seen { survey, outside } => self.survey_numbered(survey).map_or((), |it| it.see(who, outside)),
        }
    }

    fn hear_notice(&mut self, who: Who, notice: Notice, now: Instant) {
        match notice {
            Notice::Dozing if self.on_deadlock == OnDeadlock::Off => {}
            Notice::Dozing => self.detector.hear_dozing(who),
            Notice::Pulse { wave, pulse } => self.detector.hear_pulse(who, wave, pulse, now),
            Notice::Leaving { traffic } => self.detector.hear_account(who, traffic),
            Notice::Scene { survey, scene } => self.survey_numbered(survey).map_or((), |it| it.hear(who, scene, now)),
            Notice::Profile { nanoseconds, tallies, spans } => {
                self.profile.add(who, &self.names, nanoseconds, &tallies, &spans);
            }
        }
    }

    fn survey_numbered(&mut self, number: u64) -> Option<&mut Survey> {
        self.survey.as_mut().filter(|_| number == self.surveys)
    }

    /// When [`Self::advance`] has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        self.detector.deadline().into_iter().chain(self.survey.as_ref().map(Survey::deadline)).min()
    }

    pub fn advance(&mut self, now: Instant) -> Vec<Action> {
        let (wave, verdict) = self.detector.advance(now);
        let mut actions: Vec<_> = wave.map(|number| Action::Inquire(Inquiry::Wave { number })).into_iter().collect();
        if let Some(verdict) = verdict.filter(|verdict| !self.has_reported || self.is_fatal(verdict)) {
            // A survey that is under way may be older than the deadlock.
            (self.verdict, self.survey) = (Some(verdict), None);
        }
        if let Some(survey) = self.survey.take_if(|survey| survey.deadline() <= now) {
            actions.extend(self.conclude(survey));
        }
        if self.survey.is_none() && (self.verdict.is_some() || !self.visitors.is_empty()) {
            self.surveys += 1;
            self.survey = Some(Survey::new(self.detector.running(), now));
            actions.push(Action::Inquire(Inquiry::Survey { number: self.surveys }));
        }
        actions
    }

    fn is_fatal(&self, verdict: &Verdict) -> bool {
        *verdict == Verdict::Proven && self.on_deadlock == OnDeadlock::Abort
    }

    fn conclude(&mut self, survey: Survey) -> Option<Action> {
        let sights = survey.into_sights();
        for visitor in mem::take(&mut self.visitors) {
            // One that has gone needs no answer.
            let _ = visitor.send(&Message::Listing { text: listing::text(&sights, &self.names) }, None);
        }
        let verdict = self.verdict.take()?;
        self.has_reported = true;
        let report = deadlock::report(&verdict, &sights, &self.names);
        Some(if self.is_fatal(&verdict) { Action::Abort(report) } else { Action::Say(report) })
    }

    /// What there is to say of the profile, once the last rank has ended.
    pub fn finish(&mut self) -> Vec<String> {
        self.door = None;
        mem::take(&mut self.profile).finish(&self.names)
    }
}

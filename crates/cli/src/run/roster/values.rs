//! What ranks publish, such as their addresses. A value stays on its rank's host until another host asks for it.

use rankwire_bootstrap::control::Message;

use super::Roster;
use super::round::Name;
use crate::run::tree::Letter;

impl Roster {
    /// Keeps a value for the round that `rank` is in.
    pub(super) fn keep_value(&mut self, rank: u32, name: Name, value: Vec<u8>) {
        let round = self.round_of(rank);
        self.rounds[round].values.insert(name, value);
    }

    /// Answers a rank of this host, or passes its question to the host that would know.
    pub(super) fn fetch(&mut self, asker: u32, name: Name) {
        let round = self.round_of(asker);
        let value = self.rounds[round].values.get(&name).cloned();
        let (hosts, owner) = (&self.facts.hosts, name.0);
        if value.is_none() && owner < hosts.size() && hosts.host_of(owner) != hosts.host_of(asker) {
            self.mail.push((Some(hosts.host_of(owner)), Letter::Fetch { asker, round: round as u32, name }));
        } else {
            self.seats[&asker].tell(&Message::Value { value });
        }
    }

    /// That round may not have begun here.
    pub(super) fn fetch_for_other_host(&mut self, asker: u32, round: usize, name: Name) {
        let value = self.rounds.get(round).and_then(|round| round.values.get(&name)).cloned();
        self.mail.push((Some(self.facts.hosts.host_of(asker)), Letter::Value { asker, name, value }));
    }

    /// Passes on another host's answer. It is kept, since this host's other ranks are likely to ask too.
    pub(super) fn deliver(&mut self, asker: u32, name: Name, value: Option<Vec<u8>>) {
        if let Some(value) = &value {
            self.keep_value(asker, name, value.clone());
        }
        self.seats[&asker].tell(&Message::Value { value });
    }

    /// Only a rank that has joined can publish or ask.
    fn round_of(&self, rank: u32) -> usize {
        self.seats[&rank].rounds_joined - 1
    }
}

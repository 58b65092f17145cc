//! The table with which `--profile` ends.

use std::collections::BTreeMap;

use rankwire_bootstrap::control::diagnosis::{Span, Tally};

use super::Names;
use super::news::Who;
use super::table::table;
use super::timeline::Timeline;
use crate::error::Result;
use crate::units::size;

#[derive(Default)]
pub struct Profile {
    /// Each rank's nanoseconds: in all, and inside MPI.
    ranks: BTreeMap<Who, (u64, u64)>,
    calls: BTreeMap<String, Call>,
    timeline: Option<Timeline>,
}

#[derive(Default)]
struct Call {
    count: u64,
    bytes: u64,
    nanoseconds: BTreeMap<Who, u64>,
}

/// The time of one thing on every rank.
struct Spread {
    mean: f64,
    least: (u64, Who),
    most: (u64, Who),
}

impl Profile {
    /// With a timeline, unless its path is empty.
    pub fn new(timeline: &str) -> Result<Self> {
        Ok(Self {
            timeline: (!timeline.is_empty()).then(|| Timeline::create(timeline)).transpose()?,
            ..Self::default()
        })
    }

    pub fn add(&mut self, who: Who, names: &Names, nanoseconds: u64, tallies: &[Tally], spans: &[Span]) {
        let (whole, inside) = self.ranks.entry(who).or_default();
        *whole += nanoseconds;
        for tally in tallies {
            *inside += tally.nanoseconds;
            let call = self.calls.entry(tally.call.clone()).or_default();
            (call.count, call.bytes) = (call.count + tally.count, call.bytes.saturating_add(tally.bytes));
            *call.nanoseconds.entry(who).or_default() += tally.nanoseconds;
        }
        self.timeline.iter_mut().for_each(|timeline| timeline.add(who, &names.of(who), tallies, spans));
    }

    /// What there is to say.
    pub fn finish(self, names: &Names) -> Vec<String> {
        self.summary(names).into_iter().chain(self.timeline.map(Timeline::finish)).collect()
    }

    fn spread(&self, time: impl Fn(Who) -> u64) -> Option<Spread> {
        let times = || self.ranks.keys().map(|&who| (time(who), who));
        let mean = times().map(|(time, _)| time as f64).sum::<f64>() / self.ranks.len() as f64;
        Some(Spread { mean, least: times().min()?, most: times().max()? })
    }

    fn summary(&self, names: &Names) -> Option<String> {
        let whole = self.spread(|who| self.ranks[&who].0)?;
        let inside = self.spread(|who| self.ranks[&who].1)?;
        let outside = self.spread(|who| self.ranks[&who].0.saturating_sub(self.ranks[&who].1))?;
        let row = |name: &str, [count, bytes]: [String; 2], spread: &Spread| {
            let share = format!("{:.1}%", 100.0 * spread.mean / whole.mean);
            let extremes = [spread.least, spread.most].map(|(time, who)| [duration(time as f64), names.of(who)]);
            [&[name.to_owned(), count, bytes, duration(spread.mean), share], extremes.as_flattened()].concat()
        };

        let mut calls = Vec::new();
        for (name, call) in &self.calls {
            calls.push((name, call, self.spread(|who| call.nanoseconds.get(&who).copied().unwrap_or(0))?));
        }
        calls.sort_by(|one, other| other.2.mean.total_cmp(&one.2.mean));
        let mut rows = vec![["", "calls", "bytes", "mean", "share", "least", "", "most"].map(str::to_owned).into()];
        rows.push(row("outside MPI", Default::default(), &outside));
        rows.extend(
            calls.iter().map(|(name, it, spread)| row(name, [it.count.to_string(), size(it.bytes, 1)], spread)),
        );

        let ranks = if self.ranks.len() == 1 { "1 rank".into() } else { format!("{} ranks", self.ranks.len()) };
        let (time, share) = (duration(whole.most.0 as f64), 100.0 * inside.mean / whole.mean);
        let mut lines = vec![format!("profile of {ranks} over {time}, {share:.1}% of it in MPI")];
        lines.extend(table(&rows, |column| matches!(column, 1..=5 | 7)));
        let excess = 100.0 * (outside.most.0 as f64 - outside.mean) / outside.mean.max(1.0);
        lines.push(format!(
            "  imbalance: {} spent {excess:.0}% longer outside MPI than the mean",
            names.of(outside.most.1)
        ));
        Some(lines.join("\n"))
    }
}

fn duration(nanoseconds: f64) -> String {
    let (unit, name) =
        [(1e9, "s"), (1e6, "ms")].into_iter().find(|&(unit, _)| nanoseconds >= unit).unwrap_or((1e3, "us"));
    format!("{:.2} {name}", nanoseconds / unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_adds_up_calls_and_compares_ranks() {
        let (mut profile, names) = (Profile::default(), Names::default());
        let tally = |call: &str, nanoseconds| Tally { call: call.into(), count: 3, nanoseconds, bytes: 1536 };
        profile.add(
            (0, 0),
            &names,
            4_000_000_000,
            &[tally("MPI_Send", 2_000_000), tally("MPI_Recv", 998_000_000)],
            &[],
        );
        profile.add((0, 1), &names, 4_000_000_000, &[tally("MPI_Recv", 3_000_000_000)], &[]);
        let expected = "\
profile of 2 ranks over 4.00 s, 50.0% of it in MPI
               calls    bytes     mean  share      least             most
  outside MPI                   2.00 s  50.0%     1.00 s  rank 1   3.00 s  rank 0
  MPI_Recv         6  3.0 KiB   2.00 s  50.0%  998.00 ms  rank 0   3.00 s  rank 1
  MPI_Send         3  1.5 KiB  1.00 ms   0.0%    0.00 us  rank 1  2.00 ms  rank 0
  imbalance: rank 0 spent 50% longer outside MPI than the mean";
        assert_eq!(profile.finish(&names), [expected]);
    }
}

//! The report of a deadlock.

use std::collections::BTreeMap;

use rankwire_bootstrap::control::diagnosis::{Excerpt, Operation};

use super::Names;
use super::news::Who;
use super::proof::Verdict;
use super::survey::{Sight, call, spell};
use super::table::table;

/// The most lines of calls, and of each kind of note.
const MOST_LINES: usize = 20;
/// The most entries of one rank's queue.
const MOST_ENTRIES: usize = 3;
/// So many ranks whose peers are equally far away are a pattern.
const PATTERN: usize = 3;
/// The most runs of ranks that one line names.
const MOST_RUNS: usize = 6;

/// Something to say of one rank.
struct Remark<'a> {
    who: Who,
    name: String,
    operation: Option<&'a Operation>,
    site: &'a str,
}

/// The ranks of which the same is said, by job, text and site.
type Folded<'a> = BTreeMap<(u64, String, &'a str), Vec<u32>>;

pub fn report(verdict: &Verdict, sights: &BTreeMap<Who, Sight>, names: &Names) -> String {
    let (mut calls, mut pending, mut unmatched) = (Vec::new(), Vec::new(), Vec::new());
    for (&who, Sight { threads, .. }) in sights {
        for thread in threads {
            let (name, operation) = call(thread);
            calls.push(Remark { who, name: name.to_owned(), operation, site: &thread.1.site });
        }
        let Some((scene, _)) = threads.first() else { continue };
        let is_news = |entry: &Operation| threads.iter().all(|(scene, _)| scene.goal.as_ref() != Some(entry));
        pending.extend(entries(who, "pending", &scene.pending, is_news));
        unmatched.extend(entries(who, "unmatched", &scene.unexpected, |_| true));
    }
    let mut lines = vec![match verdict {
        Verdict::Proven => "deadlock: no rank can go on".to_owned(),
        Verdict::Unproven(who, doubt) => {
            let subject = who.map(|who| names.of(who) + " ").unwrap_or_default();
            format!("possible deadlock: no rank has moved for 10 s. The job goes on, since {subject}{doubt}")
        }
    }];
    for remarks in [calls, pending, unmatched] {
        lines.extend(table(&rows(fold(&remarks), names), |_| false));
    }
    lines.join("\n")
}

fn entries<'a>(who: Who, title: &str, queue: &'a Excerpt, is_news: impl Fn(&Operation) -> bool) -> Vec<Remark<'a>> {
    let remark = |name, operation| Remark { who, name, operation, site: "" };
    let (news, known): (Vec<_>, Vec<_>) = queue.first.iter().partition(|entry| is_news(entry));
    let shown = news.into_iter().take(MOST_ENTRIES);
    let more = queue.len.saturating_sub((known.len() + shown.len()) as u64);
    let shown = shown.map(|entry| remark(format!("{title}: {}", entry.kind), Some(entry)));
    shown.chain((more > 0).then(|| remark(format!("{title}: {more} more"), None))).collect()
}

/// Ranks go together if they have the same peer. Those that remain do if their peers are equally far away.
fn fold<'a>(remarks: &[Remark<'a>]) -> Folded<'a> {
    let exact = |it: &Remark<'a>| (it.who.0, spell(&it.name, it.operation, None), it.site);
    let relative = |it: &Remark<'a>| {
        let peer = it.operation.and_then(|operation| operation.peer.as_ref());
        let distance = peer.map(|&(_, peer)| format!("rank{:+}", i64::from(peer) - i64::from(it.who.1)));
        (it.who.0, spell(&it.name, it.operation, distance.as_deref()), it.site)
    };
    let group = |key: &dyn Fn(&Remark<'a>) -> (u64, String, &'a str)| {
        let mut folded = Folded::new();
        for remark in remarks {
            let ranks = folded.entry(key(remark)).or_default();
            ranks.extend((ranks.last() != Some(&remark.who.1)).then_some(remark.who.1));
        }
        folded
    };
    let by_peer = group(&exact);
    let either = |it: &Remark<'a>| if by_peer[&exact(it)].len() == 1 { relative(it) } else { exact(it) };
    let by_either = group(&either);
    group(&|it| if by_either[&either(it)].len() >= PATTERN { either(it) } else { exact(it) })
}

fn rows(folded: Folded<'_>, names: &Names) -> Vec<Vec<String>> {
    let mut lines: Vec<_> = folded.into_iter().collect();
    lines.sort_by_key(|((job, text, _), ranks)| (*job, ranks[0], text.ends_with("more")));
    let more = lines.len().saturating_sub(MOST_LINES);
    let row = |((job, text, site), ranks): ((u64, String, &str), Vec<u32>)| {
        vec![spell_ranks(&ranks) + &names.suffix(job), text, site.to_owned()]
    };
    let rest = (more > 0).then(|| vec![String::new(), format!("and {more} more lines")]);
    lines.into_iter().take(MOST_LINES).map(row).chain(rest).collect()
}

/// Such as `ranks 0, 2-63`, for ranks in ascending order.
fn spell_ranks(ranks: &[u32]) -> String {
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let mut runs: Vec<_> = ranks.chunk_by(|rank, next| rank + 1 == *next).take(MOST_RUNS + 1).map(run).collect();
    if let Some(last) = runs.get_mut(MOST_RUNS) {
        *last = format!("... ({} in all)", ranks.len());
    }
    format!("{} {}", if ranks.len() == 1 { "rank" } else { "ranks" }, runs.join(", "))
}

#[cfg(test)]
mod tests {
    use rankwire_bootstrap::control::diagnosis::Scene;

    use super::super::source::Origin;
    use super::*;

    fn from(kind: &str, source: u32, tag: u32) -> Operation {
        Operation { kind: kind.into(), peer: Some(("source".into(), source)), details: format!("tag={tag}") }
    }

    fn receiving(source: u32) -> Sight {
        let goal = from("receive", source, 7);
        let scene =
            Scene { pending: Excerpt { first: vec![goal.clone()], len: 1 }, goal: Some(goal), ..Scene::default() };
        let origin = Origin { call: Some("MPI_Recv".into()), site: "at a.c:4".into() };
        Sight { threads: vec![(scene, origin)], ..Sight::default() }
    }

    #[test]
    fn like_ranks_fold_by_peer_and_by_distance() {
        let sources = [1, 2, 3, 4, 0, 9, 9, 0, 9, 5];
        let mut sights: BTreeMap<_, _> =
            (0..).zip(sources).map(|(rank, source)| ((0, rank), receiving(source))).collect();
        sights.get_mut(&(0, 9)).unwrap().threads[0].0.unexpected =
            Excerpt { first: vec![from("message", 5, 8)], len: 3 };
        let expected = "\
deadlock: no rank can go on
  ranks 0-3     MPI_Recv(source=rank+1, tag=7)  at a.c:4
  ranks 4, 7    MPI_Recv(source=0, tag=7)       at a.c:4
  ranks 5-6, 8  MPI_Recv(source=9, tag=7)       at a.c:4
  rank 9        MPI_Recv(source=5, tag=7)       at a.c:4
  rank 9  unmatched: message(source=5, tag=8)
  rank 9  unmatched: 2 more";
        assert_eq!(report(&Verdict::Proven, &sights, &Names::default()), expected);
    }

    #[test]
    fn a_report_on_many_ranks_stays_short() {
        let sights = (0..1000).map(|rank| ((0, rank), receiving(999 - rank))).collect();
        let text = report(&Verdict::Proven, &sights, &Names::default());
        assert!(text.lines().count() == MOST_LINES + 2 && text.ends_with("and 980 more lines"), "{text}");
        let even: Vec<_> = (0..100).step_by(2).collect();
        assert_eq!(spell_ranks(&even), "ranks 0, 2, 4, 6, 8, 10, ... (50 in all)");
    }
}

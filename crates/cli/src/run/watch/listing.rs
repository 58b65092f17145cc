//! How `rankwire ps` shows a survey.

use std::collections::BTreeMap;

use rankwire_bootstrap::control::diagnosis::{Excerpt, Scene};

use super::Names;
use super::news::{Outside, Who};
use super::source::Origin;
use super::survey::{Sight, call, spell};
use super::table::table;

pub fn text(sights: &BTreeMap<Who, Sight>, names: &Names) -> String {
    let mut rows = Vec::new();
    for (&who, Sight { outside, threads }) in sights {
        let pid = outside.pid.map(|pid| format!("pid {pid}")).unwrap_or_default();
        let mut start = vec![names.of(who), outside.host.clone(), pid];
        let mut lines: Vec<_> = threads.iter().map(activity).collect();
        match threads.first() {
            None => lines.push(absence(outside)),
            Some((scene, _)) => {
                lines.extend(queue("posted", &scene.pending).chain(queue("unexpected", &scene.unexpected)));
            }
        }
        for line in lines {
            start.push(line);
            rows.push(std::mem::replace(&mut start, vec![String::new(); 3]));
        }
    }
    table(&rows, |_| false).into_iter().map(|line| line + "\n").collect()
}

fn activity(thread @ (scene, origin): &(Scene, Origin)) -> String {
    let verb = match scene.milliseconds_asleep {
        _ if scene.is_polling => "polling with".to_owned(),
        0..1000 => "in".to_owned(),
        milliseconds => format!("idle for {} s in", milliseconds / 1000),
    };
    let (name, goal) = call(thread);
    format!("{verb} {} {}", spell(name, goal, None), origin.site)
}

fn queue(title: &str, queue: &Excerpt) -> impl Iterator<Item = String> {
    let entries = queue.first.iter().map(move |entry| format!("  {title}: {}", spell(&entry.kind, Some(entry), None)));
    let more = queue.len.saturating_sub(queue.first.len() as u64);
    entries.chain((more > 0).then(|| format!("  {title}: {more} more")))
}

/// What to say of a rank that has not answered.
fn absence(outside: &Outside) -> String {
    let (Some(_), Some(vitals)) = (outside.pid, &outside.vitals) else {
        return if outside.is_in_mpi { "not waiting in MPI" } else { "not using MPI yet" }.into();
    };
    let state = match vitals.state {
        b'R' => "computing",
        b'D' => "waiting for a disk or a device",
        b'T' | b't' => "stopped by a signal or a debugger",
        b'Z' => "exiting",
        _ => "asleep outside MPI",
    };
    let stage = if outside.is_in_mpi { "" } else { ", after MPI_Finalize" };
    format!("{state}{stage} ({:.1} s of processor time so far)", vitals.milliseconds as f64 / 1e3)
}

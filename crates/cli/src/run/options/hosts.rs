//! Host lists and host files. They may name only this machine, so all that they give is a number of slots.

use std::fs;
use std::net::IpAddr;
use std::path::Path;

use rankwire_bootstrap::host;

use crate::error::{Result, describe, usage};

/// The slots in `a,b:4`.
pub fn slots_in_list(list: &str) -> Result<u32> {
    let here = host::name();
    list.split(',').try_fold(0u32, |total, entry| {
        Ok(total.saturating_add(slots(entry, &here).map_err(|problem| usage!("{problem}"))?))
    })
}

pub fn slots_in_file(path: &Path) -> Result<u32> {
    let name = path.display();
    let text = fs::read(path).map_err(|error| usage!("cannot read the host file {name}: {}", describe(&error)))?;
    slots_in_text(&String::from_utf8_lossy(&text), &host::name()).map_err(|problem| usage!("{name}: {problem}"))
}

pub(super) fn slots_in_text(text: &str, here: &str) -> std::result::Result<u32, String> {
    let mut total = 0u32;
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let entry = line.split('#').next().unwrap_or_default().trim();
        if !entry.is_empty() {
            total = total.saturating_add(slots(entry, here).map_err(|problem| format!("line {number}: {problem}"))?);
        }
    }
    if total == 0 { Err("the file names no host".into()) } else { Ok(total) }
}

/// The slots in `host`, `host:4` or `host slots=4`.
fn slots(entry: &str, here: &str) -> std::result::Result<u32, String> {
    let malformed = || format!("\"{entry}\" must have the form HOST, HOST:4 or HOST slots=4");
    let mut words = entry.split_whitespace();
    let first = words.next().ok_or_else(malformed)?;
    let (name, mut count) = match first.split_once(':') {
        Some(parts) if first.parse::<IpAddr>().is_err() => parts,
        _ => (first, "1"),
    };
    for word in words {
        match word.split_once('=') {
            Some(("slots", slots)) => count = slots,
            Some(("max_slots" | "max-slots", _)) => {}
            _ => return Err(malformed()),
        }
    }
    let count = count.parse().ok().filter(|&count| count > 0).ok_or_else(malformed)?;
    if !is_this_machine(name, here) {
        return Err(format!("host \"{name}\" is not this machine ({here} or localhost), and jobs run on one machine"));
    }
    Ok(count)
}

fn is_this_machine(name: &str, here: &str) -> bool {
    let is_short_for =
        |short: &str, long: &str| long.split('.').next().is_some_and(|it| it.eq_ignore_ascii_case(short));
    match name.parse::<IpAddr>() {
        Ok(address) => address.is_loopback(),
        Err(_) => {
            name.eq_ignore_ascii_case(here)
                || is_short_for("localhost", name)
                || is_short_for(name, here)
                || is_short_for(here, name)
        }
    }
}

//! Asks `addr2line`, which knows every form of debug information that the machine's compilers write, and is installed
//! with them.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rankwire_bootstrap::host;

use crate::run::elf::Segments;

const LOOK_EVERY: Duration = Duration::from_millis(5);

/// The functions around an address, innermost first, each with its file and line if those are known.
pub type Places = Vec<(String, Option<String>)>;

/// What is known of these offsets in a file, which may be nothing.
pub fn look_up(file: &str, offsets: &BTreeSet<u64>, deadline: Instant) -> HashMap<u64, Places> {
    let Some(segments) = Segments::of(Path::new(file)) else { return HashMap::new() };
    let addresses = offsets.iter().map(|&offset| format!("{:#x}", segments.address_of(offset).unwrap_or(0)));
    let mut command = Command::new("addr2line");
    command.args(["-a", "-f", "-i", "-C", "-e", file]).args(addresses).env_remove("DEBUGINFOD_URLS");
    offsets.iter().copied().zip(parse(&output_by(command, deadline).unwrap_or_default())).collect()
}

/// As much as the command has written when it ends, or is killed at the deadline.
fn output_by(mut command: Command, deadline: Instant) -> io::Result<String> {
    let mut output = File::from(host::new_memory()?);
    let mut child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(Stdio::null()).spawn()?;
    while child.try_wait()?.is_none() {
        if Instant::now() >= deadline {
            child.kill()?;
        }
        std::thread::sleep(LOOK_EVERY);
    }
    output.rewind()?;
    io::read_to_string(output)
}

/// Each address has a line, and then each function around it has two.
pub fn parse(output: &str) -> Vec<Places> {
    let (mut lines, mut all) = (output.lines(), Vec::<Places>::new());
    while let Some(line) = lines.next() {
        if line.starts_with("0x") {
            all.push(Places::new());
        } else if let Some((places, place)) = all.last_mut().zip(lines.next()) {
            let place = place.split(" (discriminator").next().and_then(|place| place.rsplit('/').next());
            let has_line =
                |place: &&str| place.rsplit(':').next().is_some_and(|it| it.parse().is_ok_and(|n: u32| n > 0));
            places.push((line.to_owned(), place.filter(has_line).map(str::to_owned)));
        }
    }
    all
}

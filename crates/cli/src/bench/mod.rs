//! `rankwire bench`: starts a job whose ranks [`measure`], and shows what they find as a [`report`] or a [`plot`].

mod measure;
mod options;
mod plot;
mod report;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

pub use self::measure::take_part;
use self::measure::{Results, sizes};
use self::options::Options;
use crate::error::{Context, Error, Result};
use crate::units::size;

pub const HELP: &str = include_str!("help.txt");

/// Makes `rankwire` a rank of the benchmark.
pub const RANK_COMMAND: &str = "--bench-rank";

pub fn main(arguments: &[OsString]) -> Result<ExitCode> {
    let options = Options::parse(arguments)?;
    if options.help {
        return crate::print(HELP);
    }
    let results = run_job(&options)?;
    let printed = crate::print(if options.json { report::json(&results.rows) } else { report::table(&results) });
    if let Some(file) = options.svg {
        fs::write(file, plot::svg(&results)).context(format_args!("cannot write {}", file.display()))?;
    }
    printed
}

fn run_job(options: &Options<'_>) -> Result<Results> {
    let this = env::current_exe().context("cannot find this program")?;
    let mut command = Command::new(&this);
    command.arg("run").args(&options.for_launcher).arg("--").arg(&this);
    command.args([RANK_COMMAND, &options.longest.to_string()]).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut job = command.spawn().map_err(|cause| Error::cannot_run(this.as_os_str(), &cause))?;

    let (mut results, sizes) = (Results::default(), sizes(options.longest).collect::<Vec<_>>());
    show_progress(&sizes, 0);
    for line in BufReader::new(job.stdout.take().expect("it is piped")).split(b'\n') {
        let line = line.context("cannot read the job's results")?;
        let line = String::from_utf8_lossy(&line);
        if !results.take_in(&line) {
            draw("");
            eprintln!("{line}");
        }
        show_progress(&sizes, results.rows.len());
    }
    draw("");
    let status = job.wait().context("cannot wait for the job")?;
    if !status.success() || results.rows.len() != sizes.len() {
        return Err(Error::new(1, "the benchmark did not finish".to_owned()));
    }
    Ok(results)
}

fn show_progress(sizes: &[usize], done: usize) {
    if let Some(&next) = sizes.get(done) {
        let (filled, width) = ("===".repeat(done), 3 * sizes.len());
        draw(&format!("[{filled:width$}] measuring {}", size(next as u64, 0)));
    }
}

/// Replaces the terminal's last line, if there is a terminal.
fn draw(line: &str) {
    let mut terminal = io::stderr();
    if terminal.is_terminal() {
        // The results matter more than the bar.
        let _ = write!(terminal, "\x1b[K{line}\r");
    }
}

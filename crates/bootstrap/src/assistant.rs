//! The launcher that a process without one starts, when it first spawns.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{fs, io};

use crate::control::{Channel, Message};

/// Makes `rankwire` a launcher with no job of its own, whose standard input is a control channel.
pub const ASSIST_COMMAND: &str = "--assist";

#[derive(Debug)]
pub struct Assistant {
    channel: Channel,
    process: Child,
}

impl Assistant {
    pub fn start() -> io::Result<Self> {
        let (channel, theirs) = Channel::pair()?;
        let program = beside_library().unwrap_or_else(|| "rankwire".into());
        match Command::new(&program).arg(ASSIST_COMMAND).stdin(OwnedFd::from(theirs)).spawn() {
            Ok(process) => Ok(Self { channel, process }),
            Err(error) => Err(io::Error::other(format!("cannot run the launcher {}: {error}", program.display()))),
        }
    }

    pub fn channel(&self) -> &Channel {
        &self.channel
    }

    /// Waits until its jobs have ended: by themselves after `Finalized`, and otherwise by force.
    pub fn dismiss(mut self, last_words: &Message) {
        // It reports its own failures, and the program may have reaped it.
        let _ = self.channel.send(last_words, None);
        let _ = self.process.wait();
    }
}

/// The launcher of the installation that this code was loaded from.
fn beside_library() -> Option<PathBuf> {
    let (maps, here) = (fs::read("/proc/self/maps").ok()?, beside_library as *const () as usize);
    let holds_this_code = |line: &&[u8]| {
        let mut bounds = line.split(|byte| b"- ".contains(byte));
        let mut next = || usize::from_str_radix(str::from_utf8(bounds.next()?).ok()?, 16).ok();
        next().zip(next()).is_some_and(|(start, end)| (start..end).contains(&here))
    };
    let line = maps.split(|&byte| byte == b'\n').find(holds_this_code)?;
    let library = Path::new(OsStr::from_bytes(&line[line.iter().position(|&byte| byte == b'/')?..]));
    Some(library.parent()?.parent()?.join("bin/rankwire")).filter(|program| program.exists())
}

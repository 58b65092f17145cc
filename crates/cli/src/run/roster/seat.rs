//! One rank of this host, and the process that has last joined as it.

use std::path::Path;

use rankwire_bootstrap::control::diagnosis::Inquiry;
use rankwire_bootstrap::control::{Channel, Message};
use rankwire_bootstrap::{Vitals, host};
use rustix::process::{Pid, test_kill_process};

use crate::run::watch::Outside;

/// A rank that computes reads no inquiries, and they must not crowd out an answer that it will wait for.
const MOST_UNREAD: u32 = 32;

#[derive(Default)]
pub struct Seat {
    pub app_number: u32,
    pub rounds_joined: usize,
    /// The last process that joined.
    pub member: Option<Pid>,
    /// That process is the launcher's own child, so its exit status will come.
    pub is_child: bool,
    pub channel: Option<Channel>,
    /// The inquiries since it last gave a sign of having read them.
    pub unread: u32,
    pub in_mpi: bool,
    /// The launcher's child has exited.
    pub ended: bool,
}

impl Seat {
    pub fn has_finalized(&self) -> bool {
        self.rounds_joined > 0 && !self.in_mpi
    }

    pub fn is_member_alive(&self) -> bool {
        self.member.is_some_and(|pid| test_kill_process(pid).is_ok())
    }

    /// A rank that has gone needs no answer, and will not be waited for.
    pub fn tell(&self, message: &Message) {
        if let Some(channel) = &self.channel {
            let _ = channel.send(message, None);
        }
    }

    pub fn inquire(&mut self, inquiry: &Inquiry) {
        if self.channel.is_some() && self.unread < MOST_UNREAD {
            self.unread += 1;
            self.tell(&Message::Inquiry { inquiry: inquiry.clone() });
        }
    }

    /// What can be told without the rank's help.
    pub fn outside(&self) -> Outside {
        let pid = self.member.map(Pid::as_raw_pid);
        let vitals = pid.and_then(|pid| Vitals::read(Path::new(&format!("/proc/{pid}"))));
        Outside { host: host::name(), pid, is_in_mpi: self.in_mpi, vitals }
    }
}

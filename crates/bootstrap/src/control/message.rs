//! What ranks and their launcher say to each other, and processes that meet at a port.
//!
//! A message is a tag byte and then its fields in order. To add a message, add a line to the table below.

use std::ffi::OsString;

use super::diagnosis::{Inquiry, Notice};
use crate::{HostMap, messages, records};

/// Changes whenever a message does. `Hello` and `Refused` never change, so that a mismatch can be reported.
pub const PROTOCOL_VERSION: u32 = 4;

records! {
    /// What all ranks of one program on one host have in common.
    Facts {
        /// A random number that names the job.
        id: u64,
        /// Its ranks, and where they are.
        hosts: HostMap,
        /// Which of the programs in `a : b` this is, from 0.
        app_number: u32,
        /// How many processes could usefully run in all.
        universe_size: u32,
        /// How many cores this host's ranks may use together.
        host_cores: u32,
        /// A random number that the job shares with all that it spawns.
        lineage: u64,
        /// Where the processes that spawned the job are waiting for it.
        parent_port: Option<String>,
        /// What its ranks prove to each other over a network.
        secret: (u64, u64),
    }

    /// A job to spawn.
    Order {
        /// Its parts, in the order of their ranks.
        programs: Vec<Program>,
        /// The working directory of the process that asks. Relative paths start there.
        origin: OsString,
        /// That process's environment.
        variables: Vec<(OsString, OsString)>,
        /// As in [`Facts`].
        universe_size: u32,
        /// As in [`Facts`].
        lineage: u64,
        /// As in [`Facts`].
        parent_port: String,
    }

    /// One part of a job to spawn.
    Program {
        /// How many ranks run it.
        ranks: u32,
        /// As in [`Facts`].
        app_number: u32,
        /// The program, and then its arguments.
        command: Vec<OsString>,
        /// What to add to the environment.
        variables: Vec<(OsString, OsString)>,
        /// Where to run it.
        directory: Option<OsString>,
        /// Where to look for it, before `PATH`.
        search_path: Option<OsString>,
        /// The hosts to run it on, as for `mpiexec -host`.
        hosts: Option<String>,
    }
}

messages! {
    /// One packet on the control channel.
    Message {
        /// A process asks to join. The answer is `Welcome`, `Alone` or `Refused`.
        1 Hello {
            /// The sender's [`PROTOCOL_VERSION`].
            version: u32,
            /// The rank that its environment gives it.
            rank: u32,
        },
        /// The answer is no.
        2 Refused {
            /// Why, for the user.
            reason: String,
        },
        /// The process is that rank. The host's shared memory comes with this message.
        3 Welcome {
            /// The job that it has joined.
            facts: Facts,
        },
        /// Another process is that rank, and this one only inherited its environment.
        4 Alone,
        /// The rank has finished with MPI, or has started to use it again.
        5 Finalized {
            /// Whether it may now exit.
            finalized: bool,
        },
        /// The rank will wait for every other rank of its job, so none may exit without having joined.
        16 NeedsAll,
        /// The rank ends the whole job.
        6 Abort {
            /// The code that was given to `MPI_Abort`.
            code: i32,
        },
        /// The rank ends its job, because a process of another job has ended while connected to it.
        7 Abandoned {
            /// That process, for the user.
            by: String,
        },
        /// A channel comes with this message, and holds a request. Its answer will disturb no other thread there.
        8 Errand,
        /// The request to start a job. The only answer is `Refused`, should the job fail.
        9 Spawn {
            /// What to start.
            order: Order,
        },
        /// A process is ready for a caller at its port. The answer is `Acceptance`, unless the caller has given up.
        10 Invitation {
            /// Its job, and its rank there.
            from: (u64, u32),
            /// The context in which the two will go on.
            context: u64,
        },
        /// The caller is still there, and can be reached. The answer is `Ready` or `Refused`.
        11 Acceptance {
            /// Its job, and its rank there.
            from: (u64, u32),
        },
        /// The process that invited can be reached too.
        12 Ready,
        /// What a published name stands for.
        13 Published {
            /// The name of a port.
            port: OsString,
        },
        /// A rank leaves a value for the others.
        14 Publish {
            /// What they will ask for.
            key: String,
            /// What they will get.
            value: Vec<u8>,
        },
        /// A rank asks for what another has published. The answer is `Value`.
        15 Fetch {
            /// That other.
            rank: u32,
            /// As in `Publish`.
            key: String,
        },
        /// The answer to `Fetch`.
        17 Value {
            /// `None` if it has not been published yet.
            value: Option<Vec<u8>>,
        },
        /// The launcher asks a rank about itself. It may come at any time, also between `Fetch` and `Value`.
        32 Inquiry {
            /// What it wants to know.
            inquiry: Inquiry,
        },
        /// A rank tells the launcher about itself.
        33 Notice {
            /// What.
            notice: Box<Notice>,
        },
        /// What the launcher tells `rankwire ps`.
        34 Listing {
            /// For the user.
            text: String,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::Field;

    fn samples() -> [Message; 7] {
        let (hosts, parent_port) = ([0, 1, 1, 0, 2].iter().collect(), Some("there".into()));
        let facts = Facts { id: u64::MAX, hosts, app_number: 1, parent_port, ..Facts::default() };
        let program = Program { ranks: 2, command: vec!["a".into(), "".into()], ..Program::default() };
        let order = Order { programs: vec![program], variables: vec![("b".into(), "c".into())], ..Order::default() };
        [
            Message::Hello { version: PROTOCOL_VERSION, rank: 5 },
            Message::Refused { reason: "naïve".into() },
            Message::Welcome { facts },
            Message::Alone,
            Message::Finalized { finalized: true },
            Message::Abort { code: -3 },
            Message::Spawn { order },
        ]
    }

    #[test]
    fn only_a_whole_packet_decodes() {
        for message in samples() {
            let mut packet = message.encode();
            assert_eq!(Message::decode(&packet), Some(message));
            assert!((0..packet.len()).all(|len| Message::decode(&packet[..len]).is_none()));
            packet.push(0);
            assert_eq!(Message::decode(&packet), None);
        }
    }

    #[test]
    fn a_damaged_packet_is_rejected_or_means_exactly_its_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        for message in samples().iter().cycle().take(50_000) {
            let mut packet = message.encode();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..packet.len());
                packet[at] = random.u8(..);
            }
            assert!(Message::decode(&packet).is_none_or(|decoded| decoded.encode() == packet));
        }
    }
}

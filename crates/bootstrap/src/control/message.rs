//! What ranks and their launcher say to each other.
//!
//! A message is a tag byte and then its fields in order. Numbers are little-endian, and text follows its length. To
//! add a message, add a line to the table below.

/// Changes whenever a message does. `Hello` and `Refused` never change, so that a mismatch can be reported.
pub const PROTOCOL_VERSION: u32 = 1;

/// What all ranks of one program on one host have in common.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Facts {
    /// A random number that names the job.
    pub id: u64,
    /// How many ranks the job has.
    pub size: u32,
    /// Which of the programs in `a : b` this is, from 0.
    pub app_number: u32,
    /// How many processes could usefully run in all.
    pub universe_size: u32,
    /// The job's ranks on this host.
    pub host_ranks: std::ops::Range<u32>,
    /// How many cores those ranks may use together.
    pub host_cores: u32,
}

macro_rules! messages {
    ($($(#[$doc:meta])+ $tag:literal $name:ident $({ $($(#[$field_doc:meta])+ $field:ident: $type:ty,)+ })?,)+) => {
        /// One packet on the control channel.
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub enum Message {
            $($(#[$doc])+ $name $({ $($(#[$field_doc])+ $field: $type,)+ })?,)+
        }

        impl Message {
            pub(super) fn encode(&self) -> Vec<u8> {
                let mut out = Vec::new();
                match self {
                    $(Self::$name $({ $($field),+ })? => {
                        out.push($tag);
                        $($($field.put(&mut out);)+)?
                    })+
                }
                out
            }

            pub(super) fn decode(mut input: &[u8]) -> Option<Self> {
                let message = match u8::take(&mut input)? {
                    $($tag => Self::$name $({ $($field: Field::take(&mut input)?),+ })?,)+
                    _ => return None,
                };
                input.is_empty().then_some(message)
            }
        }
    };
}

messages! {
    /// A process asks to join. The answer is `Welcome`, `Alone` or `Refused`.
    1 Hello {
        /// The sender's [`PROTOCOL_VERSION`].
        version: u32,
        /// The rank that its environment gives it.
        rank: u32,
    },
    /// The process cannot join.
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
}

trait Field: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut &[u8]) -> Option<Self>;
}

macro_rules! integer_fields {
    ($($type:ty),+) => {$(
        impl Field for $type {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend(self.to_le_bytes());
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self::from_le_bytes(input.split_off(..size_of::<Self>())?.try_into().ok()?))
            }
        }
    )+};
}

integer_fields!(u8, i32, u32, u64);

impl Field for bool {
    fn put(&self, out: &mut Vec<u8>) {
        u8::from(*self).put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        u8::take(input)?.try_into().ok()
    }
}

impl Field for String {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        out.extend(self.as_bytes());
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let len = usize::try_from(u64::take(input)?).ok()?;
        Some(str::from_utf8(input.split_off(..len)?).ok()?.to_owned())
    }
}

impl Field for Facts {
    fn put(&self, out: &mut Vec<u8>) {
        let Self { id, size, app_number, universe_size, host_ranks, host_cores } = self;
        id.put(out);
        for number in [size, app_number, universe_size, &host_ranks.start, &host_ranks.end, host_cores] {
            number.put(out);
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(Self {
            id: Field::take(input)?,
            size: Field::take(input)?,
            app_number: Field::take(input)?,
            universe_size: Field::take(input)?,
            host_ranks: Field::take(input)?..Field::take(input)?,
            host_cores: Field::take(input)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples() -> [Message; 6] {
        let facts = Facts { id: u64::MAX, size: 9, app_number: 1, universe_size: 12, host_ranks: 3..7, host_cores: 2 };
        [
            Message::Hello { version: PROTOCOL_VERSION, rank: 5 },
            Message::Refused { reason: "naïve".into() },
            Message::Welcome { facts },
            Message::Alone,
            Message::Finalized { finalized: true },
            Message::Abort { code: -3 },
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

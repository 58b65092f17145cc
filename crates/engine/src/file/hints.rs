//! The hints that change how a file is accessed. Unknown keys and unusable values are ignored, as the standard asks.

use super::Direction;

/// Offsets inside a buffer are 32-bit numbers.
const LARGEST_BUFFER: u64 = 1 << 30;

/// Whether to use an optimisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Switch {
    Automatic,
    Enable,
    Disable,
}

impl Switch {
    const NAMES: [(Self, &str); 3] =
        [(Self::Automatic, "automatic"), (Self::Enable, "enable"), (Self::Disable, "disable")];

    fn parse(value: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|(_, name)| value.eq_ignore_ascii_case(name)).map(|(switch, _)| switch)
    }

    fn name(self) -> String {
        Self::NAMES[self as usize].1.into()
    }
}

/// The hints in force on a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hints {
    /// The bytes that one aggregator reads or writes at a time.
    pub(super) stripe: u32,
    /// How many ranks aggregate; 0 leaves it to the library.
    pub(super) aggregators: u32,
    merge_reads: Switch,
    merge_writes: Switch,
    pub(super) sieve_reads: Switch,
    /// The most bytes that one sieving read takes.
    pub(super) sieve: u32,
    pub(super) permissions: u32,
}

impl Default for Hints {
    fn default() -> Self {
        Self {
            stripe: 1 << 20,
            aggregators: 0,
            merge_reads: Switch::Automatic,
            merge_writes: Switch::Automatic,
            sieve_reads: Switch::Automatic,
            sieve: 256 << 10,
            permissions: 0o666,
        }
    }
}

impl Hints {
    /// These hints, changed by the keys and values of an info object.
    pub fn with<'a>(mut self, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        for (key, value) in pairs {
            self.set(key, value.trim());
        }
        self
    }

    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        let positive =
            || value.parse().ok().filter(|&number| number > 0).map(|number| LARGEST_BUFFER.min(number) as u32);
        match key {
            "cb_buffer_size" => self.stripe = positive()?,
            "cb_nodes" => self.aggregators = positive()?,
            "collective_buffering" => {
                let switch = if value.parse().ok()? { Switch::Automatic } else { Switch::Disable };
                (self.merge_reads, self.merge_writes) = (switch, switch);
            }
            "romio_cb_read" => self.merge_reads = Switch::parse(value)?,
            "romio_cb_write" => self.merge_writes = Switch::parse(value)?,
            "romio_ds_read" => self.sieve_reads = Switch::parse(value)?,
            "ind_rd_buffer_size" => self.sieve = positive()?,
            "file_perm" => self.permissions = u32::from_str_radix(value, 8).ok().filter(|&bits| bits <= 0o7777)?,
            _ => {}
        }
        Some(())
    }

    pub(super) fn merging(&self, direction: Direction) -> Switch {
        if direction == Direction::Read { self.merge_reads } else { self.merge_writes }
    }

    /// The keys and values, for a file that has this many aggregators.
    pub(super) fn describe(&self, aggregators: usize) -> Vec<(&'static str, String)> {
        vec![
            ("cb_buffer_size", self.stripe.to_string()),
            ("cb_nodes", aggregators.to_string()),
            ("romio_cb_read", self.merge_reads.name()),
            ("romio_cb_write", self.merge_writes.name()),
            ("romio_ds_read", self.sieve_reads.name()),
            ("ind_rd_buffer_size", self.sieve.to_string()),
        ]
    }
}

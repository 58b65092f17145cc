//! The `RANKWIRE_*` variables. Each is declared once, here; `rankwire info`, `MPI_T` and the manual read this table.

mod syntax;

use std::env;

use syntax::{Assignments, Bytes, Choice, Command, Counts, FileName, Groups, Names, Seconds, Switch, Syntax};
pub use syntax::{OnDeadlock, parse_size};

/// One row of the table of settings.
#[derive(Debug)]
pub struct Setting {
    /// The environment variable, such as `RANKWIRE_EAGER_LIMIT`.
    pub variable: &'static str,
    /// The sort of value that it takes, in a word or two.
    pub kind: &'static str,
    /// The value when the variable is unset or empty, as one would write it.
    pub default: &'static str,
    help: &'static str,
    show: fn(&Settings) -> String,
    number: fn(&Settings) -> Option<u64>,
    assign: fn(&mut Settings, &str) -> Result<(), String>,
}

/// A variable holds something that its setting cannot take.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{variable} is \"{value}\", but it must be {expected}")]
pub struct SettingsError {
    variable: &'static str,
    value: String,
    expected: String,
}

macro_rules! settings {
    ($($(#[doc = $help:literal])+ $variable:ident => $field:ident: $type:ty as $syntax:ty = $default:literal;)+) => {
        /// The value of every setting.
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub struct Settings {
            $($(#[doc = $help])+ pub $field: $type,)+
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: <$syntax>::parse($default).expect("the table's defaults are valid"),)+ }
            }
        }

        /// Every setting, in the manual's order.
        pub static TABLE: &[Setting] = &[$(Setting {
            variable: stringify!($variable),
            kind: <$syntax>::KIND,
            default: $default,
            help: concat!($($help),+),
            show: |settings| <$syntax>::show(&settings.$field),
            number: |settings| <$syntax>::number(&settings.$field),
            assign: |settings, text| {
                settings.$field = <$syntax>::parse(text).ok_or_else(<$syntax>::expected)?;
                Ok(())
            },
        },)+];
    };
}

settings! {
    /// The transports that may be used, such as `self,shm`. Empty allows all.
    RANKWIRE_TRANSPORTS => transports: Vec<String> as Names = "";

    /// The network interfaces that `tcp` may use between hosts, best first, such as `ib0,eth0`. Empty allows all.
    RANKWIRE_INTERFACES => interfaces: Vec<String> as Names = "";

    /// Whether libfabric matches messages to receives. `auto` means on the devices that do so themselves.
    RANKWIRE_TAG_OFFLOAD => tag_offload: Option<bool> as Choice = "auto";

    /// Whether each rank prints the transport by which it reaches each peer, at first contact.
    RANKWIRE_VERBOSE => verbose: bool as Switch = "off";

    /// The largest send that completes without waiting for its receive. At most 8 MiB.
    RANKWIRE_EAGER_LIMIT => eager_limit: usize as Bytes<{ 8 << 20 }> = "64KiB";

    /// How much a rank stores of messages that it has not asked for yet, in each lane that it uses. Past this, senders
    /// keep the data until the receive is posted.
    RANKWIRE_UNEXPECTED_BUDGET => unexpected_budget: usize as Bytes<{ usize::MAX }> = "64MiB";

    /// Whether a large message may be copied straight between two ranks' memory, where the kernel allows it.
    RANKWIRE_SINGLE_COPY => single_copy: bool as Switch = "on";

    /// Whether a thread moves transfers and nonblocking collectives on while the program computes.
    RANKWIRE_PROGRESS_THREAD => progress_thread: bool as Switch = "off";

    /// Forces the algorithms of collectives, such as `allreduce=halving,bcast=tree`.
    RANKWIRE_COLLECTIVES => collectives: Vec<(String, String)> as Assignments = "";

    /// For tests: makes collectives treat one machine as hosts of these sizes, such as `3,1,2`, repeated as needed.
    RANKWIRE_POSE_AS_HOSTS => pose_as_hosts: Vec<u32> as Counts = "";

    /// What may be used for GPU memory: any of `cuda`, `gdrcopy` and `gpudirect`, which lets libfabric or UCX read and
    /// write it. `none` takes every pointer for the host's.
    RANKWIRE_ACCELERATORS => accelerators: Vec<String> as Names = "cuda,gdrcopy";

    /// Which GPUs may write to each other directly: `all`, `none`, or groups of device numbers such as `0+1,2+3`.
    RANKWIRE_CUDA_PEERS => cuda_peers: Option<Vec<Vec<u32>>> as Groups = "all";

    /// The most pinned memory that long messages pass through, for each CUDA context.
    RANKWIRE_CUDA_POOL => cuda_pool: usize as Bytes<{ usize::MAX }> = "32MiB";

    /// GPU data whose pieces are longer than this on average is packed by a copy for each piece, and not by a kernel.
    RANKWIRE_CUDA_PACK_THRESHOLD => cuda_pack_threshold: usize as Bytes<{ usize::MAX }> = "16KiB";

    /// The same for unpacking.
    RANKWIRE_CUDA_UNPACK_THRESHOLD => cuda_unpack_threshold: usize as Bytes<{ usize::MAX }> = "16KiB";

    /// Whether `mpiexec` ends with a table of the time, calls and bytes of each MPI call.
    RANKWIRE_PROFILE => profile: bool as Switch = "off";

    /// Where `mpiexec` writes a timeline of the MPI calls, for Perfetto. It implies the table.
    RANKWIRE_TIMELINE => timeline: String as FileName = "";

    /// What the launcher does about a deadlock: `abort` ends the job if there is proof, `report` only says so, and `off`
    /// does not look.
    RANKWIRE_DEADLOCK => deadlock: OnDeadlock as OnDeadlock = "abort";

    /// Whether the launcher makes programs that were built for MPICH or its relatives load Rankwire.
    RANKWIRE_REDIRECT => redirect: bool as Switch = "on";

    /// How long ranks have to exit after the launcher passes on an interrupt or reaches its time limit. Then it kills
    /// them.
    RANKWIRE_GRACE_PERIOD => grace_period: std::time::Duration as Seconds = "3";

    /// How the launcher runs a command on another host, such as `ssh -p 2222`. Empty means `srun` inside a Slurm
    /// allocation, and otherwise `ssh`.
    RANKWIRE_REMOTE_SHELL => remote_shell: String as Command = "";

    /// The compiler that `mpicc` runs. Empty means `MPICH_CC` or `OMPI_CC` if one is set, and otherwise `cc`.
    RANKWIRE_CC => c_compiler: String as Command = "";

    /// The compiler that `mpicxx` runs. Empty means `MPICH_CXX` or `OMPI_CXX` if one is set, and otherwise `c++`.
    RANKWIRE_CXX => cxx_compiler: String as Command = "";

    /// The compiler that `mpifort` runs. Empty means `MPICH_FC` or `OMPI_FC` if one is set, and otherwise `gfortran`.
    RANKWIRE_FC => fortran_compiler: String as Command = "";
}

impl Setting {
    /// Whether the library reads it, and not only the launcher or the compiler wrappers.
    pub fn concerns_library(&self) -> bool {
        !matches!(
            self.variable,
            "RANKWIRE_REDIRECT"
                | "RANKWIRE_DEADLOCK"
                | "RANKWIRE_GRACE_PERIOD"
                | "RANKWIRE_REMOTE_SHELL"
                | "RANKWIRE_CC"
                | "RANKWIRE_CXX"
                | "RANKWIRE_FC"
        )
    }

    /// What the setting does, in a sentence or two.
    pub fn help(&self) -> &'static str {
        self.help.trim_start()
    }

    /// This setting's value in `settings`, as one would write it.
    pub fn value(&self, settings: &Settings) -> String {
        (self.show)(settings)
    }

    /// The same as a number, if this setting is a size or a switch.
    pub fn number(&self, settings: &Settings) -> Option<u64> {
        (self.number)(settings)
    }

    /// Gives this setting the value that `text` spells. Empty text means the default.
    pub fn set(&self, settings: &mut Settings, text: &str) -> Result<(), SettingsError> {
        let text = if text.trim().is_empty() { self.default } else { text.trim() };
        (self.assign)(settings, text).map_err(|expected| SettingsError {
            variable: self.variable,
            value: text.to_owned(),
            expected,
        })
    }
}

impl Settings {
    /// Reads the settings from this process's environment.
    pub fn from_env() -> Result<Self, SettingsError> {
        Self::from_lookup(|variable| env::var_os(variable).map(|value| value.to_string_lossy().into_owned()))
    }

    /// Reads the settings from a function that gives each variable's value.
    pub fn from_lookup(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, SettingsError> {
        let mut settings = Self::default();
        for setting in TABLE {
            if let Some(text) = lookup(setting.variable) {
                setting.set(&mut settings, &text)?;
            }
        }
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variable: &str, value: &str) -> Result<Settings, SettingsError> {
        Settings::from_lookup(|name| (name == variable).then(|| value.to_owned()))
    }

    #[test]
    fn defaults_read_back_as_declared() {
        assert!(TABLE.len() < 30);
        for setting in TABLE {
            assert_eq!(setting.value(&Settings::default()), setting.default);
            assert_eq!(with(setting.variable, " "), Ok(Settings::default()));
        }
    }

    #[test]
    fn values_are_read_as_people_write_them() {
        for text in ["8192", "8k", "8K", "8 KiB", "8kb"] {
            assert_eq!(with("RANKWIRE_EAGER_LIMIT", text).unwrap().eager_limit, 8192);
        }
        assert!(!with("RANKWIRE_SINGLE_COPY", "No").unwrap().single_copy);
        assert_eq!(with("RANKWIRE_TRANSPORTS", "self, shm").unwrap().transports, ["self", "shm"]);
        assert_eq!(with("RANKWIRE_POSE_AS_HOSTS", "3,1,2").unwrap().pose_as_hosts, [3, 1, 2]);
        assert_eq!(with("RANKWIRE_COLLECTIVES", "bcast=tree").unwrap().collectives, [("bcast".into(), "tree".into())]);
        assert_eq!(with("RANKWIRE_CUDA_PEERS", "0+1, 2").unwrap().cuda_peers, Some(vec![vec![0, 1], vec![2]]));
        assert_eq!(with("RANKWIRE_GRACE_PERIOD", "0.25").unwrap().grace_period.as_millis(), 250);
    }

    #[test]
    fn a_bad_value_is_named_with_what_would_be_right() {
        assert_eq!(
            with("RANKWIRE_EAGER_LIMIT", "9M").unwrap_err().to_string(),
            "RANKWIRE_EAGER_LIMIT is \"9M\", but it must be a size such as 4096, 64KiB or 2MiB, and at most 8MiB"
        );
        for (variable, value) in [
            ("RANKWIRE_UNEXPECTED_BUDGET", "99999999999999G"),
            ("RANKWIRE_UNEXPECTED_BUDGET", "-1"),
            ("RANKWIRE_SINGLE_COPY", "maybe"),
            ("RANKWIRE_TRANSPORTS", "self,,shm"),
            ("RANKWIRE_POSE_AS_HOSTS", "2,0"),
            ("RANKWIRE_COLLECTIVES", "bcast"),
            ("RANKWIRE_CUDA_PEERS", "0+,1"),
            ("RANKWIRE_GRACE_PERIOD", "nan"),
            ("RANKWIRE_DEADLOCK", "never"),
        ] {
            assert_eq!(with(variable, value).unwrap_err().variable, variable);
        }
    }
}

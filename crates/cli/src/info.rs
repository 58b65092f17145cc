//! `rankwire info`: what this installation can do on this machine, and how it is set.

use std::ffi::OsString;
use std::process::ExitCode;

use rankwire_bootstrap::settings::TABLE;
use rankwire_bootstrap::{Settings, host};

use crate::error::{Result, usage};
use crate::installation::Installation;

const HELP: &str = "\
Usage: rankwire info

Lists the transports with their devices and capabilities, and every setting with its value.
";

pub fn main(arguments: &[OsString]) -> Result<ExitCode> {
    match arguments {
        [] => crate::print(report()?),
        [flag] if flag == "--help" || flag == "-h" => crate::print(HELP),
        [.., other] => Err(usage!("info takes --help or nothing, not \"{}\"", other.display())),
    }
}

fn report() -> Result<String> {
    let summary = format!(
        "{}, installed in {}\nHost {}, with {} usable cores\n",
        crate::VERSION,
        Installation::locate()?.prefix().display(),
        host::name(),
        host::cores()
    );
    Ok([summary, settings(&Settings::from_env()?)].join("\n"))
}

fn settings(settings: &Settings) -> String {
    let rows = TABLE.iter().map(|setting| {
        let value = setting.value(settings);
        let note = match setting.default {
            default if default == value => String::new(),
            "" => "  (default: empty)".to_owned(),
            default => format!("  (default: {default})"),
        };
        format!("  {}={value}{note}\n      {}\n", setting.variable, setting.help())
    });
    format!("Settings\n{}", rows.collect::<String>())
}

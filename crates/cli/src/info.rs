//! `rankwire info`: what this installation can do on this machine, and how it is set.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs;
use std::process::ExitCode;

use rankwire_bootstrap::settings::TABLE;
use rankwire_bootstrap::{Settings, host};
use rankwire_device::Accelerator;
use rankwire_engine::{Capabilities, Description, describe_libraries, describe_transports};

use crate::error::{Context, Result, usage};
use crate::installation::Installation;

pub const HELP: &str = "\
Usage: rankwire info [--unsupported]

Lists the transports and accelerators with their devices, and every setting with its value.

  --unsupported  list the standard calls that raise MPI_ERR_UNSUPPORTED_OPERATION instead, one a line
";

pub fn main(arguments: &[OsString]) -> Result<ExitCode> {
    match arguments {
        [] => crate::print(report()?),
        [flag] if flag == "--unsupported" => crate::print(unsupported()?),
        [flag] if flag == "--help" || flag == "-h" => crate::print(HELP),
        [.., other] => Err(usage!("info takes one of --unsupported and --help, not \"{}\"", other.display())),
    }
}

/// The list is made when the libraries are linked, and is installed beside them.
fn unsupported() -> Result<Vec<u8>> {
    let list = Installation::locate()?.lib().join("rankwire/unsupported.txt");
    fs::read(&list).context(format_args!("cannot read {}", list.display()))
}

fn report() -> Result<String> {
    let summary = format!(
        "{}, installed in {}\nHost {}, with {} usable cores\n",
        crate::VERSION,
        Installation::locate()?.prefix().display(),
        host::name(),
        host::cores()
    );
    let values = Settings::from_env()?;
    let transports: String = describe_transports().iter().map(|found| transport(found, &values)).collect();
    let library = |(name, found): (&str, std::result::Result<Description, String>)| match found {
        Ok(found) => transport(&found, &values),
        Err(lack) => format!("  {name}  (not available: {lack})\n"),
    };
    let libraries: String = describe_libraries(&values).into_iter().map(library).collect();
    let accelerators = rankwire_device::describe().map(|found| accelerator(found, &values)).concat();
    Ok(format!(
        "{summary}\nTransports\n{transports}{libraries}\nAccelerators\n{accelerators}\nSettings\n{}",
        settings(&values)
    ))
}

fn transport(Description { name, device, capabilities }: &Description, settings: &Settings) -> String {
    let Capabilities { kind, latency_ns, megabytes_per_second, max_inline, max_payload, get } = capabilities;
    let allowed = settings.transports.is_empty() || settings.transports.iter().any(|wanted| wanted == name);
    let rows = [
        ("device", format!("{device} ({kind})")),
        ("nominal cost", format!("{latency_ns} ns a message, {megabytes_per_second} MB/s")),
        ("inline payload", format!("{max_inline} bytes")),
        ("largest payload", format!("{max_payload} bytes")),
        ("reads a peer's memory", if *get { "yes" } else { "no" }.into()),
    ];
    entry(name, (!allowed).then_some("RANKWIRE_TRANSPORTS"), &rows)
}

fn accelerator(Accelerator { name, facts }: Accelerator, settings: &Settings) -> String {
    let allowed = settings.accelerators.iter().any(|wanted| wanted == name);
    let rows = facts.unwrap_or_else(|reason| vec![("not available".into(), reason.to_string())]);
    entry(name, (!allowed).then_some("RANKWIRE_ACCELERATORS"), &rows)
}

fn entry(name: &str, left_out_by: Option<&str>, rows: &[(impl Display, String)]) -> String {
    let note = left_out_by.map(|setting| format!("  (left out by {setting})")).unwrap_or_default();
    let rows: String = rows.iter().map(|(label, value)| format!("      {label:<23}{value}\n")).collect();
    format!("  {name}{note}\n{rows}")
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
    rows.collect()
}

//! The benchmark's command line, in which its own options may be mixed with those of `mpiexec`.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use rankwire_bootstrap::settings::parse_size;

use super::measure::SHORTEST;
use crate::error::{Result, usage};
use crate::run::split_at_equals;

const DEFAULT_LONGEST: usize = 8 << 20;
const LONGEST: usize = 1 << 30;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Options<'a> {
    pub help: bool,
    pub json: bool,
    pub svg: Option<&'a Path>,
    pub longest: usize,
    pub for_launcher: Vec<&'a OsStr>,
}

impl<'a> Options<'a> {
    pub fn parse(arguments: &'a [OsString]) -> Result<Self> {
        let mut options = Self { longest: DEFAULT_LONGEST, ..Self::default() };
        let mut words = arguments.iter().map(OsString::as_os_str);
        while let Some(word) = words.next() {
            let (name, attached) = split_at_equals(word);
            let mut value =
                || attached.or_else(|| words.next()).ok_or_else(|| usage!("{} needs a value", name.display()));
            match (name.to_str(), attached) {
                (Some("-h" | "-help" | "--help"), None) => options.help = true,
                (Some("--json"), None) => options.json = true,
                (Some("--svg"), _) => options.svg = Some(Path::new(value()?)),
                (Some("--longest"), _) => options.longest = parse_longest(value()?)?,
                _ => options.for_launcher.push(word),
            }
        }
        if options.for_launcher.is_empty() {
            options.for_launcher = ["-n", "2"].map(OsStr::new).into();
        }
        Ok(options)
    }
}

pub fn parse_longest(text: &OsStr) -> Result<usize> {
    let bytes = text.to_str().and_then(parse_size).filter(|bytes| (SHORTEST..=LONGEST).contains(bytes));
    bytes.ok_or_else(|| usage!("--longest is \"{}\", but it must be a size from {SHORTEST} to 1GiB", text.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_own_options_may_stand_anywhere() {
        let words = ["-n", "8", "--json", "--longest=2MiB", "-x", "A=1", "--svg", "a=b.svg"].map(OsString::from);
        let for_launcher = ["-n", "8", "-x", "A=1"].map(OsStr::new).into();
        let svg = Some(Path::new("a=b.svg"));
        assert_eq!(
            Options::parse(&words).unwrap(),
            Options { help: false, json: true, svg, longest: 2 << 20, for_launcher }
        );
    }
}

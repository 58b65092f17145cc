//! How each sort of value is written.

use std::time::Duration;

pub(super) trait Syntax {
    type Value;
    const KIND: &'static str;

    fn parse(text: &str) -> Option<Self::Value>;
    fn show(value: &Self::Value) -> String;
    /// Completes the sentence "it must be ...".
    fn expected() -> String;

    /// The value as a whole number that `parse` would take, if it is one.
    fn number(_value: &Self::Value) -> Option<u64> {
        None
    }
}

pub(super) struct Switch;

impl Syntax for Switch {
    type Value = bool;
    const KIND: &'static str = "switch";

    fn parse(text: &str) -> Option<bool> {
        match text.to_ascii_lowercase().as_str() {
            "1" | "on" | "yes" | "true" => Some(true),
            "0" | "off" | "no" | "false" => Some(false),
            _ => None,
        }
    }

    fn show(value: &bool) -> String {
        if *value { "on" } else { "off" }.into()
    }

    fn expected() -> String {
        "on or off (1 or 0)".into()
    }

    fn number(&value: &bool) -> Option<u64> {
        Some(value.into())
    }
}

/// A switch that may be left to the library.
pub(super) struct Choice;

impl Syntax for Choice {
    type Value = Option<bool>;
    const KIND: &'static str = "switch or `auto`";

    fn parse(text: &str) -> Option<Option<bool>> {
        if text.eq_ignore_ascii_case("auto") { Some(None) } else { Switch::parse(text).map(Some) }
    }

    fn show(value: &Option<bool>) -> String {
        value.as_ref().map_or_else(|| "auto".into(), Switch::show)
    }

    fn expected() -> String {
        "on, off or auto".into()
    }
}

/// The bytes in a size as people write it, such as `4096`, `64k` or `2 MiB`.
pub fn parse_size(text: &str) -> Option<usize> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    number.parse::<usize>().ok()?.checked_mul(1 << shift)
}

pub(super) struct Bytes<const MAX: usize>;

impl<const MAX: usize> Syntax for Bytes<MAX> {
    type Value = usize;
    const KIND: &'static str = "size";

    fn parse(text: &str) -> Option<usize> {
        parse_size(text).filter(|&bytes| bytes <= MAX)
    }

    fn show(&bytes: &usize) -> String {
        [(30, "GiB"), (20, "MiB"), (10, "KiB")]
            .into_iter()
            .find(|&(shift, _)| bytes != 0 && bytes.trailing_zeros() >= shift)
            .map_or_else(|| bytes.to_string(), |(shift, unit)| format!("{}{unit}", bytes >> shift))
    }

    fn expected() -> String {
        let limit = if MAX == usize::MAX { String::new() } else { format!(", and at most {}", Self::show(&MAX)) };
        format!("a size such as 4096, 64KiB or 2MiB{limit}")
    }

    fn number(&bytes: &usize) -> Option<u64> {
        Some(bytes as u64)
    }
}

pub(super) struct Seconds;

impl Syntax for Seconds {
    type Value = Duration;
    const KIND: &'static str = "seconds";

    fn parse(text: &str) -> Option<Duration> {
        Duration::try_from_secs_f64(text.parse().ok()?).ok()
    }

    fn show(value: &Duration) -> String {
        value.as_secs_f64().to_string()
    }

    fn expected() -> String {
        "a number of seconds, such as 10 or 0.5".into()
    }
}

pub(super) struct Command;

impl Syntax for Command {
    type Value = String;
    const KIND: &'static str = "command";

    fn parse(text: &str) -> Option<String> {
        Some(text.to_owned())
    }

    fn show(value: &String) -> String {
        value.clone()
    }

    fn expected() -> String {
        "a command".into()
    }
}

pub(super) struct FileName;

impl Syntax for FileName {
    type Value = String;
    const KIND: &'static str = "file";

    fn parse(text: &str) -> Option<String> {
        Some(text.to_owned())
    }

    fn show(value: &String) -> String {
        value.clone()
    }

    fn expected() -> String {
        "the name of a file".into()
    }
}

/// What the launcher does about a deadlock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnDeadlock {
    /// It ends the job if it has proof, and otherwise reports.
    #[default]
    Abort,
    /// It reports, and the job goes on.
    Report,
    /// It does not look.
    Off,
}

impl Syntax for OnDeadlock {
    type Value = Self;
    const KIND: &'static str = "choice";

    fn parse(text: &str) -> Option<Self> {
        [Self::Abort, Self::Report, Self::Off].into_iter().find(|choice| Self::show(choice).eq_ignore_ascii_case(text))
    }

    fn show(value: &Self) -> String {
        format!("{value:?}").to_ascii_lowercase()
    }

    fn expected() -> String {
        "abort, report or off".into()
    }
}

pub(super) struct Names;

impl Syntax for Names {
    type Value = Vec<String>;
    const KIND: &'static str = "names";

    fn parse(text: &str) -> Option<Self::Value> {
        list(text, name)
    }

    fn show(value: &Self::Value) -> String {
        value.join(",")
    }

    fn expected() -> String {
        "names with commas between them".into()
    }
}

pub(super) struct Counts;

impl Syntax for Counts {
    type Value = Vec<u32>;
    const KIND: &'static str = "numbers";

    fn parse(text: &str) -> Option<Self::Value> {
        list(text, |item| item.trim().parse().ok().filter(|&count| count > 0))
    }

    fn show(value: &Self::Value) -> String {
        value.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
    }

    fn expected() -> String {
        "positive numbers with commas between them".into()
    }
}

/// Sets of numbers. `None` is one set that holds every number.
pub(super) struct Groups;

impl Syntax for Groups {
    type Value = Option<Vec<Vec<u32>>>;
    const KIND: &'static str = "groups";

    fn parse(text: &str) -> Option<Self::Value> {
        match text.to_ascii_lowercase().as_str() {
            "all" | "on" => Some(None),
            "none" | "off" => Some(Some(Vec::new())),
            _ => list(text, |group| group.split('+').map(|member| member.trim().parse().ok()).collect()).map(Some),
        }
    }

    fn show(value: &Self::Value) -> String {
        let show = |group: &Vec<u32>| group.iter().map(u32::to_string).collect::<Vec<_>>().join("+");
        match value.as_deref() {
            None => "all".into(),
            Some([]) => "none".into(),
            Some(groups) => groups.iter().map(show).collect::<Vec<_>>().join(","),
        }
    }

    fn expected() -> String {
        "all, none, or groups of numbers such as 0+1,2+3".into()
    }
}

pub(super) struct Assignments;

impl Syntax for Assignments {
    type Value = Vec<(String, String)>;
    const KIND: &'static str = "pairs";

    fn parse(text: &str) -> Option<Self::Value> {
        list(text, |item| item.split_once('=').and_then(|(key, value)| name(key).zip(name(value))))
    }

    fn show(value: &Self::Value) -> String {
        value.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
    }

    fn expected() -> String {
        "pairs of the form name=value, with commas between them".into()
    }
}

fn list<T>(text: &str, item: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    if text.is_empty() { Some(Vec::new()) } else { text.split(',').map(item).collect() }
}

fn name(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| text.to_ascii_lowercase())
}

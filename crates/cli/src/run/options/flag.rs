//! One option on the command line, and the forms that its value may take.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::slice;
use std::time::Duration;

use crate::error::{Error, Result, usage};
use crate::run::placement::{Binding, Unit};

/// An option, and the words that its values come from.
pub struct Flag<'a, 'words> {
    pub spelling: &'a str,
    /// What followed `=` in the same word.
    pub attached: Option<&'a OsStr>,
    words: &'words mut slice::Iter<'a, OsString>,
}

impl<'a, 'words> Flag<'a, 'words> {
    pub fn from_word(word: &'a OsStr, words: &'words mut slice::Iter<'a, OsString>) -> Option<Self> {
        let (spelling, attached) = split_at_equals(word);
        let spelling = spelling.to_str().filter(|spelling| spelling.starts_with('-'))?;
        Some(Self { spelling, attached, words })
    }

    pub fn name(&self) -> &'a str {
        self.spelling.trim_start_matches('-')
    }

    pub fn value(&mut self) -> Result<Value<'a>> {
        let text = self.attached.take().or_else(|| self.words.next().map(OsString::as_os_str));
        let text = text.ok_or_else(|| usage!("{} needs a value", self.spelling))?;
        Ok(Value { name: self.spelling, text: text.into() })
    }

    /// `NAME=VALUE` or `NAME VALUE`.
    pub fn assignment(&mut self) -> Result<(OsString, OsString)> {
        let first = self.value()?;
        match first.assignment()? {
            Some(assignment) => Ok(assignment),
            None => Ok((first.text, self.value()?.text)),
        }
    }
}

/// The value of an option or of a variable.
pub struct Value<'a> {
    pub name: &'a str,
    pub text: OsString,
}

impl Value<'_> {
    pub fn must_be(&self, expected: &str) -> Error {
        usage!("{} is \"{}\", but it must be {expected}", self.name, self.text.display())
    }

    pub fn count(&self) -> Result<u32> {
        let count = self.text.to_str().and_then(|text| text.trim().parse().ok());
        count.filter(|&count| count > 0).ok_or_else(|| self.must_be("a whole number, 1 or more"))
    }

    /// Zero and negative numbers mean no limit.
    pub fn time_limit(&self) -> Result<Option<Duration>> {
        let seconds = self.text.to_str().and_then(|text| text.trim().parse::<f64>().ok());
        let seconds = seconds.filter(|seconds| !seconds.is_nan()).ok_or_else(|| self.must_be("a number of seconds"))?;
        Ok(Duration::try_from_secs_f64(seconds).ok().filter(|limit| !limit.is_zero()))
    }

    pub fn assignment(&self) -> Result<Option<(OsString, OsString)>> {
        match split_at_equals(&self.text) {
            (name, _) if name.is_empty() => Err(self.must_be("a variable's name, or NAME=VALUE")),
            (name, value) => Ok(value.map(|value| (name.into(), value.into()))),
        }
    }

    pub fn binding(&self) -> Result<Binding> {
        let text = self.text.to_string_lossy().to_ascii_lowercase();
        let (unit, detail) = text.split_once(':').unwrap_or((&text, "1"));
        let count = if matches!(detail, "overload-allowed" | "if-supported") { Some(1) } else { detail.parse().ok() };
        match (Unit::named(unit), count) {
            _ if unit == "none" => Ok(Binding::None),
            (Some(unit), Some(count @ 1..)) => Ok(Binding::To(unit, count)),
            _ => Err(self.must_be("none, hwthread, core, socket or numa, perhaps with a count as in core:2")),
        }
    }
}

/// What comes before a word's first `=`, and what comes after it.
pub fn split_at_equals(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}

//! Finds out which calls are written, by reading the sources under `crates/capi/src/calls`.
//!
//! A call is written when a file there has `pub fn NAME(` or `pub use OTHER as NAME;` at the start of a line.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use crate::api::Call;

/// A Rust function that gives a call its meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meaning {
    /// Its path below the `calls` module.
    pub path: String,
    /// The types of its arguments, as written.
    pub argument_types: Vec<String>,
}

impl Meaning {
    /// Whether it serves the blocking, nonblocking and persistent forms of a collective.
    pub fn takes_form(&self) -> bool {
        self.argument_types.last().is_some_and(|last| last == "Form")
    }
}

/// The written calls, by their Rust names.
#[derive(Default)]
pub struct Written(BTreeMap<String, Meaning>);

impl Written {
    /// Reads every Rust file under `folder`, and checks that what they offer are calls of the table.
    pub fn find(folder: &Path, calls: &[Call]) -> io::Result<Self> {
        let mut written = Self::default();
        written.read_folder(folder, "")?;
        let known: Vec<_> = calls.iter().map(Call::rust_name).collect();
        match written.0.iter().find(|(name, _)| !known.contains(name)) {
            Some((name, Meaning { path, .. })) => Err(io::Error::other(format!(
                "calls::{path} is `pub`, but there is no MPI call `{name}`; make a helper `pub(crate)` or private"
            ))),
            None => Ok(written),
        }
    }

    /// The function that serves `call`.
    pub fn meaning(&self, call: &Call) -> Option<&Meaning> {
        self.0.get(&call.rust_name())
    }

    fn read_folder(&mut self, folder: &Path, module: &str) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            let inner = if stem == "mod" { module.to_owned() } else { format!("{module}{stem}::") };
            if path.is_dir() {
                self.read_folder(&path, &inner)?;
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.read_source(&fs::read_to_string(&path)?, &inner)?;
            }
        }
        Ok(())
    }

    fn read_source(&mut self, source: &str, module: &str) -> io::Result<()> {
        for (name, rest) in source.split("\npub fn ").skip(1).filter_map(|item| item.split_once('(')) {
            let meaning = Meaning { path: format!("{module}{name}"), argument_types: argument_types(rest) };
            if meaning.takes_form() {
                self.add(format!("i{name}"), meaning.clone())?;
                self.add(format!("{name}_init"), meaning.clone())?;
            }
            self.add(name.to_owned(), meaning)?;
        }
        let aliases =
            source.lines().filter_map(|line| line.strip_prefix("pub use ")?.strip_suffix(';')?.split_once(" as "));
        for (original, alias) in aliases {
            let missing = || io::Error::other(format!("calls::{module}{alias} must be an alias of a call in its file"));
            let argument_types = self.0.get(original).ok_or_else(missing)?.argument_types.clone();
            self.add(alias.to_owned(), Meaning { path: format!("{module}{alias}"), argument_types })?;
        }
        Ok(())
    }

    fn add(&mut self, name: String, meaning: Meaning) -> io::Result<()> {
        match self.0.insert(name.clone(), meaning) {
            Some(first) => Err(io::Error::other(format!("`{name}` is written twice; once by calls::{}", first.path))),
            None => Ok(()),
        }
    }
}

/// The types in an argument list, given the text after its opening parenthesis.
fn argument_types(text: &str) -> Vec<String> {
    let mut depth = 0;
    let mut start = 0;
    let mut types = Vec::new();
    for (at, character) in text.char_indices() {
        match character {
            ',' | ')' if depth == 0 => {
                types.extend(text[start..at].split_once(": ").map(|(_, name)| name.trim().to_owned()));
                if character == ')' {
                    break;
                }
                start = at + 1;
            }
            '(' | '<' | '[' => depth += 1,
            ')' | '>' | ']' => depth -= 1,
            _ => {}
        }
    }
    types
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str) -> io::Result<Written> {
        let mut written = Written::default();
        written.read_source(source, "chapter::").map(|()| written)
    }

    #[test]
    fn finds_functions_aliases_and_the_forms_of_collectives() {
        let source = "\npub fn bcast(\n    data: Data,\n    pair: Out<(u8, u8)>,\n    form: Form,\n) -> Result<()> {}\n\
                      pub(crate) fn helper() {}\npub fn finalize() {}\npub use finalize as other;\n";
        let written = read(source).unwrap().0;
        assert_eq!(written.keys().collect::<Vec<_>>(), ["bcast", "bcast_init", "finalize", "ibcast", "other"]);
        assert_eq!(written["ibcast"].path, "chapter::bcast");
        assert_eq!(written["ibcast"].argument_types, ["Data", "Out<(u8, u8)>", "Form"]);
        assert!(written["other"].argument_types.is_empty());
    }

    #[test]
    fn refuses_a_call_that_is_written_twice() {
        let error = read("\npub fn send() {}\npub fn send() {}").err().unwrap();
        assert!(error.to_string().contains("written twice"));
    }
}

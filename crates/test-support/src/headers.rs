//! Checks declarations that are written by hand in Rust against the C headers that they stand for.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::available;

/// The installed headers of one C library.
pub struct Headers {
    flags: Vec<String>,
    includes: String,
}

impl Headers {
    /// Looks where the compiler does, and where `pkg-config` says that `package` is. They are an optional component.
    #[track_caller]
    pub fn find(package: &str, names: &[&str]) -> Option<Self> {
        let flags = Command::new("pkg-config").args(["--cflags", package]).output().map(|output| output.stdout);
        let headers = Self {
            flags: String::from_utf8_lossy(&flags.unwrap_or_default()).split_whitespace().map(Into::into).collect(),
            includes: ["stddef.h"].iter().chain(names).map(|name| format!("#include <{name}>\n")).collect(),
        };
        let is_there = headers.objections("").is_none();
        available(&format!("the header {}", names[0]), is_there.then_some(headers))
    }

    /// Fails the test unless each of these constant expressions is true.
    #[track_caller]
    pub fn assert(&self, facts: impl IntoIterator<Item = String>) {
        let source: String = facts.into_iter().map(|fact| format!("_Static_assert({fact}, {fact:?});\n")).collect();
        if let Some(objections) = self.objections(&source) {
            panic!("the headers disagree:\n{objections}");
        }
    }

    /// The fact that a field of a C type has this place and size.
    pub fn field(c_type: &str, name: &str, offset: usize, size: usize) -> String {
        format!("offsetof({c_type}, {name}) == {offset} && sizeof((({c_type} *)0)->{name}) == {size}")
    }

    fn objections(&self, source: &str) -> Option<String> {
        let mut command = Command::new("cc");
        command.args(&self.flags).args(["-fsyntax-only", "-xc", "-"]).stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut compiler = command.spawn().unwrap();
        write!(compiler.stdin.take().unwrap(), "{}{source}", self.includes).unwrap();
        let output = compiler.wait_with_output().unwrap();
        (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

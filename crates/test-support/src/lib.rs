//! What the other crates' tests share: optional components, commands that must succeed, and C [`Headers`].
//!
//! A test whose component is missing says so and passes. In CI, which sets `CI=true`, nothing is optional and it fails.

mod headers;

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

pub use headers::Headers;

/// The outcome of looking for a component.
pub trait Search {
    /// Whether the component is there.
    fn succeeded(&self) -> bool;
}

impl Search for bool {
    fn succeeded(&self) -> bool {
        *self
    }
}

impl<T> Search for Option<T> {
    fn succeeded(&self) -> bool {
        self.is_some()
    }
}

/// Gives back `found`, after a [`skip`] if the component is missing.
#[track_caller]
pub fn available<S: Search>(component: &str, found: S) -> S {
    if !found.succeeded() {
        skip(&format!("{component} is missing"));
    }
    found
}

/// Says why the test is about to return early, or fails it in CI.
#[track_caller]
pub fn skip(reason: &str) {
    assert!(env::var("CI").as_deref() != Ok("true"), "{reason}");
    // Written directly, since the test harness would hide what `eprintln!` prints.
    io::stderr().write_all(format!("skipped: {reason}\n").as_bytes()).unwrap();
}

/// The folder in which `tools/peer` has installed another MPI.
#[track_caller]
pub fn peer(name: &str) -> Option<PathBuf> {
    let prefix = cache().map(|cache| cache.join("mpi-peers").join(name));
    available(
        &format!("what `tools/peer {name}` installs"),
        prefix.filter(|prefix| prefix.join("bin/mpiexec").exists()),
    )
}

/// The folder in which `tools/cuda-kit` has put parts of CUDA.
#[track_caller]
pub fn cuda_kit() -> Option<PathBuf> {
    let folder = cache().map(|cache| cache.join("rankwire/cuda-kit-1"));
    available("what `tools/cuda-kit` fetches", folder.filter(|folder| folder.exists()))
}

/// As the scripts find it, which take an empty variable for one that is not set.
fn cache() -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")))
}

/// Runs a command that must succeed, and gives what it printed.
#[track_caller]
pub fn must(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.stdin(Stdio::null()).output().unwrap();
    let stdout = String::from_utf8_lossy(&stdout).into_owned();
    assert!(status.success(), "{command:?}: {status}\n{stdout}{}", String::from_utf8_lossy(&stderr));
    stdout
}

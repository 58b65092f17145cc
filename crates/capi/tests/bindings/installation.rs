//! The installation under test, MPICH's reference headers, and the tools that join them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

/// Whether to run a test that needs an optional component. In CI, nothing is optional.
pub fn available<T>(component: &str, found: Option<T>) -> Option<T> {
    assert!(found.is_some() || env::var("CI").as_deref() != Ok("true"), "{component} is missing");
    if found.is_none() {
        // Written directly, since the test harness would hide what `eprintln!` prints.
        std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {component} is missing\n").as_bytes())
            .unwrap();
    }
    found
}

pub fn prefix() -> Option<PathBuf> {
    available("RANKWIRE_TEST_PREFIX, which `make test` sets,", env::var_os("RANKWIRE_TEST_PREFIX").map(PathBuf::from))
}

/// The folder of MPICH's headers, which `tools/peer mpich` installs.
pub fn reference_headers() -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = cache.map(|cache| cache.join("mpi-peers/mpich/include"));
    available("MPICH, from `tools/peer mpich`,", folder.filter(|folder| folder.exists()))
}

/// A path for a test's own file.
pub fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bindings");
    fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

/// Runs a command that must succeed, and gives what it printed.
#[track_caller]
pub fn must(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.stdin(Stdio::null()).output().unwrap();
    let stdout = String::from_utf8_lossy(&stdout).into_owned();
    assert!(status.success(), "{command:?}: {status}\n{stdout}{}", String::from_utf8_lossy(&stderr));
    stdout
}

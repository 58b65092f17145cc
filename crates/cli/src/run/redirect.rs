//! Makes a program that was built for another MPI load Rankwire, by naming `redirect/audit.c` in `LD_AUDIT`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::elf::Dependencies;
use super::program::Environment;
use crate::error::{Result, usage};
use crate::installation::Installation;

const AUDITOR: &str = "librankwire_redirect.so";
const STANDARD_ABI: &str = "libmpi_abi.so.1";
/// The dynamic loader skips a longer entry of `LD_AUDIT` without a word.
const MAX_AUDITOR_PATH: usize = 254;
const STATIC_TLS: &str = "glibc.rtld.optional_static_tls=";
/// With any auditor, allocators and sanitizers need spare static TLS. The auditor looks for this exact spelling, and
/// raises it for the few libraries that need more.
const STATIC_TLS_BYTES: &str = "0x008000";

pub fn arrange(program: &Path, variables: &mut Environment, installation: &Installation) -> Result<()> {
    let lib = installation.lib();
    let auditor = lib.join(AUDITOR);
    // A launcher from `cargo install` has no libraries to redirect to.
    if loads_ours_unaided(program, variables, &lib) || !auditor.exists() {
        return Ok(());
    }
    let name = auditor.as_os_str();
    if name.len() > MAX_AUDITOR_PATH || name.as_bytes().contains(&b':') {
        let longest = MAX_AUDITOR_PATH - "/lib/".len() - AUDITOR.len();
        return Err(usage!(
            "LD_AUDIT cannot name {}: move Rankwire to a path with no colon and at most {longest} \
             characters, or set RANKWIRE_REDIRECT=off",
            name.display()
        ));
    }
    // An enclosing job may have left its own auditor here.
    edit_list(variables, "LD_AUDIT", |entries| {
        entries.retain(|entry| !entry.as_bytes().ends_with(AUDITOR.as_bytes()));
        entries.push(name.into());
    });
    edit_list(variables, "GLIBC_TUNABLES", |entries| {
        if !entries.iter().any(|entry| entry.as_bytes().starts_with(STATIC_TLS.as_bytes())) {
            entries.push(format!("{STATIC_TLS}{STATIC_TLS_BYTES}").into());
        }
    });
    Ok(())
}

fn edit_list(variables: &mut Environment, name: &str, edit: impl FnOnce(&mut Vec<OsString>)) {
    let list = variables.entry(name.into()).or_default();
    let mut entries = env::split_paths(list).map(OsString::from).filter(|entry| !entry.is_empty()).collect();
    edit(&mut entries);
    *list = entries.join(OsStr::new(":"));
}

/// Whether the program asks for the standard ABI, and the loader's own search is sure to end at our library.
fn loads_ours_unaided(program: &Path, variables: &Environment, lib: &Path) -> bool {
    let Some(dependencies) = Dependencies::of(program) else { return false };
    if !dependencies.needed.iter().any(|name| name == STANDARD_ABI) {
        return false;
    }
    let rpath = dependencies.rpath.as_ref().filter(|_| dependencies.runpath.is_none());
    let lists = [rpath, variables.get(OsStr::new("LD_LIBRARY_PATH")), dependencies.runpath.as_ref()];
    let identity = |folder: &Path| fs::metadata(folder.join(STANDARD_ABI)).ok().map(|file| (file.dev(), file.ino()));
    for folder in lists.into_iter().flatten().flat_map(env::split_paths) {
        let Some(folder) = expand_origin(folder, program) else { return false };
        if let Some(found) = identity(&folder) {
            return Some(found) == identity(lib);
        }
    }
    false
}

/// `None` for the loader's other substitutions, whose values only it knows.
fn expand_origin(folder: PathBuf, program: &Path) -> Option<PathBuf> {
    let folder = match folder.strip_prefix("$ORIGIN") {
        Ok(rest) => fs::canonicalize(program).ok()?.parent()?.join(rest),
        Err(_) => folder,
    };
    (!folder.as_os_str().as_bytes().contains(&b'$')).then_some(folder)
}

//! One program of the job, made ready to start: found, checked, and given its environment.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{self, Path, PathBuf};
use std::{env, fs, io};

use rankwire_bootstrap::{Settings, environment};
use rustix::fs::{Access, access};

use super::options::{App, Options};
use super::redirect;
use crate::error::{Context, Error, Result};
use crate::installation::Installation;

pub type Environment = BTreeMap<OsString, OsString>;

pub struct Program {
    pub number: u32,
    pub ranks: u32,
    pub path: CString,
    pub arguments: Vec<CString>,
    /// Every `NAME=VALUE` but the rank's number.
    pub environment: Vec<CString>,
    pub directory: Option<CString>,
    pub settings: Settings,
}

impl Program {
    pub fn prepare(app: &App, options: &Options, socket: &str, installation: &Installation) -> Result<Self> {
        let (origin, mut variables): (_, Environment) = match &options.origin {
            Some((directory, variables)) => (directory.as_path(), variables.iter().cloned().collect()),
            None => (Path::new("."), env::vars_os().collect()),
        };
        variables.extend(options.variables.iter().chain(&app.variables).cloned());
        variables.insert(environment::LAUNCHER.into(), socket.into());
        variables.insert(environment::SIZE.into(), options.size().to_string().into());
        variables.remove(OsStr::new(environment::RANK));

        // A bad setting is reported once, here, and not by every rank.
        let settings = Settings::from_lookup(|name| Some(variables.get(OsStr::new(name))?.to_string_lossy().into()))?;

        let directory = app.directory.as_deref().or(options.directory.as_deref()).map(enterable).transpose()?;
        if let Some(directory) = &directory {
            variables.insert("PWD".into(), directory.into());
        }
        let working = directory.as_deref().unwrap_or(Path::new("."));
        let path =
            find(app, working, origin, &variables).map_err(|cause| Error::cannot_run(&app.command[0], &cause))?;
        if settings.redirect {
            redirect::arrange(
                &under_valgrind(app, working).unwrap_or_else(|| path.clone()),
                &mut variables,
                installation,
            )?;
        }

        Ok(Self {
            number: app.number,
            ranks: app.ranks,
            path: c_string(path),
            arguments: app.command.iter().map(c_string).collect(),
            environment: variables.into_iter().map(|(name, value)| assignment(name, value)).collect(),
            directory: directory.map(c_string),
            settings,
        })
    }
}

pub fn assignment(name: impl Into<OsString>, value: impl AsRef<OsStr>) -> CString {
    let mut text = name.into();
    text.extend([OsStr::new("="), value.as_ref()]);
    c_string(text)
}

fn c_string(text: impl Into<OsString>) -> CString {
    CString::new(text.into().into_vec()).expect("arguments and variables came from C strings")
}

fn enterable(directory: &Path) -> Result<PathBuf> {
    let checked = access(directory.join("."), Access::EXEC_OK).map_err(io::Error::from);
    checked.and_then(|()| fs::canonicalize(directory)).context(format_args!("cannot run in {}", directory.display()))
}

/// The program that Valgrind is to run. An auditor causes false reports there, so it must not be added needlessly.
fn under_valgrind(app: &App, working: &Path) -> Option<PathBuf> {
    let (_, arguments) = app.command.split_first().filter(|(tool, _)| Path::new(tool).ends_with("valgrind"))?;
    Some(working.join(arguments.iter().find(|argument| !argument.as_bytes().starts_with(b"-"))?))
}

/// Looks where a shell would, then in the ranks' working directory, then in that of whoever asked for them.
fn find(app: &App, working: &Path, origin: &Path, variables: &Environment) -> io::Result<PathBuf> {
    let name = &app.command[0];
    let mut folders = Vec::new();
    if !name.as_bytes().contains(&b'/') {
        let system = variables.get(OsStr::new("PATH")).map_or(OsStr::new("/usr/bin:/bin"), OsString::as_os_str);
        let lists = app.search_path.as_deref().into_iter().chain([system]);
        folders.extend(lists.flat_map(env::split_paths).map(|folder| working.join(folder)));
    }
    folders.extend([working.into(), origin.into()]);

    let mut problem = io::Error::new(io::ErrorKind::NotFound, "there is no such program");
    for candidate in folders.into_iter().map(|folder| folder.join(name)) {
        match fs::metadata(&candidate) {
            Ok(found) if found.is_dir() => problem = io::Error::other("it is a directory"),
            Ok(_) if access(&candidate, Access::EXEC_OK).is_ok() => return path::absolute(candidate),
            Ok(_) => problem = io::Error::other("it is not executable"),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && name.as_bytes().contains(&b'/') => {
                problem = error;
            }
            Err(_) => {}
        }
    }
    Err(problem)
}

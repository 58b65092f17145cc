//! Info objects.

use std::sync::Mutex;

use super::{Handle, Holds, Object, kind};
use crate::abi::constants::MPI_INFO_ENV;
use crate::arguments::Decode;
use crate::{Abi, Parameter, Result, lock};

/// What an `MPI_Info` stands for.
pub type InfoObject = Object<kind::Info>;

/// Keys and values, in the order in which the keys were first set.
///
/// As an argument it is a copy of the program's object, and empty for `MPI_INFO_NULL`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info(Vec<(String, String)>);

impl Holds for kind::Info {
    type Value = Mutex<Info>;

    fn predefine(abi: &'static Abi) {
        InfoObject::predefine(abi, MPI_INFO_ENV, Mutex::new(Info::of_process()));
    }
}

impl Info {
    /// How this process was started.
    pub fn of_process() -> Self {
        Self::environment(std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()))
    }

    /// The same, given its command line.
    pub fn environment(mut arguments: impl Iterator<Item = String>) -> Self {
        let mut info = Self::default();
        if let Some(command) = arguments.next() {
            info.set("command", &command);
        }
        if let Some(rest) = arguments.reduce(|all, next| format!("{all} {next}")) {
            info.set("argv", &rest);
        }
        info.set("host", &rankwire_bootstrap::host::name());
        info.set("arch", std::env::consts::ARCH);
        if let Ok(folder) = std::env::current_dir() {
            info.set("wdir", &folder.to_string_lossy());
        }
        info
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|&(each, _)| each == key).map(|(_, value)| value)
    }

    /// Adds a key, or replaces its value.
    pub fn set(&mut self, key: &str, value: &str) {
        match self.0.iter_mut().find(|(each, _)| each == key) {
            Some((_, old)) => value.clone_into(old),
            None => self.0.push((key.to_owned(), value.to_owned())),
        }
    }

    /// Removes a key, and gives its value.
    pub fn remove(&mut self, key: &str) -> Option<String> {
        let position = self.iter().position(|(each, _)| each == key)?;
        Some(self.0.remove(position).1)
    }

    /// The keys and their values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Makes an object of it, for the program.
    pub fn into_handle(self) -> Result<Handle<kind::Info>> {
        Handle::new(Mutex::new(self))
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Info {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        let mut info = Self::default();
        pairs.into_iter().for_each(|(key, value)| info.set(key, value));
        info
    }
}

impl Decode for Info {
    type Raw = kind::Info;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        Ok(Option::<&InfoObject>::decode(word, parameter)?.map(|info| lock(info).clone()).unwrap_or_default())
    }
}

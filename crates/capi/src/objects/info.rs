//! Info objects.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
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
#[derive(Clone, Default)]
pub struct Info(Vec<(Vec<u8>, Vec<u8>)>);

impl Holds for kind::Info {
    type Value = Mutex<Info>;

    fn predefine(abi: &'static Abi) {
        InfoObject::predefine(abi, MPI_INFO_ENV, Mutex::new(Info::of_process()));
    }
}

impl Info {
    /// How this process was started.
    pub fn of_process() -> Self {
        Self::environment(&std::env::args_os().map(OsString::into_vec).collect::<Vec<_>>())
    }

    /// The same, given its command line.
    pub fn environment(words: &[Vec<u8>]) -> Self {
        let mut info = Self::default();
        if let [command, arguments @ ..] = words {
            info.set("command", command);
            if !arguments.is_empty() {
                info.set("argv", arguments.join(&b' '));
            }
        }
        info.set("host", rankwire_bootstrap::host::name());
        info.set("arch", std::env::consts::ARCH);
        if let Ok(folder) = std::env::current_dir() {
            info.set("wdir", folder.into_os_string().into_vec());
        }
        info
    }

    /// The keys and their values.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(key, value)| (key.as_slice(), value.as_slice()))
    }

    /// The value of `key`.
    pub fn value(&self, key: &[u8]) -> Option<&[u8]> {
        self.entries().find(|&(each, _)| each == key).map(|(_, value)| value)
    }

    /// The entries that are UTF-8, as all hints that the library understands are.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries().filter_map(|(key, value)| str::from_utf8(key).ok().zip(str::from_utf8(value).ok()))
    }

    /// The value of a hint. One that is not UTF-8 reads as U+FFFD, and so is refused or ignored as any unknown value is.
    pub fn get(&self, key: &str) -> Option<&str> {
        Some(str::from_utf8(self.value(key.as_bytes())?).unwrap_or("\u{FFFD}"))
    }

    /// Adds a key, or replaces its value.
    pub fn set(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        let (key, value) = (key.as_ref(), value.as_ref().to_vec());
        match self.0.iter_mut().find(|(each, _)| each == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.to_vec(), value)),
        }
    }

    /// Removes a key, and gives its value.
    pub fn remove(&mut self, key: &[u8]) -> Option<Vec<u8>> {
        let position = self.entries().position(|(each, _)| each == key)?;
        Some(self.0.remove(position).1)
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

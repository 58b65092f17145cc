//! The data representations of files: the standard's, and those that the program has registered.

use std::ffi::{OsStr, OsString};
use std::sync::{Arc, Mutex};

use rankwire_engine::Error;
use rankwire_engine::file::Representation;

use crate::abi::constants::MPI_MAX_DATAREP_STRING;
use crate::callback::DatarepFunctions;
use crate::failure::fail;
use crate::{Abi, Result, lock};

/// A data representation, by its name.
#[derive(Clone)]
pub struct Datarep {
    /// As the program spells it.
    pub name: OsString,
    /// `None` for a predefined one.
    pub(super) functions: Option<DatarepFunctions>,
}

/// They last as long as the process.
static REGISTERED: Mutex<Vec<Datarep>> = Mutex::new(Vec::new());

/// Programs written for ROMIO also spell these in capitals.
fn is_predefined(name: &OsStr) -> bool {
    ["native", "internal", "external32"].iter().any(|known| name.eq_ignore_ascii_case(known))
}

impl Datarep {
    /// `MPI_Register_datarep`.
    pub fn register(abi: &Abi, name: OsString, functions: DatarepFunctions) -> Result<()> {
        let longest = abi.value(MPI_MAX_DATAREP_STRING) as usize - 1;
        if !(1..=longest).contains(&name.len()) {
            fail!(Arg, "datarep has {} characters, but it must have 1 to {longest}", name.len());
        }
        let mut registered = lock(&REGISTERED);
        if is_predefined(&name) || registered.iter().any(|datarep| datarep.name == name) {
            fail!(DupDatarep, "the data representation {name:?} exists already, so this one needs another name");
        }
        registered.push(Self { name, functions: Some(functions) });
        Ok(())
    }

    /// A predefined or registered one.
    pub fn find(name: &OsStr) -> Result<Self> {
        if is_predefined(name) {
            return Ok(Self { name: name.to_ascii_lowercase(), functions: None });
        }
        let Some(datarep) = lock(&REGISTERED).iter().find(|datarep| datarep.name == name).cloned() else {
            fail!(
                UnsupportedDatarep,
                "datarep is {name:?}, but it must be \"native\", \"internal\", \"external32\" or a registered name"
            );
        };
        Ok(datarep)
    }

    /// What the engine needs of it. `internal` is the same as `native`.
    pub fn representation(&self) -> Representation {
        match self.functions {
            Some(functions) => {
                Representation::User(Arc::new(move |named| functions.size_of(named).map_err(Error::from)))
            }
            None if self.name == "external32" => Representation::External32,
            None => Representation::Native,
        }
    }
}

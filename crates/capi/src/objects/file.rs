//! Files as the program sees them.

use std::sync::{Arc, Mutex};

use rankwire_engine::ContextId;
use rankwire_engine::file::{Converter, Direction, File};

use super::datarep::Datarep;
use super::datatype::TypeObject;
use super::memory_kinds::MemoryKinds;
use super::{Holds, Object, kind};
use crate::abi::constants::MPI_BYTE;
use crate::arguments::Data;
use crate::{Abi, Result, lock};

/// What an `MPI_File` stands for.
pub type FileObject = Object<kind::File>;

/// A file, with what only its handle knows.
pub struct FileValue {
    /// The engine's file.
    pub file: File,
    /// The arguments that made its view.
    pub view: Mutex<ViewArguments>,
    /// The kinds of memory that it takes.
    pub memory_kinds: Mutex<MemoryKinds>,
    abi: &'static Abi,
}

/// What `MPI_File_get_view` gives back.
#[derive(Clone)]
pub struct ViewArguments {
    /// The elementary type.
    pub etype: Arc<TypeObject>,
    /// The type that tiles the file.
    pub filetype: Arc<TypeObject>,
    /// The data representation.
    pub datarep: Datarep,
}

impl Holds for kind::File {
    type Value = FileValue;

    fn context(value: &FileValue) -> Option<ContextId> {
        Some(value.file.context())
    }
}

impl FileValue {
    /// A file that has just been opened.
    pub fn new(abi: &'static Abi, file: File) -> Result<Self> {
        let byte = TypeObject::predefined(abi, MPI_BYTE).expect("every ABI has MPI_BYTE");
        let view =
            ViewArguments { etype: byte.share(), filetype: byte.share(), datarep: Datarep::find("native".as_ref())? };
        Ok(Self { file, view: Mutex::new(view), memory_kinds: Mutex::default(), abi })
    }

    /// The program's conversion for an access, if the view has one. It keeps the datatype's handle valid.
    pub fn converter(&self, direction: Direction, data: Data) -> Result<Option<Converter>> {
        let functions = lock(&self.view).datarep.functions.filter(|functions| functions.converts(direction));
        let (Some(functions), 1..) = (functions, data.count()?) else { return Ok(None) };
        let (datatype, abi) = (data.type_object()?.hold(), self.abi);
        Ok(Some(Box::new(move |data, items, in_file| {
            Ok(functions.convert(direction, (data, datatype.handle().word(abi)), items, in_file)?)
        })))
    }
}

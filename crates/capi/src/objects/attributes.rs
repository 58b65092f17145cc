//! Attributes and their keys, for communicators, datatypes and windows alike.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use super::{AnyObject, Handle, Held, Holds, Kind, Object, kind};
use crate::abi::Constant;
use crate::abi::constants::*;
use crate::arguments::{Decode, Encode, InOut, Opaque, Out, raw};
use crate::callback::{AttributeFunctions, Function};
use crate::failure::fail;
use crate::{Caller, Parameter, Result, lock};

/// What an attribute key that the program made stands for.
pub type KeyObject = Object<kind::Keyval>;

/// The callbacks of a key, and the kind of object that it is for.
pub struct Keyval {
    owner: Kind,
    functions: AttributeFunctions,
    /// Whether Fortran callbacks take default `INTEGER`s.
    small: bool,
}

impl Holds for kind::Keyval {
    type Value = Keyval;
}

/// `MPI_Comm_create_keyval` and its like.
pub fn create_key(owner: Kind, copy: Function, delete: Function, state: Opaque) -> Result<Handle<kind::Keyval>> {
    let functions = AttributeFunctions { copy, delete, state: state.value };
    Handle::new(Keyval { owner, functions, small: state.small })
}

/// `MPI_Comm_free_keyval` and its like. The key lives on in its attributes, whose callbacks may free it again.
pub fn free_key(owner: Kind, key: InOut<Key<'_>>) -> Result<()> {
    key.value.own(owner)?.share().release();
    key.set(Handle::<kind::Keyval>::NULL);
    Ok(())
}

/// An attribute key as an argument.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    /// One of the standard's, and the kind of object that has it.
    Predefined(Constant, Kind),
    /// One of the program's.
    Own(&'a KeyObject),
}

const COMM_KEYS: [Constant; 7] =
    [MPI_TAG_UB, MPI_IO, MPI_HOST, MPI_WTIME_IS_GLOBAL, MPI_APPNUM, MPI_LASTUSEDCODE, MPI_UNIVERSE_SIZE];
const WINDOW_KEYS: [Constant; 5] =
    [MPI_WIN_BASE, MPI_WIN_SIZE, MPI_WIN_DISP_UNIT, MPI_WIN_CREATE_FLAVOR, MPI_WIN_MODEL];

impl Decode for Key<'_> {
    type Raw = kind::Keyval;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        // In MPICH's Fortran headers, each predefined key is one more than in C.
        let shift = i64::from(parameter.caller().is_fortran() && !parameter.abi.is_standard());
        let find = |keys: &[Constant], owner| {
            keys.iter().find(|&&key| parameter.abi.handle(key) + shift == word).map(|&key| Self::Predefined(key, owner))
        };
        let predefined = find(&COMM_KEYS, Kind::Comm).or_else(|| find(&WINDOW_KEYS, Kind::Win));
        predefined.map_or_else(|| Decode::decode(word, parameter).map(Self::Own), Ok)
    }
}

impl<'a> Key<'a> {
    fn check_owner(self, kind: Kind) -> Result<()> {
        let owner = match self {
            Self::Predefined(_, owner) => owner,
            Self::Own(key) => key.owner,
        };
        if owner != kind {
            fail!(Keyval, "the key is for attributes of {}, not of {}", owner.noun(), kind.noun());
        }
        Ok(())
    }

    fn own(self, kind: Kind) -> Result<&'a KeyObject> {
        self.check_owner(kind)?;
        match self {
            Self::Predefined(name, _) => fail!(Keyval, "{name} is predefined, so it can only be read"),
            Self::Own(key) => Ok(key),
        }
    }
}

/// An attribute's value as each language sees it: C gets the address of an integer that Fortran set.
#[derive(Clone, Copy)]
pub struct Reading {
    c: i64,
    fortran: i64,
}

impl Reading {
    /// An address, or anything else that C set.
    pub fn pointer(value: i64) -> Self {
        Self { c: value, fortran: value }
    }

    /// An `int` that stays where it is for as long as the attribute exists.
    pub fn int(value: &AtomicI32) -> Self {
        Self { c: value.as_ptr() as i64, fortran: value.load(Ordering::Relaxed).into() }
    }

    /// An `MPI_Aint` that does so.
    pub fn address_sized(value: &i64) -> Self {
        Self { c: std::ptr::from_ref(value) as i64, fortran: *value }
    }

    fn seen_by(self, caller: Caller) -> i64 {
        if caller.is_fortran() { self.fortran } else { self.c }
    }
}

impl Encode for Reading {
    type Raw = raw::Opaque;

    fn encode(self, parameter: Parameter) -> i64 {
        self.seen_by(parameter.caller())
    }
}

#[derive(Clone)]
enum Value {
    Pointer(i64),
    /// Its lower half is at the same address, which serves a default `INTEGER`.
    Integer(Arc<i64>),
}

impl Value {
    fn new(caller: Caller, value: i64) -> Self {
        if caller.is_fortran() { Self::Integer(Arc::new(value)) } else { Self::Pointer(value) }
    }

    fn reading(&self) -> Reading {
        match self {
            Self::Pointer(value) => Reading::pointer(*value),
            Self::Integer(value) => Reading::address_sized(value),
        }
    }
}

#[derive(Clone)]
pub(super) struct Attribute {
    key: Held<kind::Keyval>,
    value: Value,
}

impl Attribute {
    fn has_key(&self, key: &KeyObject) -> bool {
        std::ptr::eq(&*self.key, key)
    }

    fn delete_from(&self, handle: i64) -> Result<()> {
        let functions = &self.key.functions;
        functions.delete(handle, self.key.word() as i32, self.value.reading().seen_by(functions.delete.caller()))
    }

    fn copy_from(self, handle: i64) -> Result<Option<Self>> {
        let caller = self.key.functions.copy.caller();
        let old = self.value.reading().seen_by(caller);
        let Some(new) = self.key.functions.copy(handle, self.key.word() as i32, old)? else { return Ok(None) };
        let new = if self.key.small { (new as i32).into() } else { new };
        Ok(Some(if new == old { self } else { Self { value: Value::new(caller, new), key: self.key } }))
    }
}

/// Callbacks run with no lock held, and may change the attributes or free the object's handle.
impl<K: Holds> Object<K> {
    fn attribute(&self, key: &KeyObject) -> Option<Attribute> {
        lock(&self.common).attributes.iter().find(|each| each.has_key(key)).cloned()
    }

    /// An attribute stays if its callback fails.
    fn remove(&self, attribute: &Attribute) -> Result<()> {
        attribute.delete_from(self.word())?;
        lock(&self.common).attributes.retain(|each| !each.has_key(&attribute.key));
        Ok(())
    }

    /// `MPI_Comm_set_attr` and its like.
    pub fn set_attribute(&self, caller: Caller, key: Key<'_>, value: Opaque) -> Result<()> {
        let (this, key) = (self.share(), key.own(K::KIND)?.hold());
        if let Some(old) = this.attribute(&key) {
            this.remove(&old)?;
        }
        lock(&this.common).attributes.push(Attribute { key, value: Value::new(caller, value.value) });
        Ok(())
    }

    /// `MPI_Comm_get_attr` and its like. `predefined` gives the values of the standard's own attributes.
    pub fn get_attribute(
        &self,
        key: Key<'_>,
        value: Out<Reading>,
        found: Out<bool>,
        predefined: impl FnOnce(Constant) -> Option<Reading>,
    ) -> Result<()> {
        key.check_owner(K::KIND)?;
        let reading = match key {
            Key::Predefined(name, _) => predefined(name),
            Key::Own(key) => {
                lock(&self.common).attributes.iter().find(|each| each.has_key(key)).map(|each| each.value.reading())
            }
        };
        found.set(reading.is_some());
        reading.map_or(Ok(()), |reading| value.give(reading))
    }

    /// `MPI_Comm_delete_attr` and its like.
    pub fn delete_attribute(&self, key: Key<'_>) -> Result<()> {
        self.attribute(key.own(K::KIND)?).map_or(Ok(()), |attribute| self.share().remove(&attribute))
    }

    /// Deletes every attribute, the newest first, before the object is freed.
    pub fn delete_attributes(self: &Arc<Self>) -> Result<()> {
        let newest = || lock(&self.common).attributes.last().cloned();
        while let Some(attribute) = newest() {
            self.remove(&attribute)?;
        }
        Ok(())
    }

    /// Gives this new duplicate the attributes that the callbacks want copied, and its handle. If one of them fails,
    /// the duplicate is freed.
    pub fn copy_attributes(self: &Arc<Self>, original: &Self) -> Result<Handle<K>> {
        let (handle, attributes) = (original.word(), lock(&original.common).attributes.clone());
        let copied = attributes.into_iter().try_for_each(|attribute| {
            let copy = attribute.copy_from(handle)?;
            lock(&self.common).attributes.extend(copy);
            Ok(())
        });
        if copied.is_err() {
            // The first failure is the one to report.
            let _ = self.delete_attributes();
            self.release();
        }
        copied.map(|()| self.handle())
    }
}

impl<K: Holds> InOut<&Object<K>> {
    /// Frees an object that may have attributes.
    pub fn free_with_attributes(self) -> Result<()> {
        self.check_freeable()?;
        let object = self.value.share();
        object.delete_attributes()?;
        self.free()
    }
}

//! The objects that handles stand for, and what they all have: a name, an error handler and attributes.

pub mod attributes;
pub mod communicator;
pub mod datarep;
pub mod datatype;
pub mod errhandler;
pub mod file;
pub mod group;
pub mod info;
pub mod kind;
pub mod memory_kinds;
pub mod op;
pub mod session;
mod table;
pub mod window;

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, Mutex, Once, Weak};

use rankwire_engine::{ContextId, Known};

pub use self::kind::Kind;
use self::table::Holder;
use crate::abi::Constant;
use crate::abi::constants::MPI_MAX_OBJECT_NAME;
use crate::arguments::{Out, TextOut};
use crate::{Abi, Result, lock};

/// A kind of handle that has objects. Implementing this is all that a new kind needs.
pub trait Holds: kind::Kinded + Sized {
    /// What is particular to this kind.
    type Value: Send + Sync;

    /// Makes the predefined objects, with [`Object::predefine`], before the first look-up.
    fn predefine(_abi: &'static Abi) {}

    /// The context of its requests, whose errors go to its handler.
    fn context(_value: &Self::Value) -> Option<ContextId> {
        None
    }
}

/// What a handle stands for. It dereferences to the kind's own value.
pub struct Object<K: Holds> {
    value: K::Value,
    handle: u32,
    constant: Option<Constant>,
    this: Weak<Self>,
    common: Mutex<Common>,
}

#[derive(Default)]
struct Common {
    name: Option<Box<[u8]>>,
    errhandler: Option<Held<kind::Errhandler>>,
    attributes: Vec<attributes::Attribute>,
}

impl<K: Holds> Object<K> {
    fn new(value: K::Value, handle: u32, constant: Option<Constant>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self { value, handle, constant, this: this.clone(), common: Mutex::default() })
    }

    /// A new object, with one handle that the program must be given or that must be released.
    pub fn create(value: K::Value) -> Result<Arc<Self>> {
        table::insert(|handle| Self::new(value, handle, None))
    }

    /// The object of a predefined handle, unless this ABI lacks it.
    pub fn predefine(abi: &Abi, constant: Constant, value: K::Value) {
        if abi.has(constant) {
            table::insert_predefined(&Self::new(value, abi.handle(constant) as u32, Some(constant)));
        }
    }

    pub(crate) fn predefine_all(abi: &'static Abi) {
        static DONE: [Once; 16] = [const { Once::new() }; _];
        DONE[K::KIND as usize].call_once(|| K::predefine(abi));
    }

    /// The object of a predefined handle, while that is valid.
    pub fn predefined(abi: &'static Abi, constant: Constant) -> Option<&'static Self> {
        Self::predefine_all(abi);
        Self::find(abi.handle(constant))
    }

    /// Makes a predefined object's handle invalid.
    pub fn retire(&self) {
        table::retire_predefined(K::KIND, self.handle);
    }

    /// Its name in the standard, if it is predefined.
    pub fn constant(&self) -> Option<Constant> {
        self.constant
    }

    /// Its handle. This counts no further reference.
    pub fn handle(&self) -> Handle<K> {
        Handle(Bits::Known(self.handle), PhantomData)
    }

    /// Its handle, as one more reference that the program must free.
    pub fn another_handle(&self) -> Handle<K> {
        if self.constant.is_none() {
            table::retain(K::KIND, self.handle, Holder::Program);
        }
        self.handle()
    }

    /// Takes back one of the program's references. False if it has none.
    pub fn release(self: &Arc<Self>) -> bool {
        self.constant.is_some() || table::release(K::KIND, self.handle, Holder::Program)
    }

    /// Keeps the object alive, but not its handle.
    pub fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("an object lives in an Arc")
    }

    /// Keeps the object alive and its handle valid, even if the program frees it.
    pub fn hold(&self) -> Held<K> {
        if self.constant.is_none() {
            table::retain(K::KIND, self.handle, Holder::Library);
        }
        Held(self.share())
    }

    /// `MPI_Comm_set_name` and its like.
    pub fn set_name(&self, mut name: &[u8]) {
        while let [shorter @ .., b' '] = name {
            name = shorter;
        }
        lock(&self.common).name = Some(name.into());
    }

    /// `MPI_Comm_get_name` and its like, which also name the null handle.
    pub fn get_name(object: Option<&Self>, name: TextOut, length: Out<usize>) -> Result<()> {
        let given = object.and_then(|object| lock(&object.common).name.as_deref().map(<[u8]>::to_vec));
        let constant = object.map_or(Some(K::KIND.null()), Self::constant);
        let text = given.or_else(|| constant.map(|constant| constant.to_string().into())).unwrap_or_default();
        length.give(name.set_within(text, MPI_MAX_OBJECT_NAME)?)
    }
}

impl<K: Holds> Deref for Object<K> {
    type Target = K::Value;

    #[inline(always)]
    fn deref(&self) -> &K::Value {
        &self.value
    }
}

/// What the error path needs of an object of any kind.
pub(crate) trait AnyObject: Any + Send + Sync {
    /// Its handle, as callbacks get it.
    fn word(&self) -> i64;
    fn context(&self) -> Option<ContextId>;
    fn name(&self) -> Option<String>;
    fn errhandler(&self) -> Option<Arc<errhandler::ErrhandlerObject>>;
}

impl<K: Holds> AnyObject for Object<K> {
    fn word(&self) -> i64 {
        self.handle.into()
    }

    fn context(&self) -> Option<ContextId> {
        K::context(&self.value)
    }

    fn name(&self) -> Option<String> {
        let given = lock(&self.common).name.as_deref().map(|name| String::from_utf8_lossy(name).into_owned());
        given.filter(|name| !name.is_empty()).or_else(|| self.constant.map(|constant| constant.to_string()))
    }

    fn errhandler(&self) -> Option<Arc<errhandler::ErrhandlerObject>> {
        lock(&self.common).errhandler.as_ref().map(|held| held.0.clone())
    }
}

/// What the program knows of the object that has this context, for the report of a rank that waits.
pub(crate) fn known(context: ContextId) -> Option<Known> {
    [(Kind::Comm, "communicator"), (Kind::Win, "window"), (Kind::File, "file")].into_iter().find_map(|(kind, noun)| {
        let object = table::search(kind, |object| object.context() == Some(context))?;
        let name = object.name();
        let comm = (object as Arc<dyn Any + Send + Sync>).downcast::<communicator::CommObject>().ok();
        Some(Known { name, noun, comm: comm.and_then(|comm| comm.ready().cloned()) })
    })
}

/// A handle to give to the program.
pub struct Handle<K>(Bits, PhantomData<K>);

enum Bits {
    Known(u32),
    Named(Constant),
}

impl<K: Holds> Handle<K> {
    /// The null handle.
    pub const NULL: Self = Self::named(K::KIND.null());

    /// A predefined handle.
    pub const fn named(constant: Constant) -> Self {
        Self(Bits::Named(constant), PhantomData)
    }

    /// The handle of a new object.
    pub fn new(value: K::Value) -> Result<Self> {
        Ok(Object::<K>::create(value)?.handle())
    }

    pub(crate) fn word(&self, abi: &Abi) -> i64 {
        match self.0 {
            Bits::Known(bits) => bits.into(),
            Bits::Named(constant) => abi.handle(constant),
        }
    }
}

/// A reference of the library's own, which keeps a handle valid for callbacks and queries.
pub struct Held<K: Holds>(Arc<Object<K>>);

impl<K: Holds> Deref for Held<K> {
    type Target = Object<K>;

    fn deref(&self) -> &Object<K> {
        &self.0
    }
}

impl<K: Holds> Clone for Held<K> {
    fn clone(&self) -> Self {
        self.hold()
    }
}

impl<K: Holds> Drop for Held<K> {
    fn drop(&mut self) {
        if self.constant.is_none() {
            table::release(K::KIND, self.handle, Holder::Library);
        }
    }
}

//! Error handlers, for communicators, windows, files and sessions alike.

use std::sync::{Arc, Mutex};

use rankwire_engine::ContextId;

use super::{AnyObject, Handle, Held, Holds, Kind, Object, kind, table};
use crate::abi::constants::*;
use crate::abort::abort;
use crate::callback::ErrorFunction;
use crate::failure::fail;
use crate::{Abi, Result, codes, lock};

/// What an `MPI_Errhandler` stands for.
pub type ErrhandlerObject = Object<kind::Errhandler>;

/// What to do about an error.
#[derive(Clone, Copy)]
pub enum Errhandler {
    /// Print it and end the job.
    Abort,
    /// Only return its code.
    Return,
    /// Call the program, which made this handler for one kind of object.
    Call(Kind, ErrorFunction),
}

impl Holds for kind::Errhandler {
    type Value = Errhandler;

    fn predefine(abi: &'static Abi) {
        ErrhandlerObject::predefine(abi, MPI_ERRORS_ARE_FATAL, Errhandler::Abort);
        ErrhandlerObject::predefine(abi, MPI_ERRORS_ABORT, Errhandler::Abort);
        ErrhandlerObject::predefine(abi, MPI_ERRORS_RETURN, Errhandler::Return);
    }
}

impl ErrhandlerObject {
    /// Holds it for an object of `kind`, if it suits that.
    pub fn hold_for(&self, kind: Kind) -> Result<Held<kind::Errhandler>> {
        match **self {
            Errhandler::Call(own, _) if own != kind => {
                fail!(Arg, "the error handler was made for {}, not for {}", own.noun(), kind.noun())
            }
            _ => Ok(self.hold()),
        }
    }
}

/// The handler of `MPI_FILE_NULL`, which files start with. `None` is `MPI_ERRORS_RETURN`.
pub static FILE_DEFAULT: Mutex<Option<Held<kind::Errhandler>>> = Mutex::new(None);

impl<K: Holds> Object<K> {
    /// `MPI_Comm_set_errhandler` and its like.
    pub fn set_errhandler(&self, handler: &ErrhandlerObject) -> Result<()> {
        lock(&self.common).errhandler = Some(handler.hold_for(K::KIND)?);
        Ok(())
    }

    /// `MPI_Comm_get_errhandler` and its like.
    pub fn get_errhandler(&self) -> Handle<kind::Errhandler> {
        let default = if K::KIND == Kind::File { MPI_ERRORS_RETURN } else { MPI_ERRORS_ARE_FATAL };
        lock(&self.common).errhandler.as_ref().map_or(Handle::named(default), |handler| handler.another_handle())
    }

    /// Gives a new object the handler of the one that it was made from.
    pub fn inherit_errhandler(&self, parent: &Self) {
        let handler = lock(&parent.common).errhandler.clone();
        lock(&self.common).errhandler = handler;
    }

    /// `MPI_Comm_call_errhandler` and its like.
    pub fn call_errhandler(&self, abi: &Abi, code: i32) {
        Recipient::on(K::KIND, self).call(abi, code);
    }
}

/// Who hears of an error: a handler, and the handle to call it with.
pub struct Recipient {
    handler: Errhandler,
    handle: i64,
}

impl Recipient {
    fn on(kind: Kind, object: &dyn AnyObject) -> Self {
        let default = if kind == Kind::File { Errhandler::Return } else { Errhandler::Abort };
        Self { handler: object.errhandler().map_or(default, |handler| **handler), handle: object.word() }
    }

    /// That of the object `handle`, or `None` if the handle is a bad one.
    pub(crate) fn of(abi: &'static Abi, kind: Kind, handle: i64) -> Option<Self> {
        if kind == Kind::Errhandler {
            ErrhandlerObject::predefine_all(abi);
            let handler = **ErrhandlerObject::find(handle)?;
            let owner = if let Errhandler::Call(owner, _) = handler { owner } else { Kind::Comm };
            return Some(Self { handler, handle: abi.handle(owner.null()) });
        }
        let Some(object) = table::find_any(kind, handle) else {
            return (kind == Kind::File).then(|| Self::no_file(abi));
        };
        // In MPICH, a communicator or window that was never given a handler follows `MPI_COMM_WORLD`.
        let follows = matches!(kind, Kind::Comm | Kind::Win) && !abi.is_standard() && object.errhandler().is_none();
        if let Some(world) = follows.then(|| table::find_any(Kind::Comm, abi.handle(MPI_COMM_WORLD))).flatten() {
            let recipient = Self::on(Kind::Comm, &*world);
            return Some(if kind == Kind::Comm { Self { handle, ..recipient } } else { recipient });
        }
        Some(Self::on(kind, &*object))
    }

    /// That of the object whose requests have this context, unless it has been freed.
    pub(crate) fn owning(context: ContextId) -> Option<Self> {
        [Kind::Comm, Kind::Win, Kind::File].into_iter().find_map(|kind| {
            table::search(kind, |object| object.context() == Some(context)).map(|object| Self::on(kind, &*object))
        })
    }

    /// That of `MPI_FILE_NULL`.
    pub fn no_file(abi: &Abi) -> Self {
        let handler = lock(&FILE_DEFAULT).as_ref().map_or(Errhandler::Return, |handler| ***handler);
        Self { handler, handle: abi.handle(MPI_FILE_NULL) }
    }

    /// For errors that belong to no object. MPI 4.0 moved these from `MPI_COMM_WORLD` to `MPI_COMM_SELF`, so a program
    /// that has set a handler only on the former gets that one.
    pub(crate) fn process(abi: &Abi) -> Self {
        let comms = [MPI_COMM_SELF, MPI_COMM_WORLD].map(|comm| table::find_any(Kind::Comm, abi.handle(comm)));
        let chosen: Option<Arc<dyn AnyObject>> = comms.into_iter().flatten().find(|comm| comm.errhandler().is_some());
        chosen.map_or(Self { handler: Errhandler::Abort, handle: 0 }, |comm| Self::on(Kind::Comm, &*comm))
    }

    /// Raises an error on the program's behalf.
    pub fn call(self, abi: &Abi, code: i32) {
        let text = codes::describe(abi, code).unwrap_or_default();
        self.invoke(abi, code, &format!("the program raised error {code}: {}", String::from_utf8_lossy(&text)));
    }

    /// Gives the code for the call to return, which a handler of the program's may have changed.
    pub(crate) fn invoke(self, abi: &Abi, code: i32, message: &str) -> i32 {
        match self.handler {
            Errhandler::Abort => abort(codes::class_of(abi, code).unwrap_or(code), message),
            Errhandler::Return => code,
            Errhandler::Call(_, function) => function.call(self.handle, code),
        }
    }
}

//! Error handlers, classes and codes.

use super::prelude::*;
use crate::callback::ErrorFunction;
use crate::codes;
use crate::objects::errhandler::{Errhandler, ErrhandlerObject};

type NewHandler = Out<Handle<kind::Errhandler>>;

pub fn comm_create_errhandler(function: ErrorFunction, handler: NewHandler) -> Result<()> {
    handler.give(Handle::new(Errhandler::Call(Kind::Comm, function))?)
}

pub fn file_create_errhandler(function: ErrorFunction, handler: NewHandler) -> Result<()> {
    handler.give(Handle::new(Errhandler::Call(Kind::File, function))?)
}

pub fn session_create_errhandler(function: ErrorFunction, handler: NewHandler) -> Result<()> {
    handler.give(Handle::new(Errhandler::Call(Kind::Session, function))?)
}

pub fn win_create_errhandler(function: ErrorFunction, handler: NewHandler) -> Result<()> {
    handler.give(Handle::new(Errhandler::Call(Kind::Win, function))?)
}

pub fn errhandler_free(handler: InOut<&ErrhandlerObject>) -> Result<()> {
    handler.free()
}

pub fn comm_set_errhandler(comm: &CommObject, handler: &ErrhandlerObject) -> Result<()> {
    comm.set_errhandler(handler)
}

pub fn comm_get_errhandler(comm: &CommObject, handler: NewHandler) -> Result<()> {
    handler.give(comm.get_errhandler())
}

pub fn comm_call_errhandler(caller: Caller, comm: &CommObject, code: i32) -> Result<()> {
    comm.call_errhandler(caller.abi, code);
    Ok(())
}

pub use comm_create_errhandler as errhandler_create;
pub use comm_get_errhandler as errhandler_get;
pub use comm_set_errhandler as errhandler_set;

pub fn error_class(caller: Caller, code: i32, class: Out<i32>) -> Result<()> {
    class.give(codes::class_of(caller.abi, code).ok_or_else(|| unknown(code))?)
}

pub fn error_string(caller: Caller, code: i32, string: TextOut, length: Out<usize>) -> Result<()> {
    let text = codes::describe(caller.abi, code).ok_or_else(|| unknown(code))?;
    length.give(string.set_within(text, MPI_MAX_ERROR_STRING)?)
}

fn unknown(code: i32) -> Failure {
    Failure::new(ErrorClass::Arg, format_args!("errorcode is {code}, but it must be a code that MPI returned or added"))
}

pub fn add_error_class(caller: Caller, class: Out<i32>) -> Result<()> {
    class.give(codes::add(caller.abi, None)?)
}

pub fn add_error_code(caller: Caller, class: i32, code: Out<i32>) -> Result<()> {
    code.give(codes::add(caller.abi, Some(class))?)
}

pub fn add_error_string(code: i32, Caption(text): Caption) -> Result<()> {
    codes::set_text(code, Some(text))
}

pub fn remove_error_class(caller: Caller, class: i32) -> Result<()> {
    codes::remove(caller.abi, class, true)
}

pub fn remove_error_code(caller: Caller, code: i32) -> Result<()> {
    codes::remove(caller.abi, code, false)
}

pub fn remove_error_string(code: i32) -> Result<()> {
    codes::set_text(code, None)
}

// MPICH had these before the standard named them.
pub use remove_error_class as mpix_delete_error_class;
pub use remove_error_code as mpix_delete_error_code;
pub use remove_error_string as mpix_delete_error_string;

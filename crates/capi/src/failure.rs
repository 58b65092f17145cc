//! Why a call failed, on its way to the boundary.

use std::any::Any;
use std::fmt;

use rankwire_datatype::TypeError;
use rankwire_engine::{ContextId, Error, ErrorClass};

/// The result of a call.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Returns early with a [`Failure`] of the named class and a formatted message.
macro_rules! fail {
    ($class:ident, $($message:tt)+) => {
        return Err($crate::Failure::new(rankwire_engine::ErrorClass::$class, format_args!($($message)+)))
    };
}
pub(crate) use fail;

/// An error, with what its handler's call needs. One pointer wide.
#[derive(Debug)]
pub struct Failure(Box<Details>);

#[derive(Debug)]
struct Details {
    error: Error,
    /// Whose handler must hear of it, if the call's arguments do not tell.
    context: Option<ContextId>,
    kept: Option<Box<dyn Any + Send>>,
}

impl Failure {
    /// The message gives the bad value and what would be right. The boundary adds the rank and the call.
    #[cold]
    #[inline(never)]
    pub fn new(class: ErrorClass, message: fmt::Arguments<'_>) -> Self {
        Error::new(class, fmt::format(message)).into()
    }

    /// Sends the error to the handler of the object that owns `context`, as a failed request's must go.
    #[cold]
    pub fn within(mut self, context: ContextId) -> Self {
        self.0.context = Some(context);
        self
    }

    /// Keeps `value` until the handler has returned.
    pub fn keeping(mut self, value: impl Any + Send) -> Self {
        self.0.kept = Some(Box::new(value));
        self
    }

    /// The error itself.
    pub fn error(&self) -> &Error {
        &self.0.error
    }

    pub(crate) fn context(&self) -> Option<ContextId> {
        self.0.context
    }
}

impl From<Error> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: Error) -> Self {
        Self(Box::new(Details { error, context: None, kept: None }))
    }
}

impl From<TypeError> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: TypeError) -> Self {
        Error::from(error).into()
    }
}

impl From<rankwire_device::Error> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: rankwire_device::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.0.error
    }
}

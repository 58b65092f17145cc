//! Errors as values: a class from the standard, and a sentence that names the cause.

use rankwire_datatype::{TypeError, TypeErrorKind};

/// The result of an engine call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns early with an [`Error`] of the named class and a formatted message.
#[macro_export]
macro_rules! fail {
    ($class:ident, $($message:tt)+) => {
        return Err($crate::Error::formatted($crate::ErrorClass::$class, format_args!($($message)+)))
    };
}

/// Why a call failed. One pointer wide, so that a `Result` travels in registers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    class: ErrorClass,
    message: String,
}

impl Error {
    /// The message gives the bad value and what would be right. The caller's rank and call are added when it is shown.
    #[cold]
    pub fn new(class: ErrorClass, message: impl Into<String>) -> Self {
        Self(Box::new(Details { class, message: message.into() }))
    }

    #[doc(hidden)]
    #[cold]
    #[inline(never)]
    pub fn formatted(class: ErrorClass, message: std::fmt::Arguments<'_>) -> Self {
        Self::new(class, std::fmt::format(message))
    }

    /// The standard's class for this error.
    pub fn class(&self) -> ErrorClass {
        self.0.class
    }
}

impl From<TypeError> for Error {
    #[cold]
    fn from(error: TypeError) -> Self {
        let class = match error.kind() {
            TypeErrorKind::Type => ErrorClass::Type,
            TypeErrorKind::Count => ErrorClass::Count,
            TypeErrorKind::Arg => ErrorClass::Arg,
            TypeErrorKind::Op => ErrorClass::Op,
            TypeErrorKind::Truncate => ErrorClass::Truncate,
        };
        Self::new(class, error.to_string())
    }
}

impl From<rankwire_device::Error> for Error {
    #[cold]
    fn from(error: rankwire_device::Error) -> Self {
        Self::new(ErrorClass::Other, error.to_string())
    }
}

macro_rules! error_classes {
    ($($class:ident)+) => {
        /// The error classes of the standard: `MPI_ERR_NO_MEM` is `NoMem`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[expect(missing_docs, reason = "the standard defines each class")]
        pub enum ErrorClass {
            $($class,)+
            /// A code that one of the program's callbacks returned, to be handed back as it is.
            User(i32),
        }

        const STANDARD_CLASSES: &[ErrorClass] = &[$(ErrorClass::$class),+];
    };
}

error_classes! {
    Abi Access Amode Arg Assert BadFile Base Buffer Comm Conversion Count Dims Disp DupDatarep Errhandler File
    FileExists FileInUse Group InStatus Info InfoKey InfoNokey InfoValue Intern Io Keyval Locktype Name NoMem NoSpace
    NoSuchFile NotSame Op Other Pending Port ProcAborted Quota Rank ReadOnly Request RmaAttach RmaConflict RmaFlavor
    RmaRange RmaShared RmaSync Root Service Session Size Spawn Tag Topology Truncate Type Unknown UnsupportedDatarep
    UnsupportedOperation ValueTooLarge Win
}

impl ErrorClass {
    /// The class as it travels to another rank. A code of the program's means nothing there, so `stand_in` goes instead.
    pub(crate) fn to_byte(self, stand_in: Self) -> u8 {
        let sent = if matches!(self, Self::User(_)) { stand_in } else { self };
        STANDARD_CLASSES.iter().position(|&class| class == sent).expect("the stand-in is the standard's") as u8
    }

    /// The reverse of [`to_byte`](Self::to_byte).
    pub(crate) fn from_byte(byte: u8) -> Self {
        STANDARD_CLASSES.get(usize::from(byte)).copied().unwrap_or(Self::Unknown)
    }
}

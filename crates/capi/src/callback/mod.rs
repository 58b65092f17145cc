//! Calls into the program.
//!
//! A [`Function`] comes from an argument that the standard types, and each file here is used only by the calls that
//! take its type. Handles travel as 64-bit words, by value or by address: on a little-endian machine, a callee that
//! expects 32 bits finds them in the same register or at the same address. Fortran takes everything by address.
//! No lock may be held across any of these calls.
#![expect(unsafe_code)]

mod attribute;
mod datarep;
mod errhandler;
mod reduction;
mod request;

use rankwire_engine::ErrorClass;

pub use self::attribute::AttributeFunctions;
pub use self::datarep::DatarepFunctions;
pub use self::errhandler::ErrorFunction;
pub use self::reduction::ReduceFunction;
pub use self::request::RequestFunctions;
use crate::arguments::{Decode, raw};
use crate::{Caller, Failure, Parameter, Result};

/// The address of one of the program's functions, which may be null.
#[derive(Clone, Copy)]
pub struct Function {
    address: usize,
    parameter: Parameter,
}

impl Decode for Function {
    type Raw = raw::Function;

    fn decode(word: i64, parameter: Parameter) -> Result<Self> {
        Ok(Self { address: word as usize, parameter })
    }
}

impl Function {
    fn required(self) -> Result<Self> {
        if self.address == 0 { Err(self.parameter.null()) } else { Ok(self) }
    }

    /// Who passed it, and so how it expects to be called.
    pub fn caller(self) -> Caller {
        self.parameter.caller()
    }

    fn check(self, code: i32) -> Result<()> {
        match code {
            0 => Ok(()),
            _ => Err(Failure::new(ErrorClass::User(code), format_args!("{} returned {code}", self.parameter))),
        }
    }
}

/// Declares a callback type, which decodes from an argument that must not be null.
macro_rules! required_callback {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name(Function);

        impl Decode for $name {
            type Raw = raw::Function;

            fn decode(word: i64, parameter: Parameter) -> Result<Self> {
                Function::decode(word, parameter)?.required().map(Self)
            }
        }
    };
}
use required_callback;

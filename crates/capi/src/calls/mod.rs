//! The meaning of each call. The generator takes every `pub fn` below this module for the call of that name, and
//! decodes the C parameters, in order, into the types that it asks for.
#![expect(clippy::too_many_arguments, reason = "the standard fixes the signatures")]

mod abi;
mod attributes;
mod collective;
mod communicator;
mod datatype;
mod environment;
mod errors;
mod extensions;
mod file;
mod group;
mod info;
mod one_sided;
mod point_to_point;
mod processes;
mod session;
mod tools;
mod topology;

/// A function for each call of the table, which the entry points hand to the boundary.
pub mod frames {
    use crate::arguments::raw;
    use crate::objects::kind;
    use crate::{Frame, Result};

    include!(concat!(env!("OUT_DIR"), "/frames.rs"));
}

/// What every file of calls needs.
mod prelude {
    pub use std::sync::Arc;

    pub use rankwire_engine::{Comm, ErrorClass, Request};

    pub use crate::abi::Constant;
    pub use crate::abi::constants::*;
    pub use crate::arguments::*;
    pub(crate) use crate::failure::fail;
    pub use crate::objects::communicator::CommObject;
    pub use crate::objects::datatype::TypeObject;
    pub use crate::objects::info::Info;
    pub use crate::objects::{Handle, Kind, kind};
    pub(crate) use crate::{Caller, Failure, Result, lock, process};

    /// Where a constructor's communicator goes.
    pub type NewComm = Out<Handle<kind::Comm>>;
}

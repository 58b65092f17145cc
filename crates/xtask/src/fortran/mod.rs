//! The Fortran bindings: which procedures each ABI has, and what is generated from them.

pub mod entries;
mod interfaces;
pub mod module_data;
pub(crate) mod names;
pub mod sources;

use crate::Abi;
use crate::api::{Call, Parameter};

/// One specific procedure of a call.
#[derive(Clone, Copy)]
struct Procedure<'a> {
    call: &'a Call,
    /// Whether it belongs to `mpi_f08`, and not to `mpif.h` and `use mpi`.
    f08: bool,
    /// Whether it takes the large-count types.
    large: bool,
    /// Whether its name has a `_c`.
    suffixed: bool,
}

/// The procedures that `abi` has for `call`.
fn procedures(call: &Call, abi: Abi) -> Vec<Procedure<'_>> {
    if call.is("c-only") || (abi == Abi::Standard && call.is_extension()) {
        return Vec::new();
    }
    let always_large = abi == Abi::Mpich && call.is("large-in-mpich");
    let classic = Procedure { call, f08: false, large: always_large, suffixed: false };
    // `MPI_ADDRESS_KIND` and `MPI_COUNT_KIND` are one kind, so a form that differs only in those cannot be told apart.
    let differs = |each: &Parameter| each.type_in(false) != each.type_in(true) && each.type_in(false) != Some("Aint");
    let mut procedures = vec![classic];
    if !call.is("no-f08") {
        procedures.push(Procedure { f08: true, ..classic });
        if !always_large && call.parameters.iter().any(differs) {
            procedures.push(Procedure { call, f08: true, large: true, suffixed: true });
        }
    }
    procedures
}

impl<'a> Procedure<'a> {
    /// The type of one of the call's parameters, or `None` if this procedure lacks it.
    fn type_of(&self, parameter: &Parameter) -> Option<&'static str> {
        let from_main = self.call.parameters.iter().any(|each| each.name == "argc");
        parameter.type_in(self.large).filter(|_| !(from_main && matches!(parameter.name, "argc" | "argv")))
    }

    /// Its parameters with their types, less `ierror`.
    fn parameters(self) -> impl Iterator<Item = (&'a Parameter, &'static str)> {
        self.call.parameters.iter().filter_map(move |parameter| Some((parameter, self.type_of(parameter)?)))
    }

    /// Whether it takes buffers as descriptors.
    fn takes_descriptors(self) -> bool {
        self.f08 && self.parameters().any(|(_, type_name)| type_name == "buffer")
    }

    /// Whether it ends in `ierror`. `MPI_Pcontrol` has one only in `mpi_f08`, where it is optional.
    fn has_code(self) -> bool {
        self.call.returns().is_none() && (self.f08 || !self.call.variadic)
    }

    /// What the standard appends to the call's name for the specific procedure.
    fn suffix(self) -> String {
        let method = if self.takes_descriptors() {
            "_f08ts"
        } else if self.f08 {
            "_f08"
        } else {
            ""
        };
        format!("{}{method}", if self.suffixed { "_c" } else { "" })
    }

    /// The entry point that serves it. Most of `mpi_f08` passes the same bytes as classic Fortran, and shares those.
    fn definition(self) -> String {
        let detaches = self.parameters().any(|(parameter, _)| parameter.name == "buffer_addr");
        let own = self.takes_descriptors() || (self.f08 && (detaches || self.call.variadic));
        let (large, f08) = (if self.large { "_c" } else { "" }, if own { "_f08" } else { "" });
        format!("fortran_{}{large}{f08}", self.call.rust_name())
    }
}

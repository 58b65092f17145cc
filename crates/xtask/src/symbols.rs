//! What each library exports, as inputs for the linker.

use crate::{Abi, api, entries};

/// What `crates/abi-mpich` defines by hand, other than Fortran procedures.
const MPICH_EXTRAS: [&str; 14] = [
    "MPIR_Dup_fn",
    "MPI_F08_STATUSES_IGNORE",
    "MPI_F08_STATUS_IGNORE",
    "MPI_F_STATUSES_IGNORE",
    "MPI_F_STATUS_IGNORE",
    "MPI_T_PVAR_ALL_HANDLES",
    "MPI_UNWEIGHTED",
    "MPI_WEIGHTS_EMPTY",
    "mpifcmb5_",
    "mpifcmb9_",
    "mpifcmba_",
    "mpipriv1_",
    "mpipriv2_",
    "mpiprivc_",
];

/// Fortran procedures that are another one under a second name, all without `mpi_`.
const FORTRAN_SYNONYMS: [(&str, &[&str]); 9] = [
    ("alloc_mem", &["alloc_mem_cptr"]),
    ("win_allocate", &["win_allocate_cptr"]),
    ("win_allocate_shared", &["win_allocate_shared_cptr"]),
    ("win_shared_query", &["win_shared_query_cptr"]),
    ("comm_dup_fn", &["comm_dup_fn", "type_dup_fn", "win_dup_fn"]),
    ("dup_fn", &["dup_fn"]),
    ("null_copy_fn", &["null_copy_fn", "comm_null_copy_fn", "type_null_copy_fn", "win_null_copy_fn"]),
    ("null_delete_fn", &["null_delete_fn", "comm_null_delete_fn", "type_null_delete_fn", "win_null_delete_fn"]),
    ("conversion_fn_null", &["conversion_fn_null"]),
];

/// Every exported name, with the name of its definition.
pub fn exports(abi: Abi) -> Vec<(String, String)> {
    let calls = api::calls();
    let forms = calls.iter().flat_map(|call| call.forms(abi)).map(|form| form.symbol);
    let mut exports = Vec::new();
    for name in forms.chain(api::conversions().map(|conversion| conversion.symbol)) {
        let definition = format!("P{name}");
        exports.extend([(name, definition.clone()), (definition.clone(), definition)]);
    }
    if abi == Abi::Mpich {
        exports.extend(MPICH_EXTRAS.map(|name| (name.to_owned(), name.to_owned())));
        for name in entries::fortran_calls(&calls).map(api::Call::rust_name) {
            exports.extend(fortran_spellings(&name, &name));
        }
        for (definition, names) in FORTRAN_SYNONYMS {
            exports.extend(names.iter().flat_map(|name| fortran_spellings(name, definition)));
        }
    }
    exports
}

/// The ways in which Fortran compilers spell a procedure and its profiling twin.
fn fortran_spellings(name: &str, definition: &str) -> impl Iterator<Item = (String, String)> + use<> {
    let definition = format!("pmpi_{definition}_");
    let spellings = [format!("mpi_{name}"), format!("pmpi_{name}")]
        .map(|plain| [format!("{plain}_"), format!("{plain}__"), plain.to_uppercase(), plain]);
    spellings.into_iter().flatten().map(move |spelling| (spelling, definition.clone()))
}

/// A linker script that pulls the definitions out of the static library, and gives them their other names.
pub fn linker_script(abi: Abi) -> String {
    let line = |(name, definition): (String, String)| match name == definition {
        true => format!("EXTERN({name})\n"),
        false => format!("{name} = {definition};\n"),
    };
    exports(abi).into_iter().map(line).collect()
}

/// A version script that hides everything else. It names no version, since neither ABI has any.
pub fn version_script(abi: Abi) -> String {
    let names: String = exports(abi).into_iter().map(|(name, _)| format!("    {name};\n")).collect();
    format!("{{\n  global:\n{names}  local: *;\n}};\n")
}

//! The data that gfortran expects in a module's object file, written in C, so that the libraries are whole even where
//! they are built with no Fortran compiler.

use crate::Abi;
use crate::api::HANDLES;
use crate::constants::constants;

const PREAMBLE: &str = "\
#include <string.h>

/* What gfortran knows of a type at run time, for CLASS(*) and SELECT TYPE. */
struct table {
    int hash;
    size_t size;
    const struct table *parent;
    const int *initial;
    void (*copy)(const int *from, int *to);
    void (*finalize)(void), (*deallocate)(void);
};
";

/// A symbol, and its definition in C.
type Definition = (String, String);

/// The C file for `abi`'s library.
pub fn source(abi: Abi) -> String {
    definitions(abi).into_iter().fold(PREAMBLE.to_owned(), |text, (_, definition)| text + &definition + "\n")
}

/// The symbols that it defines.
pub(crate) fn names(abi: Abi) -> impl Iterator<Item = String> {
    definitions(abi).into_iter().map(|(name, _)| name)
}

fn definitions(abi: Abi) -> Vec<Definition> {
    let constants = constants();
    let status_size = constants.iter().find(|each| each.name == "MPI_F_STATUS_SIZE").and_then(|each| each.bits(abi));
    let mut types: Vec<_> = HANDLES.iter().map(|(handle, _)| (format!("Mpi_{}", handle.to_lowercase()), 1)).collect();
    types.extend(status_size.map(|integers| ("Mpi_status".to_owned(), integers)));
    let mut modules = vec!["mpi_f08_types"];
    let mut definitions = Vec::new();
    if abi == Abi::Mpich {
        types.push(("Mpix_stream".to_owned(), 1));
        modules.push("mpi_constants");
        for constant in constants.iter().filter(|constant| super::sources::handle_type(constant).is_some()) {
            let name = format!("__mpi_f08_compile_constants_MOD_{}", constant.name.to_lowercase());
            definitions.extend(constant.bits(abi).map(|bits| (name.clone(), format!("const int {name} = {bits};"))));
        }
    }
    for module in modules {
        definitions.extend(types.iter().flat_map(|(name, integers)| derived_type(module, name, *integers)));
    }
    definitions
}

/// What stands for a type that holds so many `INTEGER`s.
fn derived_type(module: &str, name: &str, integers: i32) -> [Definition; 3] {
    let unique = format!("{module}_{name}");
    let [initial, copy, table] = ["def_init", "copy", "vtab"].map(|part| format!("__{module}_MOD___{part}_{unique}"));
    let hash =
        unique.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(65599).wrapping_add(byte.into())) % 100_000_000;
    let members = format!("{hash}, sizeof {initial}, .initial = {initial}, .copy = {copy}");
    [
        (initial.clone(), format!("int {initial}[{integers}];")),
        (copy.clone(), format!("void {copy}(const int *from, int *to) {{ memcpy(to, from, sizeof {initial}); }}")),
        (table.clone(), format!("struct table {table} = {{{members}}};")),
    ]
}

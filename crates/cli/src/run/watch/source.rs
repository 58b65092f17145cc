//! From a thread's stack to the MPI call that it is in, and the place in the program that made it.
//!
//! The call is named by the library's own symbols, and the place by [`addr2line`].

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use super::addr2line;
use crate::run::elf::Functions;

/// For all files together. A report without lines is better than a late one.
const TIME_LIMIT: Duration = Duration::from_secs(2);
/// Whose frames, in a Rust program that has the library linked in, are not the program's own.
const LIBRARY_PREFIXES: [&str; 5] = ["rankwire", "core::", "std::", "alloc::", "_Unwind"];

/// A file, and an offset in it.
type Call = (String, u64);

#[derive(Default)]
pub struct Origin {
    /// Such as `MPI_Recv`.
    pub call: Option<String>,
    /// Such as `at halo.c:41` or `in main`; or nothing.
    pub site: String,
}

/// The origin of each stack.
pub fn trace(stacks: &[&[Call]]) -> Vec<Origin> {
    let mut libraries = HashMap::new();
    // Most ranks of a large job have the same few stacks.
    let distinct: BTreeSet<_> = stacks.iter().copied().collect();
    let parted: HashMap<_, _> = distinct.into_iter().map(|stack| (stack, part(stack, &mut libraries))).collect();
    let mut wanted = BTreeMap::<&str, BTreeSet<u64>>::new();
    for (file, offset) in parted.values().flat_map(|(_, callers)| *callers) {
        wanted.entry(file).or_default().insert(*offset);
    }
    let deadline = Instant::now() + TIME_LIMIT;
    let found: HashMap<_, _> =
        wanted.iter().map(|(&file, offsets)| (file, addr2line::look_up(file, offsets, deadline))).collect();
    let site = |callers: &[Call]| {
        let places = callers.iter().filter_map(|(file, offset)| found[file.as_str()].get(offset)).flatten();
        choose_site(places.collect())
    };
    stacks
        .iter()
        .map(|stack| &parted[stack])
        .map(|(call, callers)| Origin { call: call.clone(), site: site(callers) })
        .collect()
}

/// The MPI call, and the program's frames that led to it.
fn part<'a>(stack: &'a [Call], libraries: &mut HashMap<&'a str, Option<Functions>>) -> (Option<String>, &'a [Call]) {
    let Some((library, _)) = stack.first() else { return (None, stack) };
    let file_name = |file: &'a str| file.rsplit('/').next().unwrap_or(file);
    let depth = stack.iter().take_while(|(file, _)| file == library && file_name(file).contains(".so")).count();
    let (inside, callers) = stack.split_at(depth);
    let call = inside.iter().find_map(|(_, offset)| {
        let functions = libraries.entry(library).or_insert_with(|| Functions::of(Path::new(library)));
        functions.as_ref()?.at(*offset).find_map(call_name)
    });
    (call, &callers[..callers.iter().take_while(|(file, _)| !file_name(file).starts_with("libc.so")).count()])
}

/// The call of which a symbol is the C or Fortran entry point, or a function nested in that.
fn call_name(symbol: &str) -> Option<String> {
    if let Some(name) = symbol.strip_prefix("fortran_") {
        let (prefix, name) = name.strip_prefix("mpix_").map_or(("MPI", name), |name| ("MPIX", name));
        let (initial, rest) = name.trim_end_matches("_f08").split_at_checked(1)?;
        return Some(format!("{prefix}_{}{rest}", initial.to_ascii_uppercase()));
    }
    let (before, name) = symbol.split_at(symbol.find("PMPI")?);
    // In a mangled name, each part follows its length.
    let digits = &before[before.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    let len = if before.is_empty() { name.len() } else { digits.parse().ok()? };
    name.get(1..len).map(str::to_owned)
}

/// The innermost place with a line, since libraries between the program and MPI seldom have any.
fn choose_site(mut places: Vec<&(String, Option<String>)>) -> String {
    let is_ours = |function: &str| LIBRARY_PREFIXES.iter().any(|it| function.trim_start_matches('<').starts_with(it));
    if let Some(outermost) =
        places.iter().rposition(|(function, _)| function.trim_start_matches('<').starts_with("rankwire"))
    {
        places.drain(..=outermost);
    }
    places.retain(|(function, _)| !is_ours(function));
    match (places.iter().find_map(|(_, line)| line.as_ref()), places.first()) {
        (Some(line), _) => format!("at {line}"),
        (None, Some((function, _))) if function != "??" => format!("in {function}"),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_entry_point_gives_its_call() {
        for symbol in ["PMPI_Recv", "fortran_recv", "fortran_recv_f08", "_ZN3abi9PMPI_Recv4next17h0123456789abcdefE"] {
            assert_eq!(call_name(symbol).as_deref(), Some("MPI_Recv"));
        }
        assert_eq!(call_name("_ZN15rankwire_engine4comm4recv17h0123456789abcdefE"), None);
    }

    #[test]
    fn the_site_is_the_innermost_of_the_programs_that_has_a_line() {
        let site = |output: &str| choose_site(addr2line::parse(output).iter().flatten().collect());
        let (bare, ours) = ("0x01\nexchange\n??:?\n", "0x02\npoll\n/r/a.rs:3\nrankwire::Comm::recv\n/r/comm.rs:9\n");
        assert_eq!(site(&format!("{ours}{bare}0x03\nmain\n/a/halo.c:41 (discriminator 2)\n")), "at halo.c:41");
        assert_eq!(site(bare), "in exchange");
        assert_eq!(site("0x01\n??\n??:0\n"), "");
    }
}

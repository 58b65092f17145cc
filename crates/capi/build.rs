//! Generates the constants' names, and a frame for each call that `src/calls` has.

use std::path::Path;

use xtask::written::Written;
use xtask::{api, constants, frames, write_for_include};

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src/calls");
    let calls = api::calls();
    let written = Written::find(Path::new("src/calls"), &calls)?;
    write_for_include("frames.rs", &frames::frames(&calls, &written)?)?;
    write_for_include("names.txt", &frames::names(&calls))?;
    write_for_include("constants.rs", &constants::rust_names())
}

//! `rankwire info`, and the manual's page that comes from the same table.

use std::{env, fs};

use rankwire_bootstrap::settings::TABLE;

use crate::sandbox::sh;

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");

const INTRODUCTION: &str = "\
# Settings

Settings are environment variables. An empty one has its default, and a value that makes no sense stops the job with a
message. `rankwire info` shows the values in force.

A switch is `on` or `off` (also `1`, `yes`, `true` and their opposites). A size is a number of bytes, or has a unit as
in `64KiB` or `2M`; units are powers of 1024. Lists have commas between their items.

<!-- Generated from crates/bootstrap/src/settings/mod.rs by `UPDATE_DOCS=1 cargo test -p rankwire-cli manual`. -->

| Variable | Kind | Default | Meaning |
|---|---|---|---|
";

#[test]
fn the_manual_is_current() {
    let rows = TABLE.iter().map(|setting| {
        let default = if setting.default.is_empty() { "empty".into() } else { format!("`{}`", setting.default) };
        format!("| `{}` | {} | {default} | {} |\n", setting.variable, setting.kind, setting.help())
    });
    let page = INTRODUCTION.to_owned() + &rows.collect::<String>();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(MANUAL, &page).unwrap();
    }
    let advice = "run `UPDATE_DOCS=1 cargo test -p rankwire-cli manual`";
    assert!(fs::read_to_string(MANUAL).unwrap() == page, "docs/settings.md is stale; {advice}");
}

#[test]
fn info_shows_every_setting_with_its_value() {
    let outcome = sh("RANKWIRE_EAGER_LIMIT=8192 rankwire info");
    assert!(TABLE.iter().all(|setting| outcome.output().contains(setting.variable)));
    assert!(outcome.output().contains("RANKWIRE_EAGER_LIMIT=8KiB  (default: 64KiB)"), "{outcome:?}");
}

#[test]
fn info_shows_the_transports_and_which_are_allowed() {
    let outcome = sh("RANKWIRE_TRANSPORTS=self rankwire info");
    assert!(outcome.output().contains("\n  self\n      device "), "{outcome:?}");
    assert!(outcome.output().contains("\n  shm  (left out by RANKWIRE_TRANSPORTS)\n"), "{outcome:?}");
}

#[test]
fn info_lists_the_calls_that_the_installed_library_lacks() {
    let install = "mkdir -p ours/lib/rankwire; echo MPI_Example > ours/lib/rankwire/unsupported.txt";
    assert_eq!(sh(&format!("{install}; rankwire info --unsupported")).output(), "MPI_Example\n");
    sh("rankwire info --unsupported").fails(1, &["ROOT/ours/lib/rankwire/unsupported.txt"]);
}

#[test]
fn unknown_words_are_named() {
    sh("rankwire walk").fails(2, &["walk", "run, cc"]);
    sh("rankwire info --all").fails(2, &["--all"]);
}

//! MPI-IO from C, each program in an empty folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{builds, link, mpiexec, source};
use crate::installation::{must, prefix, reference_headers, scratch};

fn empty_folder(name: &str) -> PathBuf {
    let folder = scratch(name);
    if folder.exists() {
        fs::remove_dir_all(&folder).unwrap();
    }
    fs::create_dir(&folder).unwrap();
    folder
}

/// MPICH's launcher may mix the ranks' lines.
fn all_pass(command: &mut Command, ranks: u32) {
    assert_eq!(must(command).replace('\n', ""), "passed".repeat(ranks as usize));
}

/// Runs a program that checks itself, on one host and on two, and that must leave no file behind.
fn passes(name: &str, ranks: u32) {
    let Some(prefix) = prefix() else { return };
    let folder = empty_folder(name);
    for program in builds(&prefix, name) {
        all_pass(mpiexec(&prefix, ranks, &program).current_dir(&folder), ranks);
        all_pass(mpiexec(&prefix, ranks, &program).current_dir(&folder).env("RANKWIRE_POSE_AS_HOSTS", "1,2"), ranks);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}

#[test]
fn every_form_counts_right_at_the_end_of_the_file() {
    passes("file_counts", 3);
}

#[test]
fn failures_have_their_class_and_the_files_name() {
    passes("file_errors", 3);
}

#[test]
fn an_exit_handler_can_close_a_file() {
    passes("file_at_exit", 2);
}

#[test]
fn an_aggregator_without_memory_fails_all_ranks() {
    passes("file_memory", 3);
}

#[test]
fn ranks_and_threads_share_a_file() {
    passes("file_sharing", 3);
}

#[test]
fn the_programs_own_representation_converts_and_scales() {
    passes("file_datarep", 2);
}

#[test]
fn mpich_writes_the_same_bytes_and_each_reads_the_others() {
    const RANKS: u32 = 2;
    let (Some(ours), Some(headers)) = (prefix(), reference_headers()) else { return };
    let theirs = headers.parent().unwrap();
    let folder = empty_folder("file_portable");
    let (our_program, their_program) = (builds(&ours, "file_portable").remove(0), folder.join("with-mpich"));
    let mut compile = Command::new("cc");
    compile.arg("-I").arg(&headers).arg(source("file_portable.c")).arg("-o").arg(&their_program);
    must(link(&mut compile, theirs).arg("-lmpi"));

    let run = |prefix: &Path, program: &Path, arguments: [&str; 3]| {
        let loopback =
            [("HYDRA_IFACE", "lo"), ("UCX_NET_DEVICES", "lo"), ("UCX_TLS", "self,sm"), ("FI_TCP_IFACE", "lo")];
        all_pass(mpiexec(prefix, RANKS, program).args(arguments).envs(loopback).current_dir(&folder), RANKS);
    };
    for datarep in ["native", "external32"] {
        let [our_file, their_file] = ["ours", "theirs"].map(|owner| format!("{owner}.{datarep}"));
        run(&ours, &our_program, ["write", datarep, &our_file]);
        run(theirs, &their_program, ["write", datarep, &their_file]);
        run(&ours, &our_program, ["read", datarep, &their_file]);
        run(theirs, &their_program, ["read", datarep, &our_file]);
        assert!(fs::read(folder.join(our_file)).unwrap() == fs::read(folder.join(their_file)).unwrap());
    }
}

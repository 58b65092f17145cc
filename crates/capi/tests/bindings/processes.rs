//! Jobs that spawn, connect and part, and what becomes of one when the other fails.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use crate::installation::{must, prefix};
use crate::programs::{builds, mpiexec, passes};

/// Runs `two_jobs.c`.
struct Stage {
    prefix: PathBuf,
    program: PathBuf,
}

#[derive(Debug)]
struct Ending {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Stage {
    fn new() -> Option<&'static Self> {
        static STAGE: OnceLock<Option<Stage>> = OnceLock::new();
        STAGE
            .get_or_init(|| prefix().map(|prefix| Self { program: builds(&prefix, "two_jobs").remove(0), prefix }))
            .as_ref()
    }

    fn launched(&self, story: &str) -> Ending {
        end(mpiexec(&self.prefix, 2, &self.program), story)
    }

    fn alone(&self, story: &str) -> Ending {
        end(Command::new(&self.program), story)
    }

    /// Two runs of `mpiexec`, which find each other by a name that no other test uses.
    fn separately(&self, test: &str, server: &str, client: &str) -> (Ending, Ending) {
        let name = format!("{test}-{}", std::process::id());
        std::thread::scope(|scope| {
            let server = scope.spawn(|| self.launched(&format!("serve {name} {server}")));
            let client = self.launched(&format!("call {name} {client}"));
            (server.join().unwrap(), client)
        })
    }
}

/// This returns only once every process that holds the output has gone.
fn end(mut command: Command, story: &str) -> Ending {
    let output = command.args(story.split(' ')).stdin(Stdio::null()).output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ending { status: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
}

impl Ending {
    /// Each complaint is part of one line of standard error, and there are no other lines.
    #[track_caller]
    fn is(&self, status: i32, out: &str, complaints: &[&str]) {
        let says_why =
            self.err.lines().count() == complaints.len() && complaints.iter().all(|it| self.err.contains(it));
        assert!(self.status == Some(status) && self.out == out && says_why, "{self:#?}");
    }
}

#[test]
fn jobs_are_spawned_with_or_without_a_launcher() {
    let Some(prefix) = prefix() else { return };
    for program in builds(&prefix, "spawning") {
        assert_eq!(must(&mut mpiexec(&prefix, 2, &program)), "passed\npassed\n");
        assert_eq!(must(&mut Command::new(program)), "passed\n");
    }
}

#[test]
fn ranks_meet_by_port_name_and_socket() {
    passes("ports", 3);
}

#[test]
fn the_launcher_waits_for_spawned_jobs() {
    let Some(stage) = Stage::new() else { return };
    let story = "spawn disconnect sleep finalize late@0 -- disconnect finalize";
    stage.launched(story).is(0, "late\n", &[]);
    stage.alone(story).is(0, "late\n", &[]);
}

#[test]
fn a_failure_in_a_spawned_job_ends_its_parents_and_is_the_one_reported() {
    let Some(stage) = Stage::new() else { return };
    for rank in 0..2 {
        let ending = stage.launched(&format!("spawn meet die@{rank} listen -- meet listen"));
        ending.is(137, "", &[&format!("rank {rank} of spawned job 2 (")]);
    }
    stage.launched("spawn meet abort@1 listen -- meet listen").is(7, "", &["MPI_Abort", "aborted the job with code 7"]);
    stage.alone("spawn meet die@1 listen -- meet listen").is(1, "", &["was still connected", "killed by SIGKILL"]);
}

#[test]
fn a_failure_in_the_first_job_ends_all_others() {
    let Some(stage) = Stage::new() else { return };
    stage.launched("spawn listen -- die@1 listen").is(137, "", &["rankwire: rank 1 on"]);
    let story = "spawn disconnect sleep sleep sleep survived -- disconnect die@0";
    stage.launched(&format!("{story} finalize")).is(137, "", &["rankwire: rank 0 on"]);
    let ending = stage.alone(story);
    assert!(ending.status.is_none() && ending.out.is_empty(), "{ending:#?}");
}

#[test]
fn a_job_that_has_disconnected_fails_alone() {
    let Some(stage) = Stage::new() else { return };
    let ending = stage.launched("spawn disconnect die@1 finalize -- disconnect sleep survived@0 finalize");
    ending.is(137, "survived\n", &["rank 1 of spawned job 2 ("]);
    let (server, client) =
        stage.separately("apart", "disconnect sleep survived@0 finalize", "disconnect die@1 finalize");
    server.is(0, "survived\n", &[]);
    client.is(137, "", &["SIGKILL"]);
}

#[test]
fn jobs_of_two_launchers_connect_and_finalize_together() {
    let Some(stage) = Stage::new() else { return };
    let (server, client) = stage.separately("together", "meet finalize", "meet sleep finalize");
    server.is(0, "", &[]);
    client.is(0, "", &[]);
}

#[test]
fn a_job_of_another_launcher_that_dies_is_not_waited_for() {
    let Some(stage) = Stage::new() else { return };
    let (server, client) = stage.separately("dying", "meet listen", "meet die@1 listen");
    server.is(1, "", &["was still connected to rank 0 of job "]);
    client.is(137, "", &["SIGKILL"]);
}

#[test]
fn a_job_runs_on_sockets_alone() {
    let Some(prefix) = prefix() else { return };
    for program in builds(&prefix, "over_sockets") {
        for transports in ["self,unix", "self,tcp"] {
            let mut command = mpiexec(&prefix, 3, &program);
            assert_eq!(must(command.env("RANKWIRE_TRANSPORTS", transports)), "passed\n".repeat(3));
        }
    }
}

//! Failures, signals, and what is left afterwards.

use rankwire_bootstrap::host;

use crate::sandbox::sh;

#[test]
fn the_first_failure_ends_the_job_and_is_the_only_one_reported() {
    let rank = format!("rankwire: rank 2 on {} ", host::name());
    for (culprit, status, phrase) in [
        ("member exit=3", 3, "status 3, without calling MPI_Finalize"),
        ("member", 1, "without calling MPI_Finalize"),
        ("sh -c 'member; true'", 1, "without calling MPI_Finalize"),
        ("sh -c 'member; sleep 999'", 1, "without calling MPI_Finalize"),
        ("sh -c 'member; member finalize'", 1, "without calling MPI_Finalize"),
        ("sh -c 'exit 4'", 4, "exited with status 4"),
        ("true", 1, "without calling MPI_Init"),
        ("member 'sh=kill -KILL $PPID' hang", 137, "SIGKILL"),
        ("member abort=42", 42, "code 42"),
        ("member abort=256", 1, "code 256"),
        ("member abort=0", 0, "code 0"),
        ("sh -c 'member abort=5; sleep 999'", 5, "code 5"),
    ] {
        sh(&format!("mpiexec -n 2 member hang : {culprit}")).fails(status, &[&rank, phrase]);
    }
}

#[test]
fn ranks_may_finish_after_one_fails_past_finalize() {
    let outcome = sh("RANKWIRE_GRACE_PERIOD=999 mpiexec member finalize 'sh=echo $PPID > pid' exit=6 \
        : member finalize 'sh=. ./prelude; await pid; gone $(cat pid); sleep 0.4; echo results'");
    outcome.fails(6, &["rank 0", "status 6"]);
    assert_eq!(outcome.out, "results\n");
    sh("RANKWIRE_GRACE_PERIOD=0.1 mpiexec member finalize exit=6 : member hang").fails(6, &["rank 0"]);
}

#[test]
fn a_rank_that_ignores_sigterm_is_killed() {
    sh(r#"mpiexec sh -c 'trap "" TERM; echo > ready; sleep 999' : sh -c '. ./prelude; await ready; exit 3'"#)
        .fails(3, &["rank 1"]);
}

#[test]
fn time_limits() {
    sh("MPIEXEC_TIMEOUT=0.1 mpiexec -n 2 member hang").fails(124, &["time limit of 0.1 s"]);
    assert_eq!(sh("MPIEXEC_TIMEOUT=0.01 mpiexec --timeout 0 sleep 0.1").output(), "");
}

#[test]
fn signals_reach_the_ranks() {
    let outcome = sh(r#"mpiexec -n 2 sh -c 'exec 2> /dev/null; trap "echo > usr.$RANKWIRE_RANK" USR1
            trap "echo saved; exit" TERM; echo > ready.$RANKWIRE_RANK; while :; do sleep 0.05; done' &
        await ready.0 ready.1; kill -USR1 $!; await usr.0 usr.1; kill -TERM $!; wait $!"#);
    outcome.fails(143, &["interrupted by SIGTERM"]);
    assert_eq!(outcome.out, "saved\nsaved\n");
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    assert_eq!(sh("trap '' HUP; mpiexec sh -c 'kill -HUP $PPID $$; echo alive'").output(), "alive\n");
}

/// A rank, a background child, a wrapped program, and one that its wrapper has moved to another process group.
const FAMILY: &str = r#"mpiexec member 'sh=sleep 999 & echo $! $PPID > a' hang \
    : sh -c 'member "sh=echo \$PPID $$ > b" hang; true' \
    : sh -c 'timeout 999 member "sh=echo \$PPID > c" hang; true' 2> /dev/null &
    await a b c"#;

#[test]
fn nothing_outlives_the_launcher() {
    for signal in ["KILL", "TERM"] {
        assert_eq!(sh(&format!("{FAMILY}; kill -{signal} $!; gone $(cat a b c); echo clean")).output(), "clean\n");
    }
    assert_eq!(sh("gone $(mpiexec -n 2 sh -c 'sleep 999 & echo $!'); echo clean").output(), "clean\n");
}

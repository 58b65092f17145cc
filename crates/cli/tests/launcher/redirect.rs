//! Which library a prebuilt program loads. The libraries here are stand-ins that say whose they are.

use crate::sandbox::{Sandbox, available, built_tree};

const LINKED: &str = r#"
#include <stdio.h>
const char *whose(void);
int main(void) { puts(whose()); }
"#;

const SHOWS_AUDITOR: &str = r#"
#include <stdio.h>
#include <stdlib.h>
const char *whose(void);
int main(void) { printf("%s %s\n", getenv("LD_AUDIT") ? "audited" : "plain", whose()); }
"#;

const OPENER: &str = r#"
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW);
    puts(library ? ((const char *(*)(void))dlsym(library, "whose"))() : dlerror());
}
"#;

const SMALL_THREAD: &str = r#"
#include <pthread.h>
static void *nothing(void *argument) { return argument; }
int main(void) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    return pthread_create(&thread, &small, nothing, 0);
}
"#;

const TOOLS: &str = r#"
library() { echo "const char *whose(void) { return \"$1\"; }" | cc -shared -fPIC -x c - -Wl,-soname,$2 -o $1/lib/$2; }
both() { library ours $1 && library theirs $1; }
link() { from=$1; shift; cc linked.c $from "$@" -Wl,--disable-new-dtags,-rpath,"$ROOT/${from%/*}" -o linked; }
"#;

/// `ours` holds the real auditor.
fn sandbox() -> Sandbox {
    let auditor = built_tree().join("lib/librankwire_redirect.so");
    let sandbox = Sandbox::new();
    sandbox.write("linked.c", LINKED);
    sandbox.write("opener.c", OPENER);
    sandbox.write("tools", TOOLS);
    sandbox
        .sh(&format!("mkdir -p ours/lib theirs/lib; cp '{}' ours/lib; cat tools >> prelude", auditor.display()))
        .output();
    sandbox
}

#[test]
fn it_beats_an_rpath() {
    let sandbox = sandbox();
    for name in ["libmpi.so.12", "libmpich.so.12", "libmpifort.so.12", "libmpicxx.so.12", "libmpi_abi.so.1"] {
        let outcome = sandbox.sh(&format!("both {name}; link theirs/lib/{name}; ./linked; mpiexec -n 2 ./linked"));
        assert_eq!(outcome.output(), "theirs\nours\nours\n", "{name}");
    }
}

#[test]
fn it_reaches_dlopen_by_name_and_by_path() {
    let outcome = sandbox().sh("both libmpi.so.12; cc opener.c -o opener -ldl
        for name in libmpi.so.12 libmpi.so libmpi.so.12.6.2 theirs/lib/libmpi.so.12; do mpiexec ./opener $name; done");
    assert_eq!(outcome.output(), "ours\n".repeat(4));
}

#[test]
fn it_reaches_the_children_of_ranks_and_nested_jobs() {
    let outcome = sandbox().sh("both libmpi.so.12; link theirs/lib/libmpi.so.12
        mpiexec sh -c './linked; cc linked.c -c; mpiexec ./linked; mpiexec printenv LD_AUDIT GLIBC_TUNABLES'");
    let variables = "ROOT/ours/lib/librankwire_redirect.so\nglibc.rtld.optional_static_tls=0x008000\n";
    assert_eq!(outcome.output(), format!("ours\nours\n{variables}"));
}

#[test]
fn it_can_be_switched_off() {
    let outcome =
        sandbox().sh("both libmpi.so.12; link theirs/lib/libmpi.so.12; RANKWIRE_REDIRECT=off mpiexec ./linked");
    assert_eq!(outcome.output(), "theirs\n");
}

#[test]
fn it_is_left_out_only_when_the_program_is_sure_to_load_ours() {
    let sandbox = sandbox();
    sandbox.write("a.c", SHOWS_AUDITOR);
    let outcome = sandbox.sh("both libmpi_abi.so.1; ln -s libmpi_abi.so.1 ours/lib/libmpi_abi.so
        mpicc a.c -o a; mpiexec ./a; LD_LIBRARY_PATH=theirs/lib mpiexec ./a
        ln -s $(command -v env) valgrind; mpiexec ./valgrind -- ./a
        cc a.c ours/lib/libmpi_abi.so.1 -Wl,-rpath,'$ORIGIN/ours/lib' -o a; mpiexec ./a");
    assert_eq!(outcome.output(), "plain ours\naudited ours\nplain ours\nplain ours\n");
}

#[test]
fn another_mpi_stops_the_job() {
    let sandbox = sandbox();
    let open_mpi = "library theirs libmpi.so.40; link theirs/lib/libmpi.so.40; mpiexec ./linked";
    let renamed =
        "both libmpi.so.12; cp theirs/lib/libmpi.so.12 x.so; cc opener.c -o opener -ldl; mpiexec ./opener ./x.so";
    for (script, library) in [(open_mpi, "ROOT/theirs/lib/libmpi.so.40"), (renamed, "./x.so")] {
        let outcome = sandbox.sh(script);
        assert_eq!((outcome.status, &*outcome.out), (127, ""));
        assert!(outcome.err.contains(&format!("loads another MPI library, {library};")), "{outcome:?}");
    }
}

#[test]
fn a_path_that_the_loader_would_ignore_is_an_error() {
    sandbox().sh("mv ours a:b; ./a:b/bin/mpiexec true").fails(2, &["LD_AUDIT", "colon"]);
}

#[test]
fn sanitizers_still_work() {
    let sandbox = sandbox();
    for (sanitizer, runner) in [("address", ""), ("leak", ""), ("undefined", ""), ("thread", "setarch -R")] {
        let build = format!("both libmpi.so.12; link theirs/lib/libmpi.so.12 -fsanitize={sanitizer}");
        if available(
            &format!("-fsanitize={sanitizer}"),
            sandbox.sh(&format!("{build} && {runner} ./linked")).status == 0,
        ) {
            assert_eq!(
                sandbox.sh(&format!("{runner} mpiexec ./linked : sh -c ./linked")).output(),
                "ours\nours\n",
                "{sanitizer}"
            );
        }
    }
}

#[test]
fn jemalloc_still_works() {
    let sandbox = sandbox();
    sandbox.sh("both libmpi.so.12; link theirs/lib/libmpi.so.12").output();
    if available("jemalloc", sandbox.sh("LD_PRELOAD=libjemalloc.so.2 ./linked").err.is_empty()) {
        assert_eq!(sandbox.sh("mpiexec -x LD_PRELOAD=libjemalloc.so.2 ./linked").output(), "ours\n");
    }
}

#[test]
fn a_thread_can_still_have_a_small_stack() {
    let sandbox = sandbox();
    sandbox.write("a.c", SMALL_THREAD);
    assert_eq!(sandbox.sh("cc -pthread a.c -o a && mpiexec ./a && echo started").output(), "started\n");
}

#[test]
fn rustc_still_works() {
    let outcome = sandbox().sh(&format!("mpiexec \"$(dirname '{}')/rustc\" --version", env!("CARGO")));
    assert!(outcome.output().starts_with("rustc "));
}

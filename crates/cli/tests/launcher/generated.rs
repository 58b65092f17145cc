//! The installed manual pages and completions, as `man` and the shells see them.

use rankwire_bootstrap::settings::TABLE;

use crate::installed::moved_installation;
use crate::sandbox::{Outcome, available};

fn with(tool: &str, script: &str) -> Option<Outcome> {
    let sandbox = moved_installation();
    sandbox.write("script", script);
    let found = sandbox.sh(&format!("command -v {tool}")).status == 0;
    let shell = if tool == "man" { "sh" } else { tool };
    let variables = "HOME=$ROOT XDG_DATA_DIRS=$ROOT/moved/share PATH=$ROOT/moved/bin:$PATH";
    available(tool, found).then(|| sandbox.sh(&format!("{variables} {shell} script")))
}

#[test]
fn the_pages_hold_every_word_of_the_help() {
    let script = r#"words() { tr -d '`' | tr -s ' \n' '\n\n' | sort -u; }
        for pair in 'mpirun --help' 'mpif90 -help' 'rankwire --help'; do
            MANWIDTH=9999 man --warnings ${pair% *} | words > page
            $pair | words | comm -23 - page
        done
        MANWIDTH=200 man rankwire"#;
    if let Some(outcome) = with("man", script) {
        assert!(outcome.output().starts_with("Usage:\nUsage:\nUsage:\nRANKWIRE(1)"), "{outcome:?}");
        assert!(TABLE.iter().all(|setting| outcome.out.contains(setting.variable)), "{outcome:?}");
    }
}

/// Each script prints the completions of [`LINES`].
fn completes(shell: &str, script: &str) {
    if let Some(outcome) = with(shell, script) {
        assert_eq!(outcome.output(), "run\n--bind-to\n-wdir\n--unsupported\n--longest\n");
    }
}

const LINES: &str = "'rankwire ru' 'mpirun --bind' 'rankwire run -wdi' 'rankwire info --u' 'rankwire bench --lo'";

#[test]
fn bash_completes() {
    let script = format!(
        r#". moved/share/bash-completion/completions/mpirun
        for line in {LINES}; do
            COMP_WORDS=($line); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _rankwire "${{COMP_WORDS[0]}}" "${{COMP_WORDS[-1]}}"; echo "${{COMPREPLY[@]}}"
        done"#
    );
    completes("bash", &script);
}

#[test]
fn fish_completes() {
    completes("fish", &format!("for line in {LINES}; complete -C $line | cut -f 1; end"));
}

/// zsh completes only on a terminal. Each line is typed, completed, and then given to a function that records it.
#[test]
fn zsh_completes() {
    let script = format!(
        r#"zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'fpath=($PWD/moved/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D'
        zpty -w shell 'function rankwire mpirun {{ print -r -- $@[-1] >> completed }}'
        for line in {LINES}; do zpty -w shell $line$'\t'; done
        zpty -w shell exit; zpty -r shell > /dev/null; cat completed"#
    );
    completes("zsh", &script);
}

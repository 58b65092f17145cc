//! Completions of `rankwire`'s commands and of the options of `run`, `info` and `bench`. Other words complete as files.

use super::help::Help;
use crate::{bench, info, run};

/// Fills a script's blanks with the spellings of each help text.
fn filled(script: &str) -> String {
    let blanks = [("@COMMANDS@", crate::HELP), ("@RUN@", run::HELP), ("@INFO@", info::HELP), ("@BENCH@", bench::HELP)];
    blanks.into_iter().fold(script.to_owned(), |script, (blank, help)| {
        let words: Vec<_> = Help::parse(help).spellings().map(|(word, _)| word).collect();
        script.replace(blank, &words.join(" "))
    })
}

pub fn bash() -> String {
    filled(
        r#"_rankwire() {
    local words=
    case ${1##*/}:$COMP_CWORD:${COMP_WORDS[1]}:$2 in
        rankwire:1:*) words='@COMMANDS@' ;;
        rankwire:2:info:*) words='@INFO@' ;;
        rankwire:*:bench:-*) words='@BENCH@' ;;
        rankwire:*:run:-* | mpi*:*:*:-*) words='@RUN@' ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}
complete -o bashdefault -o default -F _rankwire rankwire mpiexec mpirun
"#,
    )
}

pub fn zsh() -> String {
    filled(
        "#compdef rankwire mpiexec mpirun
case $service:$CURRENT:$words[2]:$PREFIX in
    rankwire:2:*) compadd -- @COMMANDS@ ;;
    rankwire:3:info:*) compadd -- @INFO@ ;;
    rankwire:*:bench:-*) compadd -- @BENCH@ ;;
    rankwire:*:run:-* | mpi*:*:*:-*) compadd -- @RUN@ ;;
    *) _default ;;
esac
",
    )
}

pub fn fish() -> String {
    let places = [
        ("-c rankwire -f -n __fish_use_subcommand", crate::HELP),
        ("-c rankwire -n '__fish_seen_subcommand_from info'", info::HELP),
        ("-c rankwire -n '__fish_seen_subcommand_from bench'", bench::HELP),
        ("-c rankwire -n '__fish_seen_subcommand_from run'", run::HELP),
        ("-c mpiexec -c mpirun", run::HELP),
    ];
    let mut script = String::new();
    for (place, help) in places {
        for (word, meaning) in Help::parse(help).spellings() {
            let name = word.trim_start_matches('-');
            let kind = ["-a", "-o", "-l"][word.len() - name.len()];
            let meaning = meaning.replace('\\', "\\\\").replace('\'', "\\'");
            script += &format!("complete {place} {kind} {name} -d '{meaning}'\n");
        }
    }
    script
}

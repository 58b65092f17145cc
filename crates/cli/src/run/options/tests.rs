use super::*;

fn parsed(line: &str) -> Result<Options> {
    let words: Vec<_> = line.split_whitespace().map(OsString::from).collect();
    match parse(&words, |_| None)? {
        Request::Run(options) => Ok(options),
        Request::Help | Request::Version => Err(usage!("not a job")),
    }
}

fn pairs(variables: &[(OsString, OsString)]) -> Vec<String> {
    variables.iter().map(|(name, value)| format!("{}={}", name.display(), value.display())).collect()
}

#[test]
fn every_way_to_ask_for_four_ranks() {
    for flags in [
        "-n 4",
        "-np 4",
        "--np=4",
        "-n 4 --",
        "-ppn 4",
        "-N 4 -host localhost",
        "-H localhost:3,127.0.0.1",
        "-hosts localhost:9 -ppn 2 -n 4",
        "--map-by ppr:4:node",
        "--oversubscribe --allow-run-as-root --mca btl self,sm --map-by :OVERSUBSCRIBE -n 4",
    ] {
        let options = parsed(&format!("{flags} ./a -n 7")).unwrap();
        assert_eq!(options.size(), 4, "{flags}");
        assert_eq!(options.apps[0].command, ["./a", "-n", "7"], "{flags}");
    }
}

#[test]
fn options_belong_to_their_own_program_or_to_the_job() {
    let options = parsed("-n 2 -x A=1 -x HOME -env B 2 -wdir /a a 1 : -genv C=x=y -x D= -env E=5 b").unwrap();
    let [first, second] = &options.apps[..] else { panic!("{options:?}") };
    assert_eq!(pairs(&options.variables), ["A=1", "C=x=y"]);
    assert_eq!((first.ranks, pairs(&first.variables)), (2, vec!["B=2".into()]));
    assert_eq!((second.ranks, pairs(&second.variables)), (1, vec!["D=".into(), "E=5".into()]));
    assert_eq!((first.directory.as_deref(), second.directory.as_deref()), (Some(Path::new("/a")), None));
}

#[test]
fn bindings() {
    for (flags, binding) in [
        ("", Binding::Shares),
        ("-bind-to none", Binding::None),
        ("--bind-to core:overload-allowed", Binding::To(Unit::Core, 1)),
        ("--bind-to=hwthread:2", Binding::To(Unit::Thread, 2)),
        ("--map-by socket:PE=3", Binding::To(Unit::Core, 3)),
    ] {
        assert_eq!(parsed(&format!("{flags} a")).unwrap().binding, binding);
    }
}

#[test]
fn mistakes_are_named() {
    for (line, complaint) in [
        ("-n 2", "no program"),
        ("a :", "no program"),
        ("-n 2 : a", "a program must follow"),
        ("-n", "-n needs a value"),
        ("-np 0 a", "-np is \"0\", but it must be a whole number"),
        ("-n ./a", "-n is \"./a\""),
        ("-n 4000000000 a : -n 4000000000 b", "at most 4194304"),
        ("--fast a", "no option --fast"),
        ("-l=1 a", "-l takes no value"),
        ("-x =1 a", "NAME=VALUE"),
        ("--bind-to board a", "none, hwthread, core"),
        ("--timeout soon a", "a number of seconds"),
        ("-host localhost,far.invalid a", "\"far.invalid\" is not this machine"),
    ] {
        let message = parsed(line).unwrap_err().to_string();
        assert!(message.contains(complaint), "{line}: {message}");
    }
}

#[test]
fn host_files_as_people_write_them() {
    let slots = |text| hosts::slots_in_text(text, "oak.example");
    assert_eq!(slots("\u{feff}# ours\r\n\r\noak:2 # two\r\nOAK.example slots=3 max_slots=8\r\n::1"), Ok(6));
    assert!(slots("oak\n\noak:many").unwrap_err().starts_with("line 3: \"oak:many\""));
    assert!(slots("oak\noak.other").unwrap_err().starts_with("line 2: host \"oak.other\""));
    assert_eq!(slots("# nothing"), Err("the file names no host".into()));
}

#[test]
fn any_command_line_gives_a_whole_job_or_an_error() {
    let words =
        ["-n", "3", ":", "--", "a", "-x", "=", "A=", "-env", "-H", "::1", "--map-by", "ppr:", "-timeout", "1e99"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let line: Vec<_> = (0..random.usize(..8)).map(|_| words[random.usize(..words.len())]).collect();
        if let Ok(options) = parsed(&line.join(" ")) {
            assert!(options.size() > 0 && options.apps.iter().all(|app| app.ranks > 0 && !app.command.is_empty()));
        }
    }
}

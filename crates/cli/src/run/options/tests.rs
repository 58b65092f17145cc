use super::hosts::Entry;
use super::*;
use crate::error::{Result, usage};
use crate::run::placement::Unit;

fn parsed(line: &str) -> Result<Options> {
    parsed_with(line, &[])
}

fn parsed_with(line: &str, variables: &[(&str, &str)]) -> Result<Options> {
    let words: Vec<_> = line.split_whitespace().map(OsString::from).collect();
    match parse(&words, |name| variables.iter().find(|it| it.0 == name).map(|it| it.1.into()))? {
        Request::Run(options) => Ok(*options),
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
        ("-host a,-oProxyCommand=b a", "\"-oProxyCommand=b\" must have the form HOST"),
        ("-host a;b a", "\"a;b\" must have the form HOST"),
    ] {
        let message = parsed(line).unwrap_err().to_string();
        assert!(message.contains(complaint), "{line}: {message}");
    }
}

/// Each rank's host, with a dot for this machine.
fn placement(options: &Options) -> String {
    let Layout { map, here, others } = &options.layout;
    let name = |host| others.iter().find(|it| it.0 == host).map_or(".", |it| &it.1);
    assert_eq!(map.hosts() as usize, others.len() + here.iter().count());
    (0..options.size()).map(|rank| name(map.host_of(rank))).collect()
}

#[test]
fn ranks_are_dealt_out_to_hosts() {
    for (line, hosts) in [
        ("-n 2 p", ".."),
        ("-host a:2,b,localhost p", "aab."),
        ("-host a,b -n 5 p", "ababa"),
        ("-host a:2,b:2,c -n 3 --map-by core p", "aab"),
        ("-host a:3,b,c:2 --map-by node -n 8 p", "abcacaab"),
        ("-host a,b,A p", "aba"),
        ("-host a,b,a:5 -ppn 2 p", "aabb"),
        ("-N 2 -host a,b --map-by node p", "abab"),
        ("-host a,b --map-by ppr:3:node -n 4 p", "aaab"),
        ("-host a:2,b:2 -n 1 p : -n 2 q", "aab"),
        ("-host a -n 2 p : -host b,a q", "aaba"),
        ("-host a:4000000000,b -n 2 p", "aa"),
    ] {
        assert_eq!(placement(&parsed(line).unwrap()), hosts, "{line}");
    }
}

#[test]
fn a_slurm_allocation_gives_the_hosts_unless_the_options_do() {
    let slurm = |line, extra: &[_]| {
        let allocation =
            [("SLURM_JOB_ID", "7"), ("SLURM_JOB_NODELIST", "n[1-2],m"), ("SLURM_JOB_CPUS_PER_NODE", "1(x2),3")];
        parsed_with(line, &[extra, &allocation].concat()).map(|options| placement(&options))
    };
    assert_eq!(slurm("p", &[("SLURM_TASKS_PER_NODE", "2(x2),1")]).unwrap(), "n1n1n2n2m");
    assert_eq!(slurm("p", &[("SLURM_TASKS_PER_NODE", "1")]).unwrap(), "n1n2mmm");
    assert_eq!(slurm("-ppn 1 p", &[]).unwrap(), "n1n2m");
    assert_eq!(slurm("-host m p", &[]).unwrap(), "m");
    assert_eq!(slurm("-n 2 p", &[("RANKWIRE_LAUNCHER", "outer")]).unwrap(), "..");
    assert!(slurm("p", &[("SLURM_JOB_NODELIST", "n[1")]).unwrap_err().to_string().contains("SLURM_JOB_NODELIST"));
}

#[test]
fn host_files_as_people_write_them() {
    let read = |text| {
        let show = |Entry { name, slots }| format!("{}*{slots}", name.as_deref().unwrap_or("."));
        hosts::in_text(text, "oak.example").map(|entries| entries.into_iter().map(show).collect::<Vec<_>>().join(" "))
    };
    let windows = "\u{feff}# ours\r\n\r\noak:2 # two\r\nOAK.example slots=3 max_slots=8\r\n::1";
    assert_eq!(read(windows).unwrap(), ".*2 .*3 .*1");
    let loose = " elm : 4\roak.other\tSlots = 2\nme@ash\nfd00::1\n[fd00::2]:3\n10.0.0.1:8";
    assert_eq!(read(loose).unwrap(), "elm*4 oak.other*2 me@ash*1 fd00::1*1 fd00::2*3 10.0.0.1*8");
    for bad in ["oak:many", "oak:0", "elm ash", "elm,ash", "elm slots=", ":4", "$(elm)"] {
        let text = format!("oak\r\n\r\n{bad}");
        assert!(hosts::in_text(&text, "oak").unwrap_err().starts_with(&format!("line 3: \"{bad}\"")), "{bad}");
    }
    assert_eq!(read("o\0a\0k\0"), Err("line 1: this is not UTF-8 text".into()));
    assert_eq!(read("# nothing"), Err("the file names no host".into()));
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

//! The command line, in the spellings of both MPICH and Open MPI.

use std::ffi::OsString;
use std::path::Path;
use std::{mem, slice};

use super::flag::{Flag, Value};
use super::hosts::{self, Entry};
use super::layout::Dealer;
use super::{App, MAX_RANKS, Options, slurm};
use crate::error::{Result, usage};
use crate::run::output::Label;
use crate::run::placement::{Binding, Unit};

pub enum Request {
    Help,
    Version,
    Run(Box<Options>),
}

pub fn parse(arguments: &[OsString], environment: impl Fn(&str) -> Option<OsString>) -> Result<Request> {
    let mut parser = Parser::default();
    let variable = |name| environment(name).filter(|value| !value.is_empty()).map(|text| Value { name, text });
    if let Some(value) = variable("MPIEXEC_TIMEOUT") {
        parser.options.timeout = value.time_limit()?;
    }
    if let Some(value) = variable("MPIEXEC_UNIVERSE_SIZE") {
        parser.options.universe_size = Some(value.count()?);
    }

    let mut words = arguments.iter();
    loop {
        let word = words.next().ok_or_else(|| usage!("no program was given; try `mpiexec -n 4 ./program`"))?;
        let program = match Flag::from_word(word, &mut words) {
            Some(flag) if flag.name().is_empty() => words.next(),
            Some(flag) if matches!(flag.name(), "h" | "help") => return Ok(Request::Help),
            Some(flag) if matches!(flag.name(), "V" | "version") => return Ok(Request::Version),
            Some(flag) => {
                parser.apply(flag)?;
                continue;
            }
            None => Some(word),
        };
        let program = program.filter(|&word| word != ":").ok_or_else(|| usage!("a program must follow the options"))?;
        let rest = words.as_slice();
        let colon = rest.iter().position(|word| word == ":");
        if !parser.dealer.has_hosts() {
            let this_machine = || vec![Entry { name: None, slots: 1 }];
            parser.dealer.set_hosts(slurm::allocation(&environment)?.unwrap_or_else(this_machine));
        }
        parser.finish_app(program, &rest[..colon.unwrap_or(rest.len())])?;
        match colon {
            Some(colon) => words = rest[colon + 1..].iter(),
            None => break,
        }
    }
    Ok(Request::Run(Box::new(Options { layout: parser.dealer.into_layout(), ..parser.options })))
}

#[derive(Default)]
struct Parser {
    options: Options,
    app: App,
    dealer: Dealer,
}

impl Parser {
    fn apply(&mut self, mut flag: Flag<'_, '_>) -> Result<()> {
        let Self { options, app, .. } = self;
        match flag.name() {
            "n" | "np" | "c" => app.ranks = flag.value()?.count()?,
            "env" => app.variables.push(flag.assignment()?),
            "genv" => options.variables.push(flag.assignment()?),
            "x" => {
                // A bare name asks to pass a variable on, and all of them are.
                let variables = if options.apps.is_empty() { &mut options.variables } else { &mut app.variables };
                variables.extend(flag.value()?.assignment()?);
            }
            "wdir" | "wd" => app.directory = Some(flag.value()?.text.into()),
            "gwdir" => options.directory = Some(flag.value()?.text.into()),
            "path" => app.search_path = Some(flag.value()?.text),
            "bind-to" => options.binding = flag.value()?.binding()?,
            "map-by" => self.map_by(&flag.value()?)?,
            "report-bindings" => options.report_bindings = true,
            "l" | "prepend-rank" => options.label = Label::Rank,
            "tag-output" => options.label = Label::RankAndStream,
            "timeout" => options.timeout = flag.value()?.time_limit()?,
            "deadlock" => options.set("RANKWIRE_DEADLOCK", flag.value()?.text),
            "profile" => match flag.attached.take() {
                Some(file) if !file.is_empty() => options.set("RANKWIRE_TIMELINE", file.into()),
                _ => options.set("RANKWIRE_PROFILE", "on".into()),
            },
            "usize" => options.universe_size = Some(flag.value()?.count()?),
            "ppn" | "N" | "npernode" | "perhost" => self.dealer.per_host = Some(flag.value()?.count()?),
            "host" | "hosts" | "H" => self.dealer.set_hosts(hosts::in_list(&flag.value()?.text.to_string_lossy())?),
            "f" | "hostfile" | "machinefile" => self.dealer.set_hosts(hosts::in_file(Path::new(&flag.value()?.text))?),
            "remote-shell" | "launcher-exec" => options.set("RANKWIRE_REMOTE_SHELL", flag.value()?.text),
            "iface" => options.set("RANKWIRE_INTERFACES", flag.value()?.text),
            "v" | "verbose" => options.set("RANKWIRE_VERBOSE", "on".into()),
            // These ask for what happens anyway, or tune parts that only the other libraries have.
            "oversubscribe" | "allow-run-as-root" | "use-hwthread-cpus" | "genvall" | "envall" | "q" | "quiet" => {}
            "genvlist" | "envlist" | "localhost" | "launcher" => drop(flag.value()?),
            "mca" | "gmca" | "prtemca" | "pmixmca" => drop((flag.value()?, flag.value()?)),
            _ => return Err(usage!("there is no option {}; `mpiexec --help` lists them", flag.spelling)),
        }
        match flag.attached {
            Some(value) => Err(usage!("{} takes no value, but was given \"{}\"", flag.spelling, value.display())),
            None => Ok(()),
        }
    }

    /// Every unit inside a host fills one host before the next, as `slot` does.
    fn map_by(&mut self, value: &Value<'_>) -> Result<()> {
        let text = value.text.to_string_lossy().to_ascii_lowercase();
        let count = |text: &str| Value { name: value.name, text: text.into() }.count();
        let fields: Vec<_> = text.split([':', ',']).collect();
        let modifiers = match &fields[..] {
            ["ppr", ranks, "node", modifiers @ ..] => {
                self.dealer.per_host = Some(count(ranks)?);
                modifiers
            }
            [unit, modifiers @ ..] if ["", "slot", "node"].contains(unit) || Unit::named(unit).is_some() => modifiers,
            _ => return Err(value.must_be("slot, node, hwthread, core, socket, numa or ppr:N:node")),
        };
        self.dealer.by_node = fields[0] == "node";
        if let Some(cores) = modifiers.iter().find_map(|modifier| modifier.strip_prefix("pe=")) {
            self.options.binding = Binding::To(Unit::Core, count(cores)?);
        }
        Ok(())
    }

    fn finish_app(&mut self, program: &OsString, arguments: &[OsString]) -> Result<()> {
        let mut app = mem::take(&mut self.app);
        app.number = self.options.apps.len() as u32;
        app.command = [slice::from_ref(program), arguments].concat();
        if app.ranks == 0 {
            app.ranks = self.dealer.slots();
        }
        let size = u64::from(self.options.size()) + u64::from(app.ranks);
        if size > MAX_RANKS.into() {
            return Err(usage!("the job has {size} ranks, but it can have at most {MAX_RANKS}"));
        }
        self.dealer.deal(app.ranks);
        self.options.apps.push(app);
        Ok(())
    }
}

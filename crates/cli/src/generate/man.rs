//! Manual pages, in roff.

use rankwire_bootstrap::settings::TABLE;

use super::help::{Help, Part};
use crate::{bench, compile, info, ps, run};

const PAGES: [&str; 3] = ["rankwire", "mpiexec", "mpicc"];

pub fn rankwire() -> String {
    let commands = [info::HELP, ps::HELP, bench::HELP, super::HELP].map(Help::parse);
    let commands = commands.map(|help| format!(".SS\n{}\n{}", escaped(help.usage), body(&help))).concat();
    let settings = TABLE.iter().map(|setting| {
        let default = if setting.default.is_empty() { "empty" } else { setting.default };
        item(setting.variable, &format!("{} (Kind: {}. Default: {default}.)", setting.help(), setting.kind))
    });
    let settings: String = settings.collect();
    let more = format!("{commands}.SH ENVIRONMENT\n{settings}");
    page(&["rankwire"], "start, build and inspect MPI programs", crate::HELP, &more)
}

pub fn mpiexec() -> String {
    page(&["mpiexec", "mpirun"], "start an MPI job", run::HELP, "")
}

pub fn mpicc() -> String {
    let names = ["mpicc", "mpicxx", "mpic++", "mpifort", "mpif90", "mpif77"];
    page(&names, "compile and link an MPI program", compile::HELP, "")
}

fn page(names: &[&str], purpose: &str, help: &'static str, more: &str) -> String {
    let help = Help::parse(help);
    let others: Vec<_> =
        PAGES.iter().filter(|&&page| page != names[0]).map(|page| format!("\\fB{page}\\fR(1)")).collect();
    // Flags and variables must not be hyphenated.
    let head = format!(".TH {} 1 \"\" \"{}\"\n.nh\n.ad l\n", names[0].to_uppercase(), crate::VERSION);
    format!(
        "{head}.SH NAME\n{} \\- {purpose}\n.SH SYNOPSIS\n{}\n.SH DESCRIPTION\n{}{more}.SH SEE ALSO\n{}\n",
        names.join(", "),
        escaped(help.usage),
        body(&help),
        others.join(", ")
    )
}

fn body(help: &Help) -> String {
    let part = |part: &Part| match part {
        Part::Paragraph(text) => format!(".PP\n{}\n", escaped(text)),
        Part::Example(line) => format!(".IP\n{}\n", escaped(line)),
        Part::Item { term, meaning } => item(term, meaning),
    };
    help.parts.iter().map(part).collect()
}

fn item(term: &str, meaning: &str) -> String {
    format!(".TP\n\\fB{}\\fR\n{}\n", escaped(term), escaped(meaning))
}

/// One line of text, with what is between backquotes in bold.
fn escaped(text: &str) -> String {
    let text = text.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq");
    let spans = text.split('`').enumerate();
    let text: String =
        spans.map(|(at, span)| if at % 2 == 0 { span.into() } else { format!("\\fB{span}\\fR") }).collect();
    // A line that starts with a full stop would be a request.
    if text.starts_with('.') { format!("\\&{text}") } else { text }
}

//! The table of constants, and the Rust tables that come from it.

use crate::Abi;

/// One line of the table.
pub struct Constant {
    /// Such as `MPI_COMM_WORLD`.
    pub name: &'static str,
    /// Its C type.
    pub c_type: &'static str,
    standard: &'static str,
    mpich: &'static str,
}

impl Constant {
    fn written(&self, abi: Abi) -> Option<&'static str> {
        let text = match abi {
            Abi::Standard => self.standard,
            Abi::Mpich => self.mpich,
        };
        Some(text).filter(|text| !matches!(*text, "-" | "symbol"))
    }

    /// Its value as `abi`'s C header spells it, or `None` if that header gives no number.
    pub fn literal(&self, abi: Abi) -> Option<&'static str> {
        self.written(abi).filter(|text| !text.starts_with('('))
    }

    /// The 32 bits that the library compares arguments with.
    pub fn bits(&self, abi: Abi) -> Option<i32> {
        let text = self.written(if self.mpich == "symbol" { Abi::Standard } else { abi })?.trim_matches(['(', ')']);
        let bits = match text.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).map(u32::cast_signed),
            None => text.parse(),
        };
        Some(bits.unwrap_or_else(|error| panic!("{}: `{text}`: {error}", self.name)))
    }
}

/// Every constant, in the table's order.
pub fn constants() -> Vec<Constant> {
    let mut c_type = "int";
    let mut constants = Vec::new();
    for line in include_str!("../tables/constants.txt").lines().filter(|line| !line.starts_with('#')) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [heading] => c_type = heading.trim_matches(['[', ']']),
            [name, standard, mpich] => constants.push(Constant { name, c_type, standard, mpich }),
            _ => panic!("`{line}` is not NAME STANDARD MPICH"),
        }
    }
    constants
}

/// For `capi`: a Rust name for each constant, and the constants of the error classes.
pub fn rust_names() -> String {
    let constants = constants();
    let mut names = String::new();
    let mut text = format!("pub(super) const COUNT: usize = {};\n", constants.len());
    let mut classes = Vec::new();
    let mut handles = String::new();
    for (number, Constant { name, c_type, .. }) in constants.iter().enumerate() {
        text += &format!("/// `{name}`\npub const {name}: Constant = Constant({number});\n");
        names += &format!("{name} ");
        if matches!(*c_type, "MPI_Datatype" | "MPI_Op") {
            handles += &format!("{name:?} => Some({name}),\n");
        }
        if let Some(class) = name.strip_prefix("MPI_ERR_").filter(|&class| class != "LASTCODE") {
            classes.push(format!("({name}, ErrorClass::{})", camel_case(class)));
        }
    }
    text += &format!("pub(super) const NAMES: &str = {names:?};\n");
    text += "/// The predefined datatype or operation of this name.\n";
    text += &format!("pub fn by_name(name: &str) -> Option<Constant> {{ match name {{ {handles} _ => None }} }}\n");
    text + &format!("pub(crate) const ERROR_CLASSES: &[(Constant, ErrorClass)] = &[{}];\n", classes.join(", "))
}

/// For an ABI's crate: its values, in the table's order.
pub(crate) fn rust_values(abi: Abi) -> String {
    let value = |constant: &Constant| constant.bits(abi).map_or("Abi::ABSENT".to_owned(), |bits| bits.to_string());
    let values: Vec<_> = constants().iter().map(value).collect();
    let for_fortran = "#[unsafe(no_mangle)]\nstatic RANKWIRE_ABI: &Abi = &ABI;\n";
    format!("static ABI: Abi = Abi::new([{}]);\n{for_fortran}", values.join(", "))
}

fn camel_case(words: &str) -> String {
    words.split('_').map(|word| word[..1].to_owned() + &word[1..].to_lowercase()).collect()
}

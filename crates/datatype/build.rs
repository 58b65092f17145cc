//! Compiles the arithmetic on floating-point types that Rust lacks.

fn main() {
    const SOURCE: &str = "src/wide_floats.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    cc::Build::new().file(SOURCE).flag("-ffp-contract=off").flag("-fvisibility=hidden").compile("wide_floats");
}

//! `rankwire bench`. Its figures depend on the machine, so only their form is checked.

use rankwire_bootstrap::host;

use crate::sandbox::sh;

#[test]
fn the_table_has_a_row_for_each_size_and_the_plot_a_line_for_each_column() {
    let outcome = sh("rankwire bench --longest 32 -n 3 -l --svg plot.svg && grep -c polyline plot.svg");
    let lines: Vec<Vec<_>> = outcome.output().lines().map(|line| line.split_whitespace().collect()).collect();
    let [caption, _, short, long, plotted] = &lines[..] else { panic!("{outcome:?}") };
    let here = host::name();
    assert_eq!(caption.join(" "), format!("3 ranks; messages between rank 0 on {here} and rank 2 on {here}"));
    assert_eq!((&short[..2], &long[..2], &plotted[..]), (&["8", "B"][..], &["32", "B"][..], &["4"][..]));
    assert!(long.len() == 6 && long[2..].iter().all(|figure| figure.parse::<f64>().unwrap() > 0.0), "{outcome:?}");
}

#[test]
fn json_takes_the_place_of_the_table() {
    assert!(sh("rankwire bench --json --longest 8").output().starts_with("[\n  {\"bytes\": 8, \"latency_us\": "));
}

#[test]
fn mistakes_are_named() {
    sh("rankwire bench --longest 4").fails(2, &["--longest", "4", "from 8"]);
    sh("rankwire bench --svg").fails(2, &["--svg needs a value"]);
    let alone = sh("rankwire bench -n 1");
    assert!(alone.status == 1 && alone.err.contains("needs 2 ranks"), "{alone:?}");
    assert!(!alone.err.contains("MPI_Finalize"), "{alone:?}");
}

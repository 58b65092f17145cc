//! Text in columns.

/// Indented lines in which the cells of a column start at one place, or end at one if `is_number` says so.
pub fn table(rows: &[Vec<String>], is_number: impl Fn(usize) -> bool) -> Vec<String> {
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| match is_number(column) {
        true => format!("  {text:>width$}"),
        false => format!("  {text:<width$}"),
    };
    rows.iter().map(|row| row.iter().zip(&widths).enumerate().map(cell).collect::<String>().trim_end().into()).collect()
}

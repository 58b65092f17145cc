//! The results as text.

use super::measure::{Results, Row};
use crate::units::size;

/// One thing that is shown for every size.
pub struct Column {
    pub title: &'static str,
    key: &'static str,
    pub value: fn(&Row) -> f64,
}

pub const COLUMNS: [Column; 4] = [
    Column { title: "latency (µs)", key: "latency_us", value: |row| row.latency * 1e6 },
    Column { title: "bandwidth (MB/s)", key: "bandwidth_mb_per_s", value: |row| row.bytes as f64 / row.gap / 1e6 },
    Column { title: "messages per second", key: "messages_per_s", value: |row| row.gap.recip() },
    Column { title: "allreduce (µs)", key: "allreduce_us", value: |row| row.allreduce * 1e6 },
];

/// Three significant digits, or all that come before the point.
fn figure(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).max(0.0) as usize)
}

pub fn table(Results { caption, rows }: &Results) -> String {
    let line = |size: &str, cells: [String; 4]| {
        cells.iter().fold(format!("{size:>7}"), |line, cell| format!("{line}{cell:>21}")) + "\n"
    };
    let head = format!("{caption}\n") + &line("size", COLUMNS.map(|column| column.title.to_owned()));
    rows.iter().fold(head, |table, row| {
        table + &line(&size(row.bytes as u64, 0), COLUMNS.map(|column| figure((column.value)(row))))
    })
}

pub fn json(rows: &[Row]) -> String {
    let object = |row: &Row| {
        let fields = COLUMNS.map(|column| format!("\"{}\": {}", column.key, figure((column.value)(row))));
        format!("  {{\"bytes\": {}, {}}}", row.bytes, fields.join(", "))
    };
    format!("[\n{}\n]\n", rows.iter().map(object).collect::<Vec<_>>().join(",\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_become_the_figures_that_the_titles_name() {
        let rows = [Row { bytes: 2048, latency: 4.567e-7, gap: 2e-7, allreduce: 1.25e-5 }];
        let table = table(&Results { caption: "2 ranks".into(), rows: rows.into() });
        let cells = table.lines().nth(2).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(cells, "2 KiB 0.457 10240 5000000 12.5");
        let object = r#"{"bytes": 2048, "latency_us": 0.457, "bandwidth_mb_per_s": 10240, "messages_per_s": 5000000, "allreduce_us": 12.5}"#;
        assert_eq!(json(&rows), format!("[\n  {object}\n]\n"));
    }
}

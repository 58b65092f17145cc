//! The results as a picture: a panel for each column, with both axes logarithmic.

use super::measure::{Results, Row};
use super::report::{COLUMNS, Column};
use crate::units::size;

const PANEL: (f64, f64) = (400.0, 260.0);
/// The room above the panels.
const CAPTION_HEIGHT: f64 = 24.0;
/// The edges of a panel's drawing area.
const LEFT: f64 = 75.0;
const RIGHT: f64 = 370.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = 225.0;

pub fn svg(Results { caption, rows }: &Results) -> String {
    let placed = |(index, column): (u32, &Column)| {
        let (x, y) = (f64::from(index % 2) * PANEL.0, CAPTION_HEIGHT + f64::from(index / 2) * PANEL.1);
        format!("<g transform='translate({x} {y})'>\n{}</g>\n", panel(column, rows))
    };
    let panels: String = (0..).zip(&COLUMNS).map(placed).collect();
    let (width, height) = (2.0 * PANEL.0, CAPTION_HEIGHT + 2.0 * PANEL.1);
    let caption = caption.replace('&', "&amp;").replace('<', "&lt;");
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LEFT}' y='{CAPTION_HEIGHT}' font-size='14'>{caption}</text>\n{panels}</svg>\n"
    )
}

fn panel(column: &Column, rows: &[Row]) -> String {
    let exponents: Vec<_> = rows.iter().map(|row| (column.value)(row).log10()).collect();
    let low = exponents.iter().copied().fold(f64::INFINITY, f64::min).floor();
    let high = exponents.iter().copied().fold(low + 1.0, f64::max).ceil();
    // The sizes grow by a constant factor.
    let x = |index: usize| LEFT + (RIGHT - LEFT) * index as f64 / (rows.len() - 1).max(1) as f64;
    let y = |exponent: f64| BOTTOM - (BOTTOM - TOP) * (exponent - low) / (high - low);

    let mut parts = vec![format!("<text x='{LEFT}' y='{}' font-weight='bold'>{}</text>", TOP - 14.0, column.title)];
    for exponent in low as i32..=high as i32 {
        let (y, label) = (y(exponent.into()), 10f64.powi(exponent));
        parts.push(format!("<path d='M{LEFT} {y:.1}H{RIGHT}' stroke='#ddd'/>"));
        parts.push(format!("<text x='{}' y='{:.1}' text-anchor='end'>{label}</text>", LEFT - 6.0, y + 4.0));
    }
    for (index, row) in rows.iter().enumerate().step_by(rows.len().div_ceil(6)) {
        parts.push(format!(
            "<text x='{:.1}' y='{}' text-anchor='middle'>{}</text>",
            x(index),
            BOTTOM + 18.0,
            size(row.bytes as u64, 0)
        ));
    }
    let points: Vec<_> = exponents.iter().enumerate().map(|(index, &exponent)| (x(index), y(exponent))).collect();
    let line: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    parts.push(format!("<polyline points='{}' fill='none' stroke='#1f6feb' stroke-width='2'/>", line.join(" ")));
    parts.extend(points.iter().map(|(x, y)| format!("<circle cx='{x:.1}' cy='{y:.1}' r='3' fill='#1f6feb'/>")));
    parts.join("\n") + "\n"
}

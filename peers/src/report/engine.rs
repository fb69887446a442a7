//! The table of an engine's calls.

use super::Table;
use crate::engine::Row;

pub fn engine(rows: &[Row]) -> Table {
    let mut table = Table::new("Case", ["Against", "actkern, ns", "Other, ns", "Speed"]);
    let speeds: Vec<f64> =
        rows.iter().filter(|row| row.is_in_mean).filter_map(Row::speed).collect();
    for row in rows {
        let theirs = row.theirs.map_or_else(str::to_owned, |time| format!("{time:.3}"));
        let speed = row.speed().map(|speed| format!("{speed:.2}")).unwrap_or_default();
        table.push(&row.case, [&row.against, &format!("{:.3}", row.ours), &theirs, &speed]);
    }
    if speeds.len() > 1 {
        let mean = (speeds.iter().map(|speed| speed.ln()).sum::<f64>() / speeds.len() as f64).exp();
        let label = format!("geometric mean of {} norms of rows", speeds.len());
        table.push(label, ["oneDNN", "", "", &format!("{mean:.2}")]);
    }
    table
}

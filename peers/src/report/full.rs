//! Every measurement.

use std::iter::once;

use comfy_table::Table;

use super::{label, table, ulp};
use crate::cliffs::Cliffs;
use crate::compare::{Comparison, Outcome};
use crate::engine::Row;
use crate::inputs::Input;
use crate::peer::Peer;

/// Every peer's time, ratio and error, at one length.
pub fn side_by_side(all: &[Comparison], len: usize, input: Input) -> Table {
    let rows: Vec<_> = all.iter().filter(|row| row.len == len && row.input == input).collect();
    let mut peers = Peer::ALL.to_vec();
    peers.retain(|&peer| rows.iter().any(|row| row.outcome(peer).is_some()));
    let cells = |row: &Comparison| {
        let cells = peers.iter().map(|&peer| Some(cell(row, row.outcome(peer)?)));
        Vec::from_iter(once(row.case.to_string()).chain(cells.map(Option::unwrap_or_default)))
    };
    table(once("Op").chain(peers.iter().map(|peer| peer.name())), rows.into_iter().map(cells))
}

fn cell(row: &Comparison, outcome: &Outcome) -> String {
    let Some(time) = outcome.nanoseconds else { return "wrong".to_owned() };
    let ratio = row.speed(Peer::Actkern, outcome.peer).filter(|_| outcome.peer != Peer::Actkern);
    let ratio = ratio.map(|ratio| format!(" ({ratio:.2})")).unwrap_or_default();
    let error = outcome.ulp.map(|error| format!(" {}", ulp(error))).unwrap_or_default();
    format!("{time:.3}{ratio}{error}")
}

pub fn cliffs(rows: &[Cliffs]) -> Table {
    let cells = |row: &Cliffs| {
        let ratios = row.ratios().map(|ratio| format!("{ratio:.2}"));
        Vec::from_iter(once(label(row.case, row.tier)).chain(ratios))
    };
    table(once("Op").chain(Cliffs::names()), rows.iter().map(cells))
}

pub fn engine(rows: &[Row]) -> Table {
    let cells = |row: &Row| {
        let theirs = row.theirs.map_or_else(str::to_owned, |time| format!("{time:.3}"));
        let speed = row.speed().map(|speed| format!("{speed:.2}")).unwrap_or_default();
        [row.case.clone(), row.against.clone(), format!("{:.3}", row.ours), theirs, speed]
    };
    table(["Case", "Against", "actkern, ns", "Other, ns", "Speed"], rows.iter().map(cells))
}

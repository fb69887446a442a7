//! The measurements as Markdown tables, for the terminal and for docs/performance.md.

mod chart;
mod engine;
mod page;
mod table;
mod targets;

use actkern::{Activation, Exp};
pub use engine::engine;
pub use page::write_page;
use table::Table;
pub use targets::targets;

use crate::case::Case;
use crate::cliffs::{Cliffs, UNUSUAL};
use crate::compare::{Comparison, Outcome};
use crate::inputs::Input;
use crate::peer::Peer;

pub fn machine() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |key: &str| {
        let mut fields = info.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(name, _)| name.trim() == key).map_or("unknown", |(_, value)| value.trim())
    };
    format!(
        "{} (family {}, model {}), one thread, `{}` kernels.",
        field("model name"),
        field("cpu family"),
        field("model"),
        Exp.kernel::<f32>().info().isa().name()
    )
}

fn find(all: &[Comparison], case: Case, len: usize, input: Input) -> Option<&Comparison> {
    all.iter().find(|row| row.case == case && row.len == len && row.input == input)
}

/// Every peer's time, ratio and error, at one length.
pub fn side_by_side(all: &[Comparison], len: usize, input: Input) -> Table {
    let rows: Vec<_> = all.iter().filter(|row| row.len == len && row.input == input).collect();
    let mut peers = Peer::NAMED.to_vec();
    peers.retain(|(peer, _)| rows.iter().flat_map(|row| &row.outcomes).any(|o| o.peer == *peer));
    let mut table = Table::new("Op", peers.iter().map(|&(_, name)| name));
    for row in rows {
        let cells = peers.iter().map(|(peer, _)| {
            let outcome = row.outcomes.iter().find(|outcome| outcome.peer == *peer);
            outcome.map(|outcome| cell(row, outcome)).unwrap_or_default()
        });
        table.push(row.case, cells);
    }
    table
}

fn cell(row: &Comparison, outcome: &Outcome) -> String {
    let Some(time) = outcome.nanoseconds else { return "wrong".to_owned() };
    let ratio = row.speed(Peer::Actkern, outcome.peer).filter(|_| outcome.peer != Peer::Actkern);
    let ratio = ratio.map(|ratio| format!(" ({ratio:.2})")).unwrap_or_default();
    let error = match outcome.ulp {
        None => String::new(),
        Some(ulp @ ..10.0) => format!(" {ulp:.1}"),
        Some(ulp @ ..1000.0) => format!(" {ulp:.0}"),
        Some(ulp) => format!(" {ulp:.0e}"),
    };
    format!("{time:.3}{ratio}{error}")
}

/// The speed relative to XNNPACK at each length: the accurate tier's, then the fast tier's.
fn by_size(all: &[Comparison], input: Input) -> Table {
    let mut table = Table::new("Op", crate::SIZES);
    for case in Case::all() {
        let cells = crate::SIZES.map(|len| {
            let Some(row) = find(all, case, len, input) else { return String::new() };
            let tiers = row.outcomes.iter().filter(|outcome| outcome.peer.is_ours());
            let speeds = tiers.filter_map(|tier| row.speed(tier.peer, Peer::Xnnpack));
            speeds.map(|speed| format!("{speed:.2}")).collect::<Vec<_>>().join(" / ")
        });
        if cells.iter().any(|cell| !cell.is_empty()) {
            table.push(case, cells);
        }
    }
    table
}

pub fn cliffs(rows: &[Cliffs]) -> Table {
    let mut table = Table::new("Op", UNUSUAL.map(Input::name).into_iter().chain(["in place"]));
    for row in rows {
        let ratios = row.unusual().chain([row.in_place()]);
        table.push(targets::label(row.case, row.tier), ratios.map(|ratio| format!("{ratio:.2}")));
    }
    table
}

//! The page's tables. They choose among the wins, but not among the losses.

use std::iter::once;

use comfy_table::Table;

use super::groups::{GROUPS, Group};
use super::{find, label, table, ulp};
use crate::case::{Case, Type};
use crate::cliffs::Cliffs;
use crate::compare::Comparison;
use crate::engine::Row;
use crate::peer::Peer::{self, Actkern, ActkernFast, Libmvec, Onednn, Plain, Rten, Tract, Xnnpack};
use crate::{CACHED, HUGE, SIZES};

/// Equal speeds can read this low.
const TIE: f64 = 0.97;
const COMMON_OPS: &str = "relu exp sigmoid silu tanh gelu softmax";
/// The engine's cases that are shown even where they do not lose.
const COMMON_CALLS: [&str; 8] = [
    "f32 rms_norm, rows of 4096",
    "f32 layer_norm, rows of 4096",
    "f32 softmax, rows of 1024",
    "softmax update, 64 x 256",
    "causal softmax, 2048 x 2048",
    "swiglu, f32 to bf16",
    "gated silu",
    "biased gelu, rows of 1024",
];

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// Nanoseconds per element of the ops that models use most.
pub fn times(all: &[Comparison]) -> Table {
    let columns = [
        (Type::F32, Actkern),
        (Type::F32, ActkernFast),
        (Type::F16, Actkern),
        (Type::Bf16, Actkern),
        (Type::F32, Plain),
    ];
    let cells = |op: &'static str| {
        let times = columns.map(|(dtype, peer)| {
            let time = find(all, Case { dtype, op }, CACHED)?.outcome(peer)?.nanoseconds?;
            Some(format!("{time:.2}"))
        });
        once(op.to_owned()).chain(times.map(Option::unwrap_or_default))
    };
    table(
        ["Op", "f32", "f32, fast", "f16", "bf16", "Plain f32 loop"],
        COMMON_OPS.split(' ').map(cells),
    )
}

/// Each group's mean speed at each length, and its slowest op's where that loses.
pub fn against_xnnpack(all: &[Comparison]) -> Table {
    let cell = |group: &Group, len: usize| {
        let speed = |(case, tier)| find(all, case, len)?.speed(tier, Xnnpack);
        let Some(speeds) = group.members().map(speed).collect::<Option<Vec<f64>>>() else {
            return "wrong".to_owned();
        };
        let (mean, least) = (geometric_mean(&speeds), speeds.iter().copied().fold(TIE, f64::min));
        if least < TIE && speeds.len() > 1 {
            format!("{mean:.2} ({least:.2})")
        } else {
            format!("{mean:.2}")
        }
    };
    let lengths = SIZES.map(|len| if len == HUGE { "16M".to_owned() } else { len.to_string() });
    let rows = GROUPS
        .iter()
        .map(|group| once(group.title.to_owned()).chain(SIZES.map(|len| cell(group, len))));
    table(once("Kernels".to_owned()).chain(lengths), rows)
}

/// Over the f32 and bf16 cases that each library has.
pub fn against_the_others(all: &[Comparison]) -> Table {
    let cells = |peer: Peer| {
        let cases =
            Case::all().into_iter().filter(|case| [Type::F32, Type::Bf16].contains(&case.dtype));
        let speed = |case| Some((case, find(all, case, CACHED)?.speed(Actkern, peer)?));
        let speeds = Vec::from_iter(cases.filter_map(speed));
        let (slowest, least) = speeds.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let mean = geometric_mean(&Vec::from_iter(speeds.iter().map(|&(_, speed)| speed)));
        let least = format!("{least:.2}, {slowest}");
        Some([peer.name().to_owned(), speeds.len().to_string(), format!("{mean:.2}"), least])
    };
    let rows = [Onednn, Rten, Tract, Libmvec].into_iter().filter_map(cells);
    table(["Library", "Cases", "Mean speed", "Least"], rows)
}

/// Every op whose accurate tier some library beats, with both errors.
pub fn losses(all: &[Comparison]) -> Table {
    let cells = |row: &Comparison, peer: Peer| {
        let speed = row.speed(Actkern, peer).filter(|&speed| speed < TIE)?;
        let error = |peer| Some(ulp(row.outcome(peer)?.ulp?));
        let (case, name, speed) =
            (row.case.to_string(), peer.name().to_owned(), format!("{speed:.2}"));
        Some([case, name, speed, error(Actkern)?, error(peer)?])
    };
    let rows = Case::all().into_iter().filter_map(|case| find(all, case, CACHED));
    let rows = rows.flat_map(|row| {
        let peers = row.outcomes.iter().map(|outcome| outcome.peer);
        peers.filter(|peer| !peer.is_ours()).filter_map(move |peer| cells(row, peer))
    });
    table(["Op", "Against", "Speed", "actkern's ULP", "Its ULP"], rows)
}

/// The op that each kind of input slows most.
pub fn cliffs(rows: &[Cliffs]) -> Table {
    let cells = |(index, name): (usize, &str)| {
        let ratios = rows.iter().filter_map(|row| Some((row, row.ratios().nth(index)?)));
        let (row, most) = ratios.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some([name.to_owned(), format!("{most:.2}"), label(row.case, row.tier)])
    };
    table(["Input", "Most time", "Op"], Cliffs::names().enumerate().filter_map(cells))
}

pub fn engine(rows: &[Row]) -> Table {
    let cells = |row: &Row| {
        let is_common = COMMON_CALLS.contains(&row.case.as_str());
        let speed = row.speed().filter(|&speed| is_common || speed < TIE)?;
        Some([row.case.clone(), row.against.clone(), format!("{speed:.2}")])
    };
    table(["Call", "Against", "Speed"], rows.iter().filter_map(cells))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::Outcome;
    use crate::inputs::Input;

    fn comparison(op: &'static str, ours: f64, theirs: f64) -> Comparison {
        let outcome = |peer, time, ulp| Outcome { peer, nanoseconds: Some(time), ulp: Some(ulp) };
        let outcomes = vec![outcome(Actkern, ours, 1.5), outcome(Rten, theirs, 3e6)];
        Comparison {
            case: Case { dtype: Type::F32, op },
            len: CACHED,
            input: Input::Uniform,
            outcomes,
        }
    }

    fn rows(table: &Table) -> Vec<String> {
        let cells = |row: &comfy_table::Row| Vec::from_iter(row.cell_iter().map(|c| c.content()));
        table.row_iter().map(|row| cells(row).join("; ")).collect()
    }

    #[test]
    fn a_loss_shows_beside_a_mean_that_wins() {
        let all = [comparison("exp", 1.0, 8.0), comparison("gelu", 2.0, 1.0)];
        assert_eq!(rows(&against_the_others(&all)), ["rten-vecmath; 2; 2.00; 0.50, f32 gelu"]);
        assert_eq!(rows(&losses(&all)), ["f32 gelu; rten-vecmath; 0.50; 1.5; 3e6"]);
    }
}

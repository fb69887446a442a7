//! The tables of the accuracy page. The page is its own store: cells without new results stay.

use std::collections::BTreeMap;

use actkern::{DType, Isa, KernelInfo, Tier};
use anyhow::{Context, Result, bail};

use super::arithmetic::NATIVE;
use super::rounding::round_up;
use crate::catalog;
use crate::ulp::report::{Measured, Sweep};

const OPS: &[&str] = &[
    "Op",
    "f32, FMA",
    "f32, no FMA",
    "f32, fast",
    "f16",
    "f16, fast",
    "f16, native",
    "bf16",
    "Worst f32 input, FMA",
];
const RANGES: &[&str] = &["Kernels", "Inputs", "Max ULP", "Worst input"];

/// Sweeps of all inputs go to the table of ops, and sweeps of a range to the table of kernels.
/// `None` if the results fill no cell.
pub fn update(page: &str, ops: &BTreeMap<String, Vec<Sweep>>) -> Result<Option<String>> {
    let mut op_rows = Vec::new();
    let mut range_rows = BTreeMap::<String, Vec<(&Sweep, &Measured)>>::new();
    for (op, sweeps) in ops {
        let results =
            sweeps.iter().flat_map(|sweep| sweep.kernels.iter().map(move |kernel| (sweep, kernel)));
        let (ranged, whole): (Vec<_>, Vec<_>) =
            results.partition(|(sweep, _)| sweep.range.is_some());
        op_rows.extend(op_row(op, &whole));
        for (sweep, kernel) in ranged {
            let stem = kernel.name.rsplit_once("_x").map_or(kernel.name.as_str(), |(stem, _)| stem);
            range_rows
                .entry(stem.trim_end_matches("_asm").to_owned())
                .or_default()
                .push((sweep, kernel));
        }
    }
    let range_rows: Vec<Cells> =
        range_rows.iter().filter_map(|(stem, results)| range_row(stem, results)).collect();
    if op_rows.is_empty() && range_rows.is_empty() {
        return Ok(None);
    }
    merge(&merge(page, OPS, op_rows)?, RANGES, range_rows).map(Some)
}

/// One row of a table. The first cell is the key, and `None` keeps what the page has.
type Cells = Vec<Option<String>>;

fn op_row(op: &str, results: &[(&Sweep, &Measured)]) -> Option<Cells> {
    let picks = |dtype: &str, tier: &str, is_wanted: &dyn Fn(&Measured) -> bool| {
        worst(results.iter().copied().filter(|(sweep, kernel)| {
            kernel.pick && sweep.dtype == dtype && kernel.tier == tier && is_wanted(kernel)
        }))
    };
    let (has_fma, is_native) =
        (!fma_reuses_a_lower_level(op), |kernel: &Measured| kernel.variant.starts_with(NATIVE));
    let columns = [
        picks("f32", "accurate", &|kernel| kernel.fma == has_fma),
        picks("f32", "accurate", &|kernel| !kernel.fma),
        picks("f32", "fast", &|_| true),
        picks("f16", "accurate", &|_| true),
        picks("f16", "fast", &|kernel| !is_native(kernel)),
        picks("f16", "fast", &is_native),
        picks("bf16", "accurate", &|_| true),
    ];
    let input = columns[0].as_ref().map(|[_, input]| input.clone());
    let bounds = columns.map(|column| column.map(|[bound, _]| bound));
    let has_news = bounds.iter().any(Option::is_some);
    has_news.then(|| [Some(op.to_owned())].into_iter().chain(bounds).chain([input]).collect())
}

/// Whether this CPU's ISAs with FMA run the same f32 kernel as those without.
fn fma_reuses_a_lower_level(op: &str) -> bool {
    let with_fma = Isa::all().filter(|isa| isa.has_fma() && isa.is_supported()).last();
    let mut picks = catalog::current().tables().map(|table| table.best_up_to(with_fma));
    let is_wanted = |pick: &&'static KernelInfo| {
        (pick.op(), pick.dtype(), pick.tier()) == (op, DType::F32, Tier::Accurate)
            && catalog::is_basic(pick)
    };
    with_fma.is_some() && picks.find(is_wanted).is_some_and(|pick| !pick.isa().has_fma())
}

fn range_row(stem: &str, results: &[(&Sweep, &Measured)]) -> Option<Cells> {
    let range = results.last()?.0.range.as_ref()?;
    let [bound, input] =
        worst(results.iter().copied().filter(|(sweep, _)| sweep.range.as_ref() == Some(range)))?;
    Some([format!("`{stem}`"), format!("`{range}`"), bound, input].map(Some).to_vec())
}

/// The cells for the largest error and its input.
fn worst<'a>(
    results: impl Iterator<Item = (&'a Sweep, &'a Measured)> + Clone,
) -> Option<[String; 2]> {
    let mark = if results.clone().any(|(sweep, _)| sweep.stride > 1) { " (sampled)" } else { "" };
    let (_, kernel) = results.max_by(|a, b| a.1.max_ulp.total_cmp(&b.1.max_ulp))?;
    let input = kernel.worst_input.as_ref().map_or("-".to_owned(), |input| format!("`{input}`"));
    Some([format!("{}{mark}", round_up(kernel.max_ulp, kernel.ceiling)), input])
}

fn merge(page: &str, headings: &[&str], news: Vec<Cells>) -> Result<String> {
    if news.is_empty() {
        return Ok(page.to_owned());
    }
    let heading = format!("| {} |", headings.join(" | "));
    let mut lines: Vec<String> = page.split('\n').map(str::to_owned).collect();
    let found = lines.windows(2).position(|pair| pair[0] == heading && pair[1].starts_with("|-"));
    let start = found.with_context(|| format!("it has no table headed `{heading}`"))? + 2;
    let end = start + lines[start..].iter().take_while(|line| line.starts_with('|')).count();

    let mut rows: Vec<String> = lines.drain(start..end).collect();
    if let Some(row) = rows.iter().find(|row| cells(row).len() != headings.len()) {
        bail!("the row `{row}` does not have {} cells", headings.len());
    }
    for news in news {
        let key = news[0].as_deref().unwrap_or_default();
        let index = rows.iter().position(|row| cells(row)[0] == key).unwrap_or_else(|| {
            let index = rows.iter().take_while(|row| cells(row)[0] < key).count();
            rows.insert(index, "| - ".repeat(headings.len()) + "|");
            index
        });
        let old = cells(&rows[index]);
        let new = old.iter().zip(&news).map(|(old, new)| new.as_deref().unwrap_or(old));
        let new: Vec<&str> = new.collect();
        if new != old {
            rows[index] = format!("| {} |", new.join(" | "));
        }
    }
    lines.splice(start..start, rows);
    Ok(lines.join("\n"))
}

fn cells(row: &str) -> Vec<&str> {
    row.trim().trim_matches('|').split('|').map(str::trim).collect()
}

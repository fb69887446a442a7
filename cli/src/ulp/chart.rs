//! Error against input, for `--svg`.

use std::collections::BTreeMap;

use super::inputs::Interval;
use super::job::{Job, Outcome};
use crate::plot::{Line, Panel};

/// The inputs that are drawn in place of a missing or infinite end of `--range`.
const WINDOW: f64 = 20.0;
const COLUMNS: f64 = 200.0;

/// The largest error in each column, with one line for each set of kernels that gave the same results.
pub fn panel(job: &Job, outcome: &Outcome, range: Option<Interval>) -> Option<Panel> {
    let bins = job.bins?;
    let (low, high) =
        range.map_or((-WINDOW, WINDOW), |Interval(low, high)| (low.into(), high.into()));
    let low = if low.is_finite() { low } else { high.clamp(f32::MIN.into(), 0.0) - WINDOW };
    let high = if high.is_finite() { high } else { low.max(0.0) + WINDOW };
    let high = if high > low { high } else { low + low.abs().max(1.0) };
    let column_width = (high - low) / COLUMNS;

    let twins = &outcome.twins.0;
    let line = |index: usize| {
        let mut columns = BTreeMap::<u32, f64>::new();
        for (&bin, &ulp) in &outcome.tallies[index].profile {
            let x = f64::from(job.inputs.ranks.value(bins.start(bin)));
            if (low..=high).contains(&x) {
                let known = columns.entry(((x - low) / column_width).round() as u32).or_default();
                *known = known.max(ulp);
            }
        }
        let name = job.entries[index].kernel.name();
        let others = twins.iter().filter(|&&twin| twin == index).count() - 1;
        Line {
            label: if others == 0 { name.to_owned() } else { format!("{name} +{others}") },
            points: columns
                .into_iter()
                .map(|(column, ulp)| (low + f64::from(column) * column_width, ulp))
                .collect(),
        }
    };
    let lines = (0..twins.len()).filter(|&index| twins[index] == index).map(line).collect();
    Some(Panel { title: job.title(), x: low..high, lines })
}

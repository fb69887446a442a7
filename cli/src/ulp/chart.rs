//! Error against input, for `--svg`.

use std::collections::BTreeMap;

use actkern_harness::judge::Judge;

use super::inputs::Interval;
use super::job::{Job, Outcome};
use crate::plot::{Line, Panel};

/// The inputs that are drawn in place of a missing or infinite end of `--range`.
const WINDOW: f64 = 20.0;
const COLUMNS: f64 = 200.0;
const MILLIONTH: f64 = 1e-6;

/// Whether the kernel is excused so much that its error in ULP would be drawn as 0.
pub fn is_absolute(judge: &Judge) -> bool {
    judge.excused_error() >= 0.1 * MILLIONTH
}

/// The largest error in each column, with one line for each set of kernels that gave the same results.
pub fn panels(job: &Job, outcome: &Outcome, range: Option<Interval>) -> Vec<Panel> {
    let Some(bins) = job.bins else { return Vec::new() };
    let (low, high) =
        range.map_or((-WINDOW, WINDOW), |Interval(low, high)| (low.into(), high.into()));
    let low = if low.is_finite() { low } else { high.clamp(f32::MIN.into(), 0.0) - WINDOW };
    let high = if high.is_finite() { high } else { low.max(0.0) + WINDOW };
    let high = if high > low { high } else { low + low.abs().max(1.0) };
    let column_width = (high - low) / COLUMNS;

    let twins = &outcome.twins.0;
    let line = |index: usize, unit: f64| {
        let mut columns = BTreeMap::<u32, f64>::new();
        for (&bin, &error) in &outcome.tallies[index].profile {
            let x = f64::from(job.inputs.ranks.value(bins.start(bin)));
            if (low..=high).contains(&x) {
                let known = columns.entry(((x - low) / column_width).round() as u32).or_default();
                *known = known.max(error / unit);
            }
        }
        let name = job.entries[index].kernel.name();
        let others = twins.iter().filter(|&&twin| twin == index).count() - 1;
        Line {
            label: if others == 0 { name.to_owned() } else { format!("{name} +{others}") },
            points: columns
                .into_iter()
                .map(|(column, error)| (low + f64::from(column) * column_width, error))
                .collect(),
        }
    };
    let kinds = [(false, "largest error, ULP", 1.0), (true, "absolute error / 1e-6", MILLIONTH)];
    let panels = kinds.map(|(absolute, y_unit, unit)| {
        let drawn = (0..twins.len()).filter(|&index| {
            twins[index] == index && is_absolute(&job.entries[index].judge) == absolute
        });
        let lines = drawn.map(|index| line(index, unit)).collect();
        Panel { title: job.title(), x: low..high, y_unit, lines }
    });
    panels.into_iter().filter(|panel| !panel.lines.is_empty()).collect()
}

//! Error against input, for `--svg`.

use std::collections::BTreeMap;

use super::inputs::{Inputs, Interval};
use super::job::{Job, Outcome};
use crate::plot::{Line, Panel};

/// The inputs that are drawn in place of a missing or infinite end of `--range`.
const WINDOW: f64 = 20.0;
const COLUMNS: f64 = 200.0;

/// Equal slices of a sweep's ranks.
#[derive(Clone, Copy)]
pub struct Bins {
    first: u32,
    shift: u32,
}

impl Bins {
    /// Up to 2^17 bins, which for all of f32 is 256 to each power of two.
    pub fn new(inputs: &Inputs) -> Self {
        let width = inputs.span.end().saturating_sub(*inputs.span.start());
        Self { first: *inputs.span.start(), shift: (32 - width.leading_zeros()).saturating_sub(17) }
    }

    pub fn of(self, rank: u32) -> u32 {
        (rank - self.first) >> self.shift
    }

    fn start(self, bin: u32) -> u32 {
        self.first + (bin << self.shift)
    }
}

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

//! `actkern record`.

mod page;
mod spec;

use std::collections::BTreeMap;
use std::path::PathBuf;

use actkern::__private::CATALOG;
use anyhow::{Context, Result, ensure};

use crate::output;
use crate::ulp::report::Sweep;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination").required(true).multiple(true))]
pub struct Args {
    /// Files that hold the output of `actkern ulp --json`
    #[arg(value_name = "RESULTS", required = true)]
    results: Vec<PathBuf>,
    /// Update these ops' rows in a page such as docs/accuracy.md
    #[arg(long, value_name = "FILE", group = "destination")]
    table: Option<PathBuf>,
    /// Update `max_ulp` and `rules.worst` in a folder such as kernel-specs
    #[arg(long, value_name = "FOLDER", group = "destination")]
    specs: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut ops = BTreeMap::<String, Vec<Sweep>>::new();
    for path in &args.results {
        let sweeps: Vec<Sweep> =
            serde_json::from_str(&output::read_file(path)?).with_context(|| {
                format!("{} is not the output of `actkern ulp --json`", path.display())
            })?;
        let has_bounds = |sweep: &Sweep| {
            ["plain", "binary"].contains(&sweep.form.as_str()) && sweep.dtype != "u8"
        };
        for sweep in sweeps.into_iter().filter(has_bounds) {
            check(&sweep).with_context(|| format!("cannot record {}", path.display()))?;
            ops.entry(sweep.op.clone()).or_default().push(sweep);
        }
    }
    ensure!(
        !ops.is_empty(),
        "the results have nothing to record; gated, bias and u8 kernels have no bounds of their own"
    );

    // Every file is worked out before any is written.
    let mut files = Vec::new();
    if let Some(path) = &args.table {
        let page = page::update(&output::read_file(path)?, &ops);
        files.push((
            path.clone(),
            page.with_context(|| format!("cannot update {}", path.display()))?,
        ));
    }
    if let Some(folder) = &args.specs {
        for (op, sweeps) in &ops {
            let path = folder.join("ops").join(format!("{op}.toml"));
            let spec = spec::update(&output::read_file(&path)?, sweeps, &spec::arithmetics_of(op));
            let spec = spec.with_context(|| format!("cannot update {}", path.display()))?;
            files.push((path, spec));
        }
    }
    for (path, text) in files {
        output::write_file(&path, &text)?;
        output::print(format_args!("wrote {}", path.display()))?;
    }
    Ok(())
}

fn check(sweep: &Sweep) -> Result<()> {
    ensure!(CATALOG.op(&sweep.op).is_some(), "this build has no op `{}`", sweep.op);
    ensure!(sweep.params.is_empty(), "`{}` was not measured at its default parameters", sweep.op);
    for kernel in &sweep.kernels {
        let (name, ulp) = (&kernel.name, kernel.max_ulp);
        let rules = Vec::from_iter(kernel.breaches.keys().cloned()).join(", ");
        ensure!(rules.is_empty(), "`{name}` breaks edge rules: {rules}");
        let ceiling = kernel.ceiling.unwrap_or(f64::INFINITY);
        ensure!(ulp <= ceiling, "`{name}` reaches {ulp:.4} ULP, above its ceiling of {ceiling:.2}");
    }
    Ok(())
}

/// The error, rounded up to two decimals, or to as many more as keep it within `ceiling`.
fn round_up(ulp: f64, ceiling: Option<f64>) -> f64 {
    let mut candidates = (2..8).map(|decimals| {
        let scale = 10_f64.powi(decimals);
        let bound = (ulp * scale).ceil() / scale;
        // Kernels hold their bounds as f32.
        if f64::from(bound as f32) >= ulp { bound } else { ((ulp * scale).ceil() + 1.0) / scale }
    });
    candidates.find(|&bound| ceiling.is_none_or(|ceiling| bound <= ceiling)).unwrap_or(ulp)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_round_up_but_not_past_the_ceiling() {
        assert_eq!(
            [0.0, 0.5, 0.5001, 1.234, 0.7].map(|ulp| round_up(ulp, None)),
            [0.0, 0.5, 0.51, 1.24, 0.71]
        );
        assert_eq!(round_up(0.9952, Some(1.0_f64.next_down())), 0.996);
    }
}

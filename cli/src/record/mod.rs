//! `actkern record`.

mod arithmetic;
mod bounds;
mod page;
pub mod rounding;
mod spec;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use actkern_codegen::__private::Part;
use anyhow::{Context, Result, ensure};

use crate::files::{self, Edit};
use crate::sources::{self, Checkout, Fingerprints};
use crate::ulp::DEFAULT_SECOND;
use crate::ulp::report::Sweep;
use crate::{folder, output};

#[derive(clap::Args)]
pub struct Args {
    /// Files that hold the output of `actkern ulp --json`
    #[arg(value_name = "RESULTS", required_unless_present = "table")]
    results: Vec<PathBuf>,
    /// The folder, such as kernel-specs, whose `max_ulp` and `rules.worst` to update
    #[arg(long, value_name = "DIR")]
    specs: PathBuf,
    /// Also write the table of all the folder's bounds into a page such as docs/accuracy.md
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let bounds = |part: Part| anyhow::Ok(folder::generator(&args.specs, part)?.bounds()?);
    let results = read(args)?;
    let ops = Vec::from_iter(results.keys().cloned());
    let listed = if ops.is_empty() { Vec::new() } else { bounds(Part { ops, ..Part::default() })? };

    // Every file is worked out before any is written.
    let (mut edits, mut drafts) = (Vec::new(), BTreeMap::new());
    for (op, sweeps) in &results {
        let path = args.specs.join("ops").join(format!("{op}.toml"));
        let mut edit = Edit::open(&path)?;
        let listed = listed.iter().find(|listed| listed.op == *op);
        let listed = listed.with_context(|| format!("`{op}` is not an element-wise op"))?;
        let spec = spec::update(&edit.text, listed, sweeps);
        edit.text = spec.with_context(|| format!("cannot update {}", path.display()))?;
        drafts.insert(op.clone(), edit.text.clone());
        edits.push(edit);
    }
    if let Some(path) = &args.table {
        let mut edit = Edit::open(path)?;
        let page = page::update(&edit.text, &bounds(Part { drafts, ..Part::default() })?);
        edit.text = page.with_context(|| format!("cannot update {}", path.display()))?;
        edits.push(edit);
    }
    files::save(&edits)?;
    edits.iter().try_for_each(|edit| match edit.is_changed() {
        true => output::print(format_args!("wrote {}", edit.path.display())),
        false => output::print(format_args!("{} needs no change", edit.path.display())),
    })
}

/// The results that set bounds, checked, by op.
fn read(args: &Args) -> Result<BTreeMap<String, Vec<Sweep>>> {
    let checkout = Checkout::read(&args.specs)?;
    let mut ops = BTreeMap::<String, Vec<Sweep>>::new();
    for path in &args.results {
        let sweeps: Vec<Sweep> = serde_json::from_str(&files::read(path)?).with_context(|| {
            format!("{} is not the output of `actkern ulp --json`", path.display())
        })?;
        let has_bounds = |sweep: &Sweep| {
            ["plain", "binary"].contains(&sweep.form.as_str()) && sweep.dtype != "u8"
        };
        for mut sweep in sweeps.into_iter().filter(has_bounds) {
            let states_ceiling = match sweep.is_of_a_folder {
                true => checkout.states_ceiling(&sweep.op),
                false => sources::states_ceiling(&sweep.op),
            };
            if !states_ceiling {
                drop_guessed_ceilings(&mut sweep);
            }
            (check_is_fresh(&sweep, &checkout, &args.specs).and_then(|()| check(&sweep)))
                .with_context(|| format!("cannot record {}", path.display()))?;
            ops.entry(sweep.op.clone()).or_default().push(sweep);
        }
    }
    ensure!(
        !ops.is_empty() || args.results.is_empty(),
        "the results have nothing to record; only the plain form of an element-wise op on floats has measured bounds"
    );
    Ok(ops)
}

/// A spec with no `ceiling` promises nothing yet in f32, and only its tier's standard in 16 bits.
fn drop_guessed_ceilings(sweep: &mut Sweep) {
    for kernel in &mut sweep.kernels {
        kernel.ceiling = match (sweep.dtype.as_str(), kernel.tier.as_str()) {
            ("f32", _) => None,
            ("f16", "fast") => kernel.ceiling,
            _ => kernel.ceiling.and(Some(1.0_f64.next_down())),
        };
    }
}

fn check_is_fresh(sweep: &Sweep, checkout: &Checkout, folder: &Path) -> Result<()> {
    let op = &sweep.op;
    ensure!(
        !sweep.sources.is_empty(),
        "the results do not say which specs they are of; run `actkern ulp {op}` again"
    );
    let matches = |now: &Fingerprints, place: &str| {
        let changes = sources::changes(&sweep.sources, now).join(", ");
        ensure!(
            changes.is_empty(),
            "the results for `{op}` are stale: since they were measured, {changes} changed in {place}; \
             rebuild, and run `actkern ulp {op}` again"
        );
        Ok(())
    };
    if !sweep.is_of_a_folder {
        matches(&sources::built(op), "this build")?;
    }
    // This program may itself be older than the specs.
    matches(&checkout.fingerprints(op), &folder.display().to_string())
}

fn check(sweep: &Sweep) -> Result<()> {
    ensure!(sweep.params.is_empty(), "`{}` was not measured at its default parameters", sweep.op);
    // At a second input such as 1, a product is exact, which would pass for a bound of 0.
    ensure!(
        sweep.second.is_none_or(|second| second as f32 == DEFAULT_SECOND),
        "`{}` was not measured at the default second input; sweep without `--second`",
        sweep.op
    );
    for kernel in &sweep.kernels {
        let (name, ulp) = (&kernel.name, kernel.max_ulp);
        let rules = Vec::from_iter(kernel.breaches.keys().cloned()).join(", ");
        ensure!(rules.is_empty(), "`{name}` breaks edge rules: {rules}");
        let ceiling = kernel.ceiling.unwrap_or(f64::INFINITY);
        ensure!(ulp <= ceiling, "`{name}` reaches {ulp:.4} ULP, above its ceiling of {ceiling:.2}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ulp::report::Measured;

    #[test]
    fn a_guessed_ceiling_refuses_no_f32_result() {
        let sweep = |dtype: &str| Sweep {
            op: "elu".to_owned(),
            dtype: dtype.to_owned(),
            kernels: vec![Measured { max_ulp: 3.0, ceiling: Some(1.0), ..Measured::default() }],
            ..Sweep::default()
        };
        for (mut sweep, is_recordable) in [(sweep("f32"), true), (sweep("f16"), false)] {
            assert!(check(&sweep).is_err());
            drop_guessed_ceilings(&mut sweep);
            assert_eq!(check(&sweep).is_ok(), is_recordable);
        }
    }
}

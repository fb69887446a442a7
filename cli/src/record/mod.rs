//! `actkern record`.

mod arithmetic;
mod bounds;
mod page;
pub mod rounding;
mod spec;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use actkern::__private::Reference;
use anyhow::{Context, Result, ensure};

use crate::files::{self, Edit};
use crate::sources::{self, Checkout, Fingerprints};
use crate::ulp::DEFAULT_SECOND;
use crate::ulp::report::Sweep;
use crate::{catalog, output};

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

fn read(path: &Path) -> Result<Vec<Sweep>> {
    serde_json::from_str(&files::read(path)?)
        .with_context(|| format!("{} is not the output of `actkern ulp --json`", path.display()))
}

#[cfg(feature = "generator")]
impl Args {
    /// The results of `ulp --specs` are recorded with the same kernels.
    pub fn request(&self) -> Result<Option<crate::folder::Request>> {
        let sweeps =
            self.results.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?.concat();
        if !sweeps.iter().any(|sweep| sweep.is_of_a_folder) {
            return Ok(None);
        }
        let specs = self.specs.clone().or_else(|| specs_beside(self.table.as_ref()?));
        ensure!(specs.is_some(), "these results are of a folder's kernels; name it with `--specs`");
        let ops = Vec::from_iter(sweeps.into_iter().map(|sweep| sweep.op));
        let request = crate::folder::Args { specs, all: false }.request(&ops);
        Ok(request.map(crate::folder::Request::on_every_isa))
    }
}

pub fn run(args: &Args) -> Result<()> {
    let mut ops = BTreeMap::<String, Vec<Sweep>>::new();
    for path in &args.results {
        let sweeps = read(path)?;
        let has_bounds = |sweep: &Sweep| {
            ["plain", "binary"].contains(&sweep.form.as_str()) && sweep.dtype != "u8"
        };
        for mut sweep in sweeps.into_iter().filter(has_bounds) {
            if !sources::states_ceiling(&sweep.op) {
                drop_guessed_ceilings(&mut sweep);
            }
            check(&sweep).with_context(|| format!("cannot record {}", path.display()))?;
            ops.entry(sweep.op.clone()).or_default().push(sweep);
        }
    }
    ensure!(
        !ops.is_empty(),
        "the results have nothing to record; only the plain form of an element-wise op on floats has measured bounds"
    );

    // Every file is worked out before any is written.
    let mut edits = Vec::new();
    if let Some(path) = &args.table {
        let mut edit = Edit::open(path)?;
        let page = page::update(&edit.text, &ops);
        match page.with_context(|| format!("cannot update {}", path.display()))? {
            Some(page) => edit.text = page,
            None => ensure!(args.specs.is_some(), "the results have no kernel that dispatch picks"),
        }
        edits.push(edit);
    }
    if let Some(folder) = &args.specs {
        for (op, sweeps) in &ops {
            let path = folder.join("ops").join(format!("{op}.toml"));
            let mut edit = Edit::open(&path)?;
            let spec = spec::update(&edit.text, op, sweeps);
            edit.text = spec.with_context(|| format!("cannot update {}", path.display()))?;
            edits.push(edit);
        }
    }
    // This program may itself be older than the specs.
    if let Some(folder) = args.specs.clone().or_else(|| specs_beside(args.table.as_ref()?)) {
        let checkout = Checkout::read(&folder)?;
        for sweep in ops.values().flatten() {
            check_sources(sweep, &checkout.fingerprints(&sweep.op), &folder.display().to_string())?;
        }
    }
    files::save(&edits)?;
    edits.iter().try_for_each(|edit| match edit.is_changed() {
        true => output::print(format_args!("wrote {}", edit.path.display())),
        false => output::print(format_args!("{} needs no change", edit.path.display())),
    })
}

/// The specs of the checkout that a page such as docs/accuracy.md is in.
fn specs_beside(page: &Path) -> Option<PathBuf> {
    let page = page.canonicalize().ok()?;
    page.ancestors().map(|folder| folder.join("kernel-specs")).find(|specs| specs.is_dir())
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

fn check_sources(sweep: &Sweep, now: &Fingerprints, place: &str) -> Result<()> {
    let changes = sources::changes(&sweep.sources, now).join(", ");
    ensure!(
        changes.is_empty(),
        "the results for `{0}` are stale: since they were measured, {changes} changed in {place}; \
         rebuild, and run `actkern ulp {0}` again",
        sweep.op
    );
    Ok(())
}

fn check(sweep: &Sweep) -> Result<()> {
    let op = catalog::current()
        .op(&sweep.op)
        .with_context(|| format!("this build has no op `{}`", sweep.op))?;
    ensure!(
        !matches!(op.reference, Reference::Rows { .. }),
        "`{}` is a row op, which `actkern ulp` does not sweep",
        sweep.op
    );
    ensure!(
        !sweep.sources.is_empty(),
        "the results do not say which specs they are of; run `actkern ulp {}` again",
        sweep.op
    );
    check_sources(sweep, &sources::built(&sweep.op), "this build")?;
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
            sources: sources::built("elu"),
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

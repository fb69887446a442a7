//! `actkern fit`: from an op's `exact` to a measured formula.

// From the mathematics to the file: exact, precise, shape and sample say what the function is; algebra,
// rewrite, inner, minimax and approximation make forms of it; search and patches choose among plans,
// which lower, assemble and source write as formulas, and machine and trial try; job, measure and draft finish.
mod algebra;
mod approximation;
mod assemble;
mod draft;
mod exact;
mod inner;
mod interval;
mod job;
mod lower;
mod machine;
mod measure;
mod minimax;
mod patches;
mod plan;
mod precise;
mod rewrite;
mod sample;
mod search;
mod shape;
mod source;
mod tables;
mod trial;
mod variables;

use std::path::PathBuf;
use std::process::ExitCode;

use actkern_codegen::__private::{Part, Workbench};
use anyhow::{Context, Result, ensure};

use self::draft::Spec;
use self::job::Job;
use crate::files::{self, Edit};
use crate::folder::generator;
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// The ops to fit, or with --tables, parts of tables' names [default: all that need it]
    #[arg(value_name = "OP")]
    names: Vec<String>,
    /// The folder that holds ops/
    #[arg(long, value_name = "DIR", default_value = "kernel-specs")]
    specs: PathBuf,
    /// Refit the tables in math/ from their `fit` records instead
    #[arg(long)]
    tables: bool,
    /// Write nothing: print each spec before it is measured, or with --tables, fail if one would change
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.tables {
        let has_changed = tables::run(&args.specs, &args.names, args.dry_run)?;
        return Ok(if has_changed && args.dry_run { ExitCode::FAILURE } else { ExitCode::SUCCESS });
    }
    let workbench = Workbench::open(&generator(&args.specs, Part::default())?)?;
    let mut names = args.names.clone();
    if names.is_empty() {
        for op in workbench.ops() {
            // A fault in one `exact` is reported in its turn.
            let is_due = workbench.problem(op).map_or(true, |problem| {
                problem.is_some_and(|problem| !problem.has_formula || problem.is_stale)
            });
            names.extend(is_due.then(|| op.to_owned()));
        }
    }
    if names.is_empty() {
        output::note("every op has a formula; name one to fit it again");
    }
    // One op that cannot be fitted does not hold up the others.
    let mut failed = 0;
    for op in &names {
        if let Err(error) = fit(args, op).with_context(|| format!("cannot fit `{op}`")) {
            output::error(&error);
            failed += 1;
        }
    }
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::from(2) })
}

fn fit(args: &Args, op: &str) -> Result<()> {
    let folder = &args.specs;
    // The spec is opened first, so that any edit from here on stops the write.
    let edit = Edit::open(&folder.join("ops").join(format!("{op}.toml")));
    let workbench = Workbench::open(&generator(folder, Part::default())?)?;
    let problem = workbench.problem(op)?.context("it has no `exact`")?;
    let mut edit = edit?;
    let spec = Spec::parse(op, &edit.text)?;
    ensure!(
        !problem.has_formula || spec.is_as_fitted(),
        "its formula, or a key marked as from `fit`, was written or edited by hand, and would be lost; \
         to fit it, remove `formula`, any `formulas`, and the mark on each key that is yours"
    );
    // An earlier fit's limits are no part of the problem.
    let spec = spec.unfitted();
    let drafts = [(op.to_owned(), spec.text())].into();
    let job = Job {
        workbench: &Workbench::open(&generator(folder, Part { drafts, ..Part::default() })?)?,
        folder,
        op,
        problem: &problem,
        spec: &spec,
        is_dry: args.dry_run,
    };
    edit.text = job.run()?;
    if args.dry_run {
        return output::print(edit.text);
    }
    let path = edit.path.display().to_string();
    files::save(&[edit])?;
    output::print(format_args!("wrote {path}"))
}

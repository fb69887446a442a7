//! `actkern ulp`.

mod bins;
mod block;
mod call;
mod chart;
mod codes;
mod inputs;
mod job;
mod reference;
pub mod report;
mod screen;
mod tally;
mod threads;

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use actkern::__private::{OpInfo, Params};
use actkern::DType;
use actkern_harness::form::Form;
use actkern_harness::judge::Judge;
use anyhow::{Context, Result, bail, ensure};

use self::bins::Bins;
use self::inputs::{Inputs, Interval};
use self::job::{Entry, Job};
use self::report::Sweep;
use crate::catalog::{self, Kernel};
use crate::{files, folder, hex, output, pattern, plot};

pub const DEFAULT_SECOND: f32 = 0.3;

#[derive(clap::Args)]
pub struct Args {
    /// Words of a kernel's name, or a glob
    #[arg(value_name = "PATTERN", required = true)]
    pub patterns: Vec<String>,
    #[command(flatten)]
    pub folder: crate::folder::Args,
    /// Only the inputs from A to B, both included; decimal or hexadecimal, as in -0x1.154244p+4..-0
    #[arg(long, value_name = "A..B", allow_hyphen_values = true)]
    range: Option<Interval>,
    /// Only every Nth f32 input, and the special and known worst ones
    #[arg(long, value_name = "N", default_value = "1")]
    stride: NonZeroU32,
    /// Only the kernels that dispatch picks on some CPU
    #[arg(long)]
    picks: bool,
    /// The gated and bias forms too, which take much longer
    #[arg(long)]
    all_forms: bool,
    /// Set a parameter; the bound is then the op's ceiling
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = parse_param)]
    params: Vec<(String, f32)>,
    /// The second input of kernels that have one
    #[arg(long, value_name = "VALUE", default_value_t = DEFAULT_SECOND, allow_hyphen_values = true, value_parser = hex::parse)]
    second: f32,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also draw error against input
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

fn parse_param(text: &str) -> Result<(String, f32)> {
    let (name, value) =
        text.split_once('=').context("a parameter is NAME=VALUE, such as alpha=0.5")?;
    Ok((name.to_owned(), hex::parse(value)?))
}

pub fn run(args: &Args) -> Result<ExitCode> {
    ensure!(args.second.is_finite(), "`--second` must be finite");
    args.svg.as_deref().map(files::destination).transpose()?;
    let (bytes, kernels): (Vec<Kernel>, Vec<_>) =
        args.kernels()?.into_iter().partition(|kernel| kernel.dtype() == DType::U8);
    let groups = kernels.chunk_by(|a, b| (a.op(), a.signature()) == (b.op(), b.signature()));
    let mut jobs = groups.map(|kernels| args.job(kernels)).collect::<Result<Vec<_>>>()?;
    jobs.retain(|job| job.inputs.count() > 0);
    ensure!(
        !jobs.is_empty() || !bytes.is_empty(),
        "the range has no input of these kernels' types and domains"
    );

    let threads =
        args.threads.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let progress = output::progress(jobs.iter().map(|job| job.inputs.count()).sum())?;
    let (mut sweeps, mut panels) = (Vec::new(), Vec::new());
    for job in &jobs {
        progress.set_message(job.title());
        let outcome = threads::run(job, threads, &progress)?;
        let sweep = Sweep::new(job, &outcome, &args.params_for(job.op)?, args.range);
        if !args.json {
            progress.suspend(|| output::print(sweep.text(&job.title())))?;
        }
        sweeps.push(sweep);
        panels.extend(chart::panels(job, &outcome, args.range));
    }
    drop(progress);
    for kernels in bytes.chunk_by(|a, b| a.op() == b.op()) {
        let sweep = codes::sweep(kernels)?;
        if !args.json {
            output::print(sweep.text(&format!("u8 {}, where an ULP is one code", sweep.op)))?;
        }
        sweeps.push(sweep);
    }

    let measured = || sweeps.iter().flat_map(|sweep| &sweep.kernels);
    let (total, failed) = (measured().count(), measured().filter(|kernel| !kernel.passed).count());
    if args.json {
        output::print_json(&sweeps)?;
    } else {
        output::print(
            "In each table, kernels with the same number under `bits` gave the same results on every input.",
        )?;
    }
    if let Some(path) = &args.svg {
        files::write(path, &plot::lines("input", &panels)?)?;
    }
    output::note(format_args!("{} of {total} kernels keep their bounds and rules", total - failed));
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Args {
    fn kernels(&self) -> Result<Vec<Kernel>> {
        let mut kernels = pattern::select_runnable(&self.patterns)?;
        let unjudged =
            kernels.iter().map(|kernel| kernel.op()).find(|op| !folder::has_reference(op));
        if let Some(op) = unjudged {
            bail!(
                "`{op}` has no `exact`, and its `reference` is in your crate, out of this command's reach"
            );
        }
        let can_sweep = |kernel: &Kernel| kernel.dtype() == DType::U8 || Form::of(kernel).is_some();
        let skipped = kernels.iter().filter(|kernel| !can_sweep(kernel));
        let skipped = BTreeSet::from_iter(skipped.map(|kernel| catalog::family(kernel)));
        if !skipped.is_empty() {
            let message = format!(
                "`ulp` does not sweep {}: it takes no row op, and no form with mixed types or further \
                 inputs; `cargo test --test kernels` checks those",
                Vec::from_iter(skipped).join(", ")
            );
            kernels.retain(can_sweep);
            ensure!(!kernels.is_empty(), message);
            output::note(format_args!("note: {message}"));
        }
        // These options are about floats.
        let takes_bytes = self.range.is_none() && self.params.is_empty() && self.svg.is_none();
        kernels.retain(|kernel| takes_bytes || kernel.dtype() != DType::U8);
        ensure!(
            !kernels.is_empty(),
            "none of the matching kernels is an element-wise function of floats; `--range`, `--param` and `--svg` need one"
        );
        kernels.retain(|kernel| !self.picks || catalog::is_pick(kernel));
        ensure!(
            !kernels.is_empty(),
            "dispatch picks none of the matching kernels; leave out `--picks`"
        );
        let is_basic = |kernel: &Kernel| catalog::is_basic(kernel);
        if !self.all_forms && kernels.iter().any(is_basic) {
            kernels.retain(is_basic);
        }
        Ok(kernels)
    }

    fn job(&self, kernels: &[Kernel]) -> Result<Job> {
        let op = catalog::op_of(kernels[0])?;
        let params = self.params_for(op)?;
        let entry = |&kernel: &Kernel| Entry { kernel, judge: Judge::new(kernel, op, params) };
        let entries: Vec<Entry> = kernels.iter().map(entry).collect();
        let domain = entries[0].judge.rules().domain;
        let inputs =
            Inputs::new(kernels[0].dtype(), self.range, self.stride.get(), domain, op.worst);
        let bins = self.svg.is_some().then(|| Bins::new(&inputs));
        Ok(Job { op, entries, inputs, second: self.second.into(), bins })
    }

    fn params_for(&self, op: &OpInfo) -> Result<Params> {
        let mut params = op.example;
        for (name, value) in &self.params {
            let Some(index) = op.param_names.iter().position(|known| known == name) else {
                let known = if op.param_names.is_empty() {
                    "none".to_owned()
                } else {
                    op.param_names.join(", ")
                };
                bail!("`{}` has no parameter `{name}`; it has {known}", op.name);
            };
            params[index] = *value;
        }
        ensure!(
            (op.is_valid)(&params),
            "these parameters are invalid for `{}`, so no kernel would run",
            op.name
        );
        Ok(params)
    }
}

//! Times actkern beside other activation libraries. `scripts/peers` sets it up and runs it.

mod case;
mod cliffs;
mod compare;
mod contender;
mod engine;
mod inputs;
mod peer;
mod report;
mod timing;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::{Parser, ValueEnum};

use crate::case::Case;
use crate::cliffs::Cliffs;
use crate::compare::Comparison;
use crate::engine::{Job, Row};
use crate::inputs::Input;
use crate::peer::{Libraries, Peer};

/// Input and output together fit in a first-level cache.
const CACHED: usize = 4096;
const TINY: usize = 7;
const HUGE: usize = 1 << 24;
const SIZES: [usize; 5] = [TINY, 100, CACHED, 65_536, HUGE];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// actkern beside its peers
    Peers,
    /// actkern on unusual inputs, and in place
    Cliffs,
    /// Norms, attention, epilogues, conversions and fused forms
    Engine,
}

/// Times actkern beside other activation libraries. Each filter takes a list with commas.
#[derive(Parser)]
#[command(name = "scripts/peers")]
struct Options {
    /// Ops, such as `gelu`, or with a dtype, such as `f16_elu`, or parts of the engine cases' names [default: all]
    #[arg(long, value_delimiter = ',')]
    op: Vec<String>,
    /// Lengths in elements, for the comparison with peers
    #[arg(long, value_delimiter = ',', default_values_t = SIZES, value_parser = length)]
    size: Vec<usize>,
    /// What to time besides actkern, in the comparison with peers [default: all]
    #[arg(long, value_delimiter = ',')]
    peer: Vec<Peer>,
    /// Inputs for the comparison with peers
    #[arg(long, value_delimiter = ',', default_value = "uniform,outliers")]
    input: Vec<Input>,
    /// Parts of the benchmark
    #[arg(long, value_delimiter = ',', default_value = "peers,cliffs,engine")]
    only: Vec<Section>,
    /// How long to sample each op at each length, in each pass
    #[arg(long, default_value_t = 40)]
    millis: u64,
    /// How often to go over all the ops
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..))]
    passes: u32,
    /// Also rewrite the tables in docs/performance.md, and its chart
    #[arg(long, conflicts_with_all = ["op", "size", "peer", "input", "only"])]
    write: bool,
    /// The shared library that holds XNNPACK
    #[arg(long, hide = true)]
    xnnpack: PathBuf,
    /// The shared library that holds oneDNN
    #[arg(long, hide = true)]
    onednn: Option<PathBuf>,
}

fn length(text: &str) -> Result<usize> {
    let len = text.parse()?;
    ensure!((1..=4 * HUGE).contains(&len), "a length is from 1 to {}", 4 * HUGE);
    Ok(len)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (cases, jobs) = chosen(&options)?;
    let libraries = Libraries::open(&options.xnnpack, options.onednn.as_deref())?;
    println!("{}", report::machine());

    let mut engine = measure_engine(&options, &jobs, &libraries)?;
    let (mut comparisons, mut cliffs) = measure(&options, &cases, &libraries, &options.size)?;
    // A busy spell can outlast one op's turn. The longest inputs take too long to repeat as often.
    for pass in 1..options.passes {
        let sizes = options.size.iter().copied().filter(|&len| len < HUGE || pass == 1);
        let again = measure(&options, &cases, &libraries, &sizes.collect::<Vec<_>>())?;
        again
            .0
            .iter()
            .for_each(|again| comparisons.iter_mut().for_each(|best| best.improve(again)));
        cliffs.iter_mut().zip(&again.1).for_each(|(best, again)| best.improve(again));
        let again = measure_engine(&options, &jobs, &libraries)?;
        engine.iter_mut().zip(&again).for_each(|(best, again)| best.improve(again));
    }

    for round in comparisons.chunk_by(|a, b| (a.len, a.input) == (b.len, b.input)) {
        let (len, input) = (round[0].len, round[0].input);
        println!("\n{}, {len} elements: ns per element (time / actkern's) ULP", input.name());
        println!("{}", report::full::side_by_side(&comparisons, len, input));
    }
    if !cliffs.is_empty() {
        println!("\nTime relative to uniform input, {} elements", cliffs::LEN);
        println!("{}", report::full::cliffs(&cliffs));
    }
    if !engine.is_empty() {
        println!("\nIn an engine: ns per result, and the other's time / actkern's");
        println!("{}", report::full::engine(&engine));
    }
    if options.write {
        report::write_page(&comparisons, &cliffs, &engine)?;
    }
    Ok(())
}

/// One pass over everything that the options ask for, at these lengths.
fn measure(
    options: &Options,
    cases: &[Case],
    libraries: &Libraries,
    sizes: &[usize],
) -> Result<(Vec<Comparison>, Vec<Cliffs>)> {
    let budget = Duration::from_millis(options.millis);
    let (mut comparisons, mut cliffs) = (Vec::new(), Vec::new());
    for &len in sizes.iter().filter(|_| options.only.contains(&Section::Peers)) {
        for &input in &options.input {
            let round = compare::Round { len, input, peers: &options.peer, budget };
            // Of the longest, only what the page shows is timed unless ops are named.
            let is_shown =
                |case| len < HUGE || input == Input::Uniform && peer::xnnpack::computes(case);
            for &case in cases.iter().filter(|&&case| is_shown(case) || !options.op.is_empty()) {
                comparisons.push(round.run(case, libraries)?);
            }
        }
    }
    if options.only.contains(&Section::Cliffs) {
        // Its samples are long, and there are eight kinds.
        cliffs.extend(cases.iter().flat_map(|&case| cliffs::measure(case, 4 * budget)));
    }
    Ok((comparisons, cliffs))
}

/// One pass over the engine's cases.
fn measure_engine(options: &Options, jobs: &[Job], libraries: &Libraries) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for job in jobs {
        rows.extend(job.measure(libraries, Duration::from_millis(options.millis))?);
    }
    Ok(rows)
}

/// What `--op` names, in the sections that `--only` asks for.
fn chosen(Options { op: names, only, .. }: &Options) -> Result<(Vec<Case>, Vec<Job>)> {
    let has_ops = only.iter().any(|&section| section != Section::Engine);
    let mut cases = if has_ops { Case::all() } else { Vec::new() };
    let mut jobs = if only.contains(&Section::Engine) { Job::all() } else { Vec::new() };
    let is_named = |case: &Case, name: &str| {
        name == case.op || name == format!("{}_{}", case.dtype.name(), case.op)
    };
    for name in names {
        if !cases.iter().any(|case| is_named(case, name))
            && !jobs.iter().any(|job| job.is_named(name))
        {
            let ops = cases.iter().map(|case| case.to_string().replace(' ', "_"));
            let known: Vec<_> =
                ops.chain(jobs.iter().map(|job| format!("`{}`", job.name))).collect();
            bail!("no op `{name}`; there are {}", known.join(", "));
        }
    }
    cases.retain(|case| names.is_empty() || names.iter().any(|name| is_named(case, name)));
    jobs.retain(|job| names.is_empty() || names.iter().any(|name| job.is_named(name)));
    Ok((cases, jobs))
}

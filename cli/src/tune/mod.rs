//! `actkern tune`.

mod choice;
mod file;

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use wildmatch::WildMatch;

use self::choice::Candidate;
use self::file::{Evidence, Tuned};
use crate::catalog::{self, Kernel};
use crate::machine::{self, Cpu};
use crate::{output, pattern, timing, workload};

/// Elements per call: a whole number of blocks at any usual unroll, in buffers that fit L1.
const LEN: usize = 3072;
/// A busy spell can last seconds, so each contest is held this often, with the others between.
const ROUNDS: u32 = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Tune only the ops, types and ISAs of the kernels that match [default: all]
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,
    /// The file to update
    #[arg(long, value_name = "FILE", default_value = "kernel-specs/tuned.toml")]
    file: PathBuf,
    /// How long to time each candidate for
    #[arg(long, value_name = "MS", default_value_t = 15)]
    millis: u32,
    /// Print the picks, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(
        cfg!(feature = "sweep"),
        "this build lacks the candidates; run `cargo run --release -p actkern-cli --features sweep -- tune`"
    );
    if let Some(sign) = machine::emulator() {
        bail!("an emulator's timings say nothing about a real CPU: {sign}");
    }
    if !args.dry_run {
        output::check_destination(&args.file)?;
    }
    let mut tuned = Tuned::read(&args.file)?;
    let contests = contests(&pattern::select_runnable(&args.patterns)?);
    ensure!(!contests.is_empty(), "no matching kernel is a candidate in this build");
    timing::warn_of_debug_build();

    let cpu = Cpu::detect();
    let timed = time(&contests, Duration::from_millis(args.millis.into()))?;
    let mut rows = Vec::new();
    for (kernels, candidates) in contests.iter().zip(timed) {
        let Some(pick) = choice::choose(&candidates) else { continue };
        // 32-bit and 64-bit ARM share these ISAs' names but not their kernels.
        let arch = pick.isa.name().starts_with("neon").then_some(env::consts::ARCH);
        tuned.set(&Evidence { arch, cpu: &cpu.name, method: "measured" }, pick)?;
        let before = kernels.iter().zip(&candidates).find(|(kernel, _)| catalog::is_pick(kernel));
        let change = before
            .filter(|(_, before)| before.name != pick.name)
            .map(|(_, before)| format!("{} at {:.4}", before.name, before.cost));
        rows.push([
            pick.name.clone(),
            format!("{:.4}", pick.cost),
            kernels.len().to_string(),
            change.unwrap_or_default(),
        ]);
    }

    output::print(format_args!(
        "{cpu}\n\n{}",
        output::table(["pick", ">ns/element", ">candidates", "replaces"], rows)
    ))?;
    if !args.dry_run {
        output::write_file(&args.file, &tuned.text())?;
        output::note(format_args!("wrote {}; the next build uses it", args.file.display()));
    }
    Ok(())
}

/// All the eligible kernels of each family and ISA that `wanted` touches.
fn contests(wanted: &[Kernel]) -> Vec<Vec<Kernel>> {
    // Outside `ACTKERN_SWEEP` a build has only the old picks and the pinned kernels.
    let narrowed = option_env!("ACTKERN_SWEEP").filter(|globs| !globs.trim().is_empty());
    let is_swept = |kernel: Kernel| {
        narrowed.is_none_or(|globs| {
            globs.split(',').any(|glob| WildMatch::new(glob.trim()).matches(kernel.name()))
        })
    };
    let is_wanted = |kernel: &Kernel| {
        is_swept(kernel) && wanted.iter().any(|other| other.name() == kernel.name())
    };
    let mut eligible = catalog::all();
    eligible.retain(|kernel| kernel.row().eligible);
    let contests =
        eligible.chunk_by(|a, b| (catalog::family(a), a.isa()) == (catalog::family(b), b.isa()));
    // A level that reuses a lower one's pick has only pinned assembly, which would win unopposed.
    let contests = contests.filter(|kernels| kernels.iter().any(|kernel| catalog::is_pick(kernel)));
    contests.filter(|kernels| kernels.iter().any(is_wanted)).map(<[Kernel]>::to_vec).collect()
}

/// The candidates of each contest, at their best round.
fn time(contests: &[Vec<Kernel>], each: Duration) -> Result<Vec<Vec<Candidate>>> {
    let untimed = |kernel: &Kernel| Candidate {
        name: kernel.name().to_owned(),
        isa: kernel.isa(),
        unroll: kernel.unroll(),
        is_assembly: kernel.is_assembly(),
        cost: f64::INFINITY,
    };
    let mut timed: Vec<Vec<_>> =
        contests.iter().map(|kernels| kernels.iter().map(untimed).collect()).collect();
    let progress = output::progress(contests.len() as u64 * u64::from(ROUNDS))?;
    for _ in 0..ROUNDS {
        for (kernels, candidates) in contests.iter().zip(&mut timed) {
            progress.set_message(catalog::family(kernels[0]));
            let entrants: Vec<_> = kernels.iter().copied().map(Some).collect();
            let budget = each * kernels.len() as u32 / ROUNDS;
            let times = timing::race(&mut *workload::of(kernels[0], LEN)?, &entrants, budget);
            for (candidate, time) in candidates.iter_mut().zip(times) {
                candidate.cost = candidate.cost.min(time / LEN as f64);
            }
            progress.inc(1);
        }
    }
    Ok(timed)
}

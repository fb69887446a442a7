//! `actkern tune`.

mod choice;
mod contest;
mod destination;
pub mod estimates;
mod file;
mod obsolete;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use actkern_harness::workload::DEFAULT_COLS;
use anyhow::{Context, Result, bail, ensure};

use self::choice::Candidate;
use self::contest::{Contest, Entries};
use self::file::{MEASURED, Pick, Tuned};
use crate::catalog::{self, Kernel};
use crate::machine::{self, Cpu};
use crate::{output, timing};

/// Elements per call: a whole number of blocks at any common unroll, in buffers that fit L1.
const LEN: usize = 3072;
/// A busy spell can last seconds, so each contest is held this often, with the others between.
const ROUNDS: u32 = 5;
const RIGHT_BUILD: &str = "run `cargo run --release -p actkern-cli --features sweep -- tune`";

#[derive(clap::Args)]
pub struct Args {
    /// Tune only the ops and types that match, at the level that this CPU dispatches unless a
    /// pattern names an ISA [default: all]
    #[arg(value_name = "PATTERN")]
    pub patterns: Vec<String>,
    #[command(flatten)]
    pub folder: crate::folder::Args,
    /// The file to update [default: tuned.toml, in the folder of --specs or else in kernel-specs]
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// How long to time each candidate for
    #[arg(long, value_name = "MS", default_value_t = 15)]
    millis: u32,
    /// Print the picks, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(skip = option_env!("ACTKERN_SWEEP").filter(|_| cfg!(feature = "generator")))]
    swept: Option<&'static str>,
}

impl Args {
    fn file(&self) -> PathBuf {
        let folder = self.folder.specs.as_deref().unwrap_or("kernel-specs".as_ref());
        self.file.clone().unwrap_or(folder.join("tuned.toml"))
    }
}

/// Whether this build has the variants and unrolls that are not picks.
fn has_candidates() -> bool {
    cfg!(feature = "sweep") || crate::folder::facts().is_some_and(|facts| facts.has_every_kernel)
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(
        args.dry_run || timing::is_release_build(),
        "a debug build's timings say nothing about a release; {RIGHT_BUILD}"
    );
    ensure!(has_candidates(), "this build lacks the candidates; {RIGHT_BUILD}");
    if let Some(sign) = machine::emulator() {
        bail!("an emulator's timings say nothing about a real CPU: {sign}");
    }
    timing::warn_of_debug_build();
    let each = Duration::from_millis(args.millis.into());
    tune(args, &Cpu::detect(), |contests| time(contests, each))
}

fn tune(
    args: &Args,
    cpu: &Cpu,
    time: impl FnOnce(&[Contest]) -> Result<Vec<Vec<Candidate>>>,
) -> Result<()> {
    // A dry run works anywhere, and then stands on this build's picks.
    let has_file = !args.dry_run || args.file().exists();
    let at_start = if has_file { destination::open(&args.file())?.1 } else { Tuned::parse("")? };
    let entries = Entries::new(&args.patterns, args.swept, &at_start, &cpu.name)?;
    let (contests, explanations) = (&entries.contests, entries.explanations().join("\n"));
    ensure!(!contests.is_empty(), "no matching kernel is a candidate\n{explanations}");
    let ops = BTreeSet::from_iter(contests.iter().map(|contest| contest.kernels[0].op()));
    if !args.dry_run {
        destination::check_specs(&args.file(), ops.clone())?;
    }

    let timed = time(contests)?;
    let (mut rows, mut winners) = (Vec::new(), Vec::new());
    for (contest, candidates) in contests.iter().zip(&timed) {
        let standing = standing(contest, candidates, &at_start)?;
        let winner = choice::choose(candidates, standing);
        let change = (winner.name != standing.name)
            .then(|| format!("{} at {:.4}", standing.name, standing.cost()));
        rows.push([
            winner.name.to_owned(),
            format!("{:.4}", winner.cost()),
            candidates.len().to_string(),
            change.unwrap_or_default(),
        ]);
        winners.push((contest.slot(), winner));
    }
    let table = output::table(["pick", ">ns/element", ">candidates", "replaces"], rows);
    output::print(format_args!("{cpu}\n\n{table}"))?;
    if !explanations.is_empty() {
        output::note(explanations);
    }
    if args.dry_run {
        return Ok(());
    }

    // Timing takes minutes, in which anything may have been edited.
    destination::check_specs(&args.file(), ops)?;
    let (edit, mut tuned) = destination::open(&args.file())?;
    for (slot, winner) in winners {
        let picks = tuned.picks(slot);
        if picks != at_start.picks(slot) {
            output::note(format_args!(
                "note: the pick for {} on {} was edited meanwhile, and stays as edited",
                slot.family, slot.isa
            ));
        } else if !picks.iter().any(|pick| (pick.name, pick.method) == (winner.name, MEASURED)) {
            let (name, cost) = (winner.name, winner.cost());
            tuned.set(slot, Pick { name, cost, cpu: &cpu.name, method: MEASURED })?;
        }
    }
    let has_every_kernel =
        has_candidates() && args.swept.is_none_or(|globs| globs.trim().is_empty());
    obsolete::drop_picks(&mut tuned, &args.file(), has_every_kernel)?;
    destination::save(edit, &tuned)
}

/// The file's pick, or else this build's. Of two, dispatch takes the one in assembly.
fn standing<'a>(contest: &Contest, timed: &'a [Candidate], tuned: &Tuned) -> Result<&'a Candidate> {
    let picks = tuned.picks(contest.slot());
    let precedence = |(kernel, _): &(&Kernel, _)| {
        let is_in_file = picks.iter().any(|pick| pick.name == kernel.name());
        (is_in_file, is_in_file || catalog::is_pick(kernel), kernel.is_assembly())
    };
    let standing = contest.kernels.iter().zip(timed).max_by_key(precedence);
    standing.map(|(_, candidate)| candidate).context("a contest has no candidate")
}

fn untimed(kernel: &Kernel) -> Candidate {
    let (name, unroll, is_assembly) = (kernel.name(), kernel.unroll(), kernel.is_assembly());
    Candidate { name, unroll, is_assembly, rounds: Vec::new() }
}

/// The candidates of each contest.
fn time(contests: &[Contest], each: Duration) -> Result<Vec<Vec<Candidate>>> {
    let mut timed: Vec<Vec<_>> =
        contests.iter().map(|contest| contest.kernels.iter().map(untimed).collect()).collect();
    let progress = output::progress(contests.len() as u64 * u64::from(ROUNDS))?;
    for _ in 0..ROUNDS {
        for (Contest { kernels }, candidates) in contests.iter().zip(&mut timed) {
            progress.set_message(catalog::family(kernels[0]));
            let entrants: Vec<_> = kernels.iter().copied().map(Some).collect();
            let budget = each * kernels.len() as u32 / ROUNDS;
            let mut workload = catalog::workload(kernels[0], LEN, DEFAULT_COLS);
            let times = timing::race(&mut workload, &entrants, budget);
            for (candidate, time) in candidates.iter_mut().zip(times) {
                candidate.rounds.push(time / workload.elements() as f64);
            }
            progress.inc(1);
        }
    }
    Ok(timed)
}

#[cfg(test)]
mod tests;

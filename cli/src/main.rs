//! The `actkern` command: lists, times, checks and tunes the kernels.

mod catalog;
mod files;
mod hex;
mod layout;
mod list;
mod machine;
mod output;
mod pattern;
mod plot;
mod record;
mod sources;
mod sweep;
mod timing;
mod tune;
mod ulp;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

/// Lists, times, checks and tunes actkern's SIMD activation kernels.
///
/// A PATTERN is whole words of a kernel's name (elu, f16_gelu, relu_avx2) or a glob over the whole
/// name ('f32_*_x32').
#[derive(Parser)]
#[command(name = "actkern", version)]
enum Command {
    /// Show kernels, whether this CPU runs them, and which one dispatch picks
    List(list::Args),
    /// Time kernels against each other and against a plain loop
    Sweep(sweep::Args),
    /// Measure the error of kernels on every input, and check their bounds and edge rules
    Ulp(ulp::Args),
    /// Write saved `ulp --json` results into the accuracy table or the specs
    Record(record::Args),
    /// Time every candidate and write the quickest to tuned.toml
    Tune(tune::Args),
    /// Write the picks of scripts/estimate-picks to tuned.toml
    #[command(hide = true)]
    SaveEstimates(tune::estimates::Args),
}

fn main() -> ExitCode {
    run(&Command::parse()).unwrap_or_else(|error| {
        output::note(format_args!("error: {error:#}"));
        ExitCode::from(2)
    })
}

fn run(command: &Command) -> Result<ExitCode> {
    // The library only warns, but here a mistyped cap would mark the wrong picks.
    actkern::__private::cap_from_env().context("ACTKERN_MAX_ISA")?;
    match command {
        Command::List(args) => list::run(args)?,
        Command::Sweep(args) => sweep::run(args)?,
        Command::Ulp(args) => return ulp::run(args),
        Command::Record(args) => record::run(args)?,
        Command::Tune(args) => tune::run(args)?,
        Command::SaveEstimates(args) => tune::estimates::run(args)?,
    }
    Ok(ExitCode::SUCCESS)
}

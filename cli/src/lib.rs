//! The `actkern` command: fits, lists, times, checks and tunes kernels.

#![cfg_attr(
    not(feature = "generator"),
    allow(dead_code, reason = "`fit` and `record` use the rest")
)]

mod catalog;
mod check;
mod files;
#[cfg(feature = "generator")]
mod fit;
mod folder;
mod hex;
mod layout;
mod list;
mod machine;
mod output;
mod pattern;
mod plot;
#[cfg(feature = "generator")]
mod record;
mod sources;
mod sweep;
mod timing;
mod tune;
mod ulp;

use std::process::ExitCode;

// A program for `--specs` depends on this crate alone, under the name `actkern`.
#[doc(hidden)]
pub use actkern::__private;
use anyhow::{Context, Result};
use clap::Parser;

/// Fits, lists, times, checks and tunes SIMD activation kernels: actkern's, or with --specs your own.
///
/// A PATTERN is whole words of a kernel's name (elu, f16_gelu, relu_avx2) or a glob over the whole
/// name ('f32_*_x32').
#[derive(Parser)]
#[command(name = "actkern", version)]
enum Command {
    /// Turn each spec's `exact` into a formula within its budget, measured on every input
    #[cfg(feature = "generator")]
    Fit(fit::Args),
    /// Show kernels, whether this CPU runs them, and which one dispatch picks
    List(list::Args),
    /// Time kernels against each other and against a plain loop
    Sweep(sweep::Args),
    /// Measure the error of kernels on every input, and check their bounds and edge rules
    Ulp(ulp::Args),
    /// Write saved `ulp --json` results into the specs, and their bounds into a table
    #[cfg(feature = "generator")]
    Record(record::Args),
    /// Time every candidate and write the quickest to tuned.toml
    Tune(tune::Args),
    /// Put every kernel through the checks of the tests
    #[command(hide = true)]
    Check,
    /// Write the picks of scripts/estimate-picks to tuned.toml
    #[command(hide = true)]
    SaveEstimates(tune::estimates::Args),
}

/// Runs the command line on these kernels.
#[doc(hidden)]
pub fn main(kernels: &'static __private::Catalog) -> ExitCode {
    catalog::set(kernels);
    run(&Command::parse()).unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::from(2)
    })
}

fn run(command: &Command) -> Result<ExitCode> {
    // The library only warns, but here a mistyped cap would mark the wrong picks.
    actkern::__private::cap_from_env().context("ACTKERN_MAX_ISA")?;
    #[cfg(feature = "generator")]
    if let Some(request) = command.request() {
        return folder::delegate(&request);
    }
    match command {
        #[cfg(feature = "generator")]
        Command::Fit(args) => return fit::run(args),
        Command::List(args) => list::run(args)?,
        Command::Sweep(args) => sweep::run(args)?,
        Command::Ulp(args) => return ulp::run(args),
        #[cfg(feature = "generator")]
        Command::Record(args) => record::run(args)?,
        Command::Tune(args) => tune::run(args)?,
        Command::Check => return check::run(),
        Command::SaveEstimates(args) => tune::estimates::run(args)?,
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(feature = "generator")]
impl Command {
    /// What it needs built, if it is for a folder's kernels.
    fn request(&self) -> Option<folder::Request> {
        match self {
            Self::List(args) => {
                args.folder.request(&args.patterns).map(folder::Request::on_every_isa)
            }
            Self::Sweep(args) => args.folder.request(&args.patterns),
            Self::Ulp(args) => args.folder.request(&args.patterns),
            Self::Tune(args) => {
                args.folder.request(&args.patterns).map(folder::Request::with_every_kernel)
            }
            Self::Fit(_) | Self::Record(_) | Self::Check | Self::SaveEstimates(_) => None,
        }
    }
}

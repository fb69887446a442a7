//! The checks of a crate's own test, which `fit` runs before it writes a formula.

use std::process::ExitCode;

use actkern_harness::check::{Checker, Effort};
use anyhow::Result;

use crate::{catalog, output};

/// Prints the first failure.
pub fn run() -> Result<ExitCode> {
    let checker = Checker::new(catalog::current(), Effort::Native);
    for kernel in catalog::all().into_iter().filter(|kernel| kernel.isa().is_supported()) {
        if let Err(fault) = checker.check(kernel) {
            output::print(format_args!("{}: {fault}", kernel.name()))?;
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}

//! The tests of the API and the harness that are the same on every ISA. They are slow to compile, so
//! only a few emulated targets build them. They take the variables of the `kernels` tests.

#[path = "../common/mod.rs"]
mod common;

mod activation;
mod any;
mod builder;
mod derivatives;
mod faulty;
mod fused;
mod names;
mod op_traits;
mod prelu;
mod references;
mod refusals;
mod released_manual;
mod strided;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use self::common::{child, failures, fixture, samples, settings, trials};

fn main() -> ExitCode {
    if let Some(role) = child::role() {
        match role.as_str() {
            "read-past-the-end" => faulty::check_reader::<1>(),
            "read-before-the-start" => faulty::check_reader::<-1>(),
            _ => {}
        }
        return ExitCode::SUCCESS;
    }
    let groups: &[fn() -> Vec<Trial>] = &[
        activation::trials,
        any::trials,
        builder::trials,
        derivatives::trials,
        faulty::trials,
        fused::trials,
        names::trials,
        op_traits::trials,
        prelu::trials,
        references::trials,
        refusals::trials,
        released_manual::trials,
        strided::trials,
    ];
    let trials = groups.iter().flat_map(|group| group()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

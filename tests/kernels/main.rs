//! The tests of the kernels and the API, in one binary because an emulator is slow to start.
//!
//! | Variable | Effect |
//! |---|---|
//! | `ACTKERN_EXPECT_ISAS=a,b` | these must be exactly the ISAs that the CPU supports |
//! | `ACTKERN_TEST_ISAS=a,b` | only the kernels of these ISAs run |
//! | `ACTKERN_TEST_EFFORT=emulated` | smaller samples |
//! | `ACTKERN_REWRITE_CHECKSUMS=1` | rewrites the checksums in `tests/fixtures` instead of testing |

mod any;
mod api;
mod attention;
mod builder;
mod checksums;
mod child;
mod convert;
mod dispatch;
mod epilogues;
mod faulty;
mod fixture;
mod fused;
mod hard_inputs;
mod names;
mod norms;
mod op_traits;
#[cfg(feature = "rayon")]
mod parallel;
mod per_isa;
mod per_kernel;
mod prelu;
mod quantized;
mod references;
mod refusals;
mod released_manual;
mod samples;
mod settings;
mod softmax;
mod strided;
mod twins;

use std::process::ExitCode;
use std::sync::LazyLock;

use actkern::__private::CATALOG;
use actkern_harness::check::Checker;
use libtest_mimic::{Arguments, Trial};

use crate::settings::SETTINGS;

static CHECKER: LazyLock<Checker> = LazyLock::new(|| Checker::new(CATALOG, SETTINGS.effort));

/// A trial for each function, named after it and its module. The functions fail by panicking.
macro_rules! trials {
    ($($test:ident),+ $(,)?) => {
        vec![$(libtest_mimic::Trial::test(
            format!("{}::{}", module_path!().trim_start_matches("kernels::"), stringify!($test)),
            || {
                $test();
                Ok(())
            },
        )),+]
    };
}
use trials;

fn main() -> ExitCode {
    if child::play_role() {
        return ExitCode::SUCCESS;
    }
    let arguments = Arguments::from_args();
    if SETTINGS.rewrites_checksums {
        checksums::rewrite();
        twins::rewrite();
        return ExitCode::SUCCESS;
    }

    let groups: &[fn() -> Vec<Trial>] = &[
        api::trials,
        builder::trials,
        refusals::trials,
        op_traits::trials,
        convert::trials,
        released_manual::trials,
        fused::trials,
        prelu::trials,
        strided::trials,
        #[cfg(feature = "rayon")]
        parallel::trials,
        dispatch::trials,
        names::trials,
        quantized::trials,
        references::trials,
        faulty::trials,
        hard_inputs::trials,
        softmax::trials,
        attention::trials,
        norms::trials,
        any::trials,
        epilogues::trials,
        checksums::trials,
        twins::trials,
        per_kernel::trials,
    ];
    let conclusion =
        libtest_mimic::run(&arguments, groups.iter().flat_map(|group| group()).collect());
    if !arguments.list {
        println!("{}", per_kernel::tally());
    }
    conclusion.exit_code()
}

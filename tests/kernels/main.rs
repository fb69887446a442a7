//! The tests of the kernels, and of the calls whose results depend on the ISA. They are one binary because
//! an emulator is slow to start.
//!
//! | Variable | Effect |
//! |---|---|
//! | `ACTKERN_EXPECT_ISAS=a,b` | these must be exactly the ISAs that the CPU supports |
//! | `ACTKERN_TEST_ISAS=a,b` | only the kernels of these ISAs run |
//! | `ACTKERN_TEST_EFFORT=emulated` | smaller samples |
//! | `ACTKERN_REWRITE_CHECKSUMS=1` | rewrites the checksums in `tests/fixtures` instead of testing |

#[path = "../common/mod.rs"]
mod common;

mod attention;
mod checksums;
mod convert;
mod dispatch;
mod epilogues;
mod hard_inputs;
mod norms;
#[cfg(feature = "rayon")]
mod parallel;
mod per_kernel;
mod quantized;
mod softmax;
mod twins;

use std::process::ExitCode;
use std::sync::LazyLock;

use actkern::__private::CATALOG;
use actkern_harness::check::Checker;
use libtest_mimic::{Arguments, Trial};

use self::common::settings::SETTINGS;
use self::common::{child, failures, fixture, per_isa, samples, settings, trials};

static CHECKER: LazyLock<Checker> = LazyLock::new(|| Checker::new(CATALOG, SETTINGS.effort));

fn main() -> ExitCode {
    if let Some(role) = child::role() {
        if role == "print-picks" {
            dispatch::print_picks();
        }
        return ExitCode::SUCCESS;
    }
    let arguments = Arguments::from_args();
    if SETTINGS.rewrites_checksums {
        checksums::rewrite();
        twins::rewrite();
        return ExitCode::SUCCESS;
    }

    let groups: &[fn() -> Vec<Trial>] = &[
        convert::trials,
        #[cfg(feature = "rayon")]
        parallel::trials,
        dispatch::trials,
        quantized::trials,
        hard_inputs::trials,
        softmax::trials,
        attention::trials,
        norms::trials,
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

//! One test for each generated case.

use std::sync::Mutex;

use actkern::__private::CATALOG;
use actkern::Isa;
use libtest_mimic::Trial;

use crate::CHECKER;
use crate::settings::SETTINGS;

const CASES: &[&[&str]] = include!(concat!(env!("ACTKERN_GENERATED"), "/tests.rs"));

/// The ISA of each kernel that has gone through the checks.
static RAN: Mutex<Vec<Isa>> = Mutex::new(Vec::new());

pub fn trials() -> Vec<Trial> {
    let cases = sorted_cases().into_iter().map(|name| {
        let kernel = CATALOG.kernel(name);
        let is_ignored = kernel.as_ref().is_ok_and(|kernel| !SETTINGS.runs(kernel.isa()));
        let test = move || {
            let kernel = kernel?;
            let outcome = CHECKER.check(kernel);
            if kernel.isa().is_supported() {
                RAN.lock().unwrap().push(kernel.isa());
            }
            Ok(outcome?)
        };
        Trial::test(format!("kernel::{name}"), test).with_ignored_flag(is_ignored)
    });
    crate::trials![every_kernel_has_one_case].into_iter().chain(cases).collect()
}

fn sorted_cases() -> Vec<&'static str> {
    let mut names = CASES.concat();
    names.sort_unstable();
    names
}

fn every_kernel_has_one_case() {
    let mut kernels: Vec<&str> = actkern::kernels().map(|kernel| kernel.name()).collect();
    kernels.sort_unstable();
    let cases = sorted_cases();
    let missing: Vec<_> =
        kernels.iter().filter(|name| cases.binary_search(name).is_err()).collect();
    assert!(missing.is_empty(), "no case for {missing:?}");
    assert_eq!(cases.len(), kernels.len(), "a case has no kernel");
    assert_eq!(kernels.windows(2).find(|pair| pair[0] == pair[1]), None, "a name is used twice");
}

/// The line that `scripts/cross` reads to tell a pass from a skip.
pub fn tally() -> String {
    actkern_harness::tally(&RAN.lock().unwrap())
}

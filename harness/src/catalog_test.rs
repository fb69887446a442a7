//! The one test that a crate with specs of its own needs.

use std::env;

use actkern::__private::Catalog;
use actkern::{Isa, KernelInfo};

use crate::check::{Checker, Effort};

/// Puts each kernel of `catalog` that this CPU runs through the checks that actkern's own pass,
/// and prints how many that is for each ISA.
///
/// It tries every 16-bit input. For f32 it takes a sample, adds the roots and poles of the reference,
/// and then searches around the largest errors.
///
/// `actkern::include_ops!` defines the catalog, as `actkern_generated::CATALOG`.
/// `ACTKERN_TEST_EFFORT=emulated` makes the samples smaller.
///
/// # Panics
///
/// If any kernel fails, naming each with its check and input.
pub fn test_catalog(catalog: &'static Catalog) {
    let is_emulated = env::var_os("ACTKERN_TEST_EFFORT").is_some_and(|effort| effort == "emulated");
    let checker =
        Checker::new(catalog, if is_emulated { Effort::Emulated } else { Effort::Native });
    let mut kernels: Vec<&KernelInfo> =
        catalog.kernels().filter(|kernel| kernel.isa().is_supported()).collect();
    kernels.sort_by_key(|kernel| kernel.name());
    assert!(!kernels.is_empty(), "the catalog has no kernel that this CPU runs");

    let failure =
        |kernel| checker.check(kernel).err().map(|why| format!("{}: {why}", kernel.name()));
    let failures: Vec<String> = kernels.iter().copied().filter_map(failure).collect();
    println!("{}", tally(&Vec::from_iter(kernels.iter().map(|kernel| kernel.isa()))));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The line by which scripts tell a pass from a skip, given the ISA of each kernel that has run.
pub fn tally(ran: &[Isa]) -> String {
    let counts: Vec<String> = Isa::all()
        .map(|isa| (isa, ran.iter().filter(|&&other| other == isa).count()))
        .filter(|&(_, count)| count > 0)
        .map(|(isa, count)| format!("{isa}={count}"))
        .collect();
    format!("kernels run: {} ({})", ran.len(), counts.join(", "))
}

//! A variant gives the same bits on every ISA with FMA, and on every ISA without.
//!
//! `checksums` shows that for the accurate picks. This carries a native sweep over to the other kernels.

use std::collections::BTreeMap;

use actkern::__private::CATALOG;
use actkern::{DType, KernelInfo, Tier};
use actkern_harness::check::promises_bits;
use actkern_harness::form::Form;
use libtest_mimic::{Failed, Trial};

use crate::checksums::{REWRITE, checksum};
use crate::fixture;
use crate::settings::SETTINGS;

const FIXTURE: &str = include_str!("../fixtures/twins.tsv");

pub fn trials() -> Vec<Trial> {
    // The fixture has the default build's variants, and the sweep build has more.
    let is_recorded = |kernel: &&KernelInfo| !cfg!(feature = "sweep") || recorded(kernel).is_some();
    let trial = |kernel: &'static KernelInfo| {
        Trial::test(format!("twin::{}", kernel.name()), move || compare(kernel))
            .with_ignored_flag(!SETTINGS.runs(kernel.isa()))
    };
    variants().filter(is_recorded).map(trial).collect()
}

/// The f32 kernels with a method of their own that no accurate dispatch table holds.
fn variants() -> impl Iterator<Item = &'static KernelInfo> {
    let picks = CATALOG.tables().flat_map(|table| table.picks());
    let picks =
        picks.filter(|pick| pick.tier() == Tier::Accurate || Form::of(pick) != Some(Form::Plain));
    let picks: Vec<&str> = picks.map(|pick| pick.name()).collect();
    CATALOG.kernels().filter(move |kernel| {
        let is_inexact = CATALOG.op(kernel.op()).is_some_and(|op| op.ceiling > 0.5);
        kernel.dtype() == DType::F32
            && is_inexact
            && Form::of(kernel).is_some()
            && promises_bits(kernel.isa())
            && !estimates(kernel)
            && !picks.contains(&kernel.name())
    })
}

/// An estimate's bits are the CPU's own.
fn estimates(kernel: &KernelInfo) -> bool {
    kernel.variant().contains("estimate")
}

/// The name without the ISA, the unroll and the way a table is read, and whether FMA is fused.
fn arithmetic(kernel: &KernelInfo) -> String {
    let family = kernel.name().split(&format!("_{}_", kernel.isa())).next().unwrap();
    let method = kernel.variant().split('_').filter(|word| !["perm", "gather"].contains(word));
    let fusion = if kernel.isa().has_fma() { "fused" } else { "unfused" };
    [family].into_iter().chain(method).chain([fusion]).collect::<Vec<_>>().join("_")
}

fn recorded(kernel: &KernelInfo) -> Option<&'static str> {
    let wanted = arithmetic(kernel);
    fixture::rows::<2>(FIXTURE).find(|row| row[0] == wanted).map(|row| row[1])
}

fn compare(kernel: &'static KernelInfo) -> Result<(), Failed> {
    let missing =
        || format!("pin a twin of `{}` for x86-64, and run `{REWRITE}`", arithmetic(kernel));
    let (recorded, sum) = (recorded(kernel).ok_or_else(missing)?, checksum(kernel)?);
    if sum == recorded {
        Ok(())
    } else {
        Err(format!("it gives {sum}, and its twin {recorded}").into())
    }
}

/// Records each arithmetic that this CPU runs, of the ops that have such variants.
pub fn rewrite() {
    let ops: Vec<&str> = variants().map(KernelInfo::op).collect();
    let is_twin = |kernel: &&KernelInfo| {
        let is_plain = kernel.dtype() == DType::F32 && Form::of(kernel) == Some(Form::Plain);
        is_plain && ops.contains(&kernel.op()) && !estimates(kernel) && kernel.isa().is_supported()
    };
    let twins: BTreeMap<String, &KernelInfo> =
        CATALOG.kernels().filter(is_twin).map(|kernel| (arithmetic(kernel), kernel)).collect();
    let mut text = format!("# To rewrite, on a CPU with FMA: {REWRITE}\narithmetic\tchecksum\n");
    for (arithmetic, kernel) in twins {
        text += &format!("{arithmetic}\t{}\n", checksum(kernel).unwrap());
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/twins.tsv");
    std::fs::write(path, text).expect(path);
}

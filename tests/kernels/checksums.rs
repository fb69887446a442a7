//! The accurate picks give the same bits on every ISA with FMA, and on every ISA without.
//!
//! That carries an exhaustive sweep on one CPU over to those that are only emulated.

use std::collections::BTreeMap;
use std::fmt::Write;

use actkern::__private::{CATALOG, Table};
use actkern::{Isa, KernelInfo, Tier};
use actkern_harness::check::promises_bits;
use actkern_harness::form::Form;
use libtest_mimic::{Failed, Trial};

use crate::settings::SETTINGS;
use crate::{CHECKER, fixture};

const FIXTURE: &str = include_str!("../fixtures/checksums.tsv");
pub const REWRITE: &str = "ACTKERN_REWRITE_CHECKSUMS=1 cargo test --test kernels";
const COLUMNS: [&str; 2] = ["fused", "unfused"];

/// What dispatch gives one ISA, which may be a lower level's kernel.
struct Pick {
    isa: Isa,
    column: usize,
    kernel: &'static KernelInfo,
}

pub fn trials() -> Vec<Trial> {
    let families = families().into_iter().map(|(family, table)| {
        let mut picks = picks(table);
        picks.retain(|pick| SETTINGS.runs(pick.isa));
        let (name, is_ignored) = (format!("checksum::{family}"), picks.is_empty());
        Trial::test(name, move || compare(&family, picks)).with_ignored_flag(is_ignored)
    });
    crate::trials![no_row_is_left_over].into_iter().chain(families).collect()
}

/// The accurate table of each dtype, op and form.
///
/// Bytes and conversions have only one right answer, and a row's sum depends on the vector's width.
fn families() -> BTreeMap<String, &'static Table> {
    let is_pinned = |table: &&Table| {
        table.family().tier == Tier::Accurate && Form::of(table.scalar()).is_some()
    };
    let named = CATALOG.tables().filter(is_pinned).map(|table| {
        let kernel = table.scalar();
        let name = format!("{}_{}_{}", kernel.dtype(), kernel.op(), kernel.signature().form);
        (name.trim_end_matches('_').to_owned(), table)
    });
    named.collect()
}

/// The picks that this CPU runs and that promise their bits, lowest ISA first.
fn picks(table: &Table) -> Vec<Pick> {
    let isas = Isa::all().filter(|&isa| isa.is_supported() && promises_bits(isa));
    let picks = isas.map(|isa| {
        // Without assembly, RVV has only the scalar kernels, which promise no FMA.
        let is_fused =
            isa.has_fma() && (isa != Isa::Rvv || actkern::kernels().any(|k| k.is_assembly()));
        Pick { isa, column: usize::from(!is_fused), kernel: table.best_up_to(Some(isa)) }
    });
    // Such a kernel does not serve the default parameters. The API's tests compare its bits.
    picks.filter(|pick| !pick.kernel.facts().rounds_params).collect()
}

fn compare(family: &str, picks: Vec<Pick>) -> Result<(), Failed> {
    let row = fixture::rows::<3>(FIXTURE).find(|row| row[0] == family);
    let row = row.ok_or_else(|| format!("no checksums for {family}; run `{REWRITE}`"))?;
    let mut sums = BTreeMap::new();
    let mut faults = String::new();
    for Pick { isa, column, kernel } in picks {
        let sum = sums.entry(kernel.name()).or_insert_with(|| checksum(kernel)).clone()?;
        let (name, recorded) = (COLUMNS[column], row[column + 1]);
        if sum != recorded {
            writeln!(
                faults,
                "{isa} picks {}, which gives {sum}; `{name}` is {recorded}",
                kernel.name()
            )?;
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(format!(
        "{faults}If the arithmetic was meant to change, sweep it again and run `{REWRITE}`"
    )
    .into())
}

pub fn checksum(kernel: &'static KernelInfo) -> Result<String, String> {
    let sum = CHECKER.checksum(kernel).map_err(|fault| format!("{}: {fault}", kernel.name()))?;
    Ok(format!("{sum:016x}"))
}

fn no_row_is_left_over() {
    let families = families();
    for [family, ..] in fixture::rows::<3>(FIXTURE) {
        assert!(families.contains_key(family), "{family} has no kernels; run `{REWRITE}`");
    }
}

/// Records what the best ISA of each column gives. The next test run compares the others with it.
pub fn rewrite() {
    let mut text =
        format!("# To rewrite, on a CPU with FMA: {REWRITE}\nfamily\t{}\n", COLUMNS.join("\t"));
    for (family, table) in families() {
        let picks = picks(table);
        let cells = [0, 1].map(|column| {
            let best = picks.iter().rfind(|pick| pick.column == column);
            checksum(best.expect("rewriting the checksums needs an ISA with FMA").kernel).unwrap()
        });
        text += &format!("{family}\t{}\n", cells.join("\t"));
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/checksums.tsv");
    std::fs::write(path, text).expect(path);
    println!("wrote {path}; run the tests again to check every ISA against it");
}

//! Runs the node test cases in an `onnx` wheel, for every operator that actkern has.
//!
//! `scripts/onnx-conformance` fetches the wheel and starts this.

mod attention;
mod calls;
mod norms;
mod onnx;
mod operators;
#[cfg(test)]
mod tests;
mod verdict;
mod wheel;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::verdict::{ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE, Verdict, judge};
use crate::wheel::Wheel;

fn main() -> Result<()> {
    let args: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [path] = &args[..] else { bail!("usage: actkern-conformance ONNX_WHEEL") };
    let context = || format!("cannot read the wheel {}", path.display());
    let wheel = Wheel::new(BufReader::new(File::open(path).with_context(context)?));
    report(&run_cases(wheel.with_context(context)?)?, &mut std::io::stdout())
}

fn run_cases(mut wheel: Wheel<impl Read + Seek>) -> Result<BTreeMap<String, Verdict>> {
    let mut verdicts = BTreeMap::new();
    // In order of name, so that a case comes before its expansions.
    for name in wheel.case_names() {
        if let Some((original, _)) = name.split_once("_expanded") {
            if verdicts.contains_key(original) {
                let reason = format!("it is {original} spelt out in other operators");
                verdicts.insert(name, Verdict::NotApplicable(reason));
            }
        } else if let Some(node) = wheel.only_node(&name)?
            && let Some(operator) = operators::find(&node.operator, &name)
        {
            let verdict = judge(wheel.case(&name, node), operator);
            verdicts.insert(name, verdict);
        }
    }
    Ok(verdicts)
}

/// Prints every verdict and the totals. It is an error if a case failed or none ran.
fn report(verdicts: &BTreeMap<String, Verdict>, out: &mut impl Write) -> Result<()> {
    let mut unproven = all_ops();
    let (mut passed, mut failed, mut inapplicable) = (0, 0, 0);
    for (name, verdict) in verdicts {
        let (count, word, detail) = match verdict {
            Verdict::Passed { ops, detail } => {
                unproven.retain(|op| !ops.contains(op));
                (&mut passed, "passed", detail)
            }
            Verdict::Failed(reason) => (&mut failed, "FAILED", reason),
            Verdict::NotApplicable(reason) => (&mut inapplicable, "not applicable", reason),
        };
        *count += 1;
        writeln!(out, "{word:15}{name}: {detail}")?;
    }
    let isas: Vec<_> = calls::isas().map(|isa| isa.name()).collect();
    writeln!(out, "\nISAs: {}", isas.join(", "))?;
    writeln!(out, "tolerance: {RELATIVE_TOLERANCE:e} relative plus {ABSOLUTE_TOLERANCE:e}")?;
    let heading = if failed == 0 { "ops with no case" } else { "ops with no case that passed" };
    writeln!(out, "{heading}: {}", Vec::from_iter(unproven).join(", "))?;
    writeln!(out, "{passed} passed, {failed} failed, {inapplicable} not applicable")?;
    ensure!(failed == 0, "{failed} of {} cases failed", passed + failed);
    ensure!(passed > 0, "no case ran; wheels after onnx 1.22.0 ship none");
    Ok(())
}

fn all_ops() -> BTreeSet<&'static str> {
    // These are steps of other calls, and `lut` is every op on bytes.
    const STEPS: [&str; 3] = ["lut", "moments", "plus"];
    actkern::kernels().map(|kernel| kernel.op()).filter(|op| !STEPS.contains(op)).collect()
}

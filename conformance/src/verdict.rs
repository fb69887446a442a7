//! Judges a case as ONNX's own test runner does.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use crate::calls::{Answer, Output};
use crate::operators::Operator;
use crate::wheel::Case;

pub const RELATIVE_TOLERANCE: f64 = 1e-3;
pub const ABSOLUTE_TOLERANCE: f64 = 1e-7;

pub enum Verdict {
    Passed { ops: BTreeSet<&'static str>, detail: String },
    Failed(String),
    NotApplicable(String),
}

/// A case that cannot be read or run has failed too.
pub fn judge(case: Result<Case>, operator: Operator) -> Verdict {
    let verdict = case.and_then(|case| match operator(&case)? {
        Answer::Outputs(outputs) => check(&case, &outputs),
        Answer::NotApplicable(reason) => Ok(Verdict::NotApplicable(reason)),
    });
    verdict.unwrap_or_else(|error| Verdict::Failed(format!("{error:#}")))
}

fn check(case: &Case, outputs: &[Output]) -> Result<Verdict> {
    let (x, expected) = (case.required_input(0)?, &case.expected);
    for Output { ran_on, values, .. } in outputs {
        ensure!(values.len() == expected.values.len(), "the expected output has another size");
        let is_wrong = |&i: &usize| !is_close(values[i].into(), expected.values[i].into());
        let wrong: Vec<usize> = (0..expected.values.len()).filter(is_wrong).collect();
        if let Some(&i) = wrong.first() {
            let (got, expected, count) = (values[i], expected.values[i], wrong.len());
            bail!(
                "{ran_on} gives {got} for element {i}, not {expected} ({count} of {} wrong)",
                values.len()
            );
        }
    }
    let ops: BTreeSet<_> = outputs.iter().map(|output| output.op).collect();
    let ways: BTreeSet<_> = outputs.iter().map(|output| output.ran_on).collect();
    let ways = match ways.first() {
        Some(way) if ways.len() == 1 => (*way).to_owned(),
        _ => format!("{} kernels or ISAs", ways.len()),
    };
    let names = Vec::from_iter(ops.iter().copied()).join(" and ");
    let mut detail = format!("{names}, {:?}, on {ways}", x.element);
    if !case.unchecked.is_empty() {
        detail += &format!("; not compared: {}", case.unchecked.join(", "));
    }
    Ok(Verdict::Passed { detail, ops })
}

fn is_close(got: f64, expected: f64) -> bool {
    if expected.is_finite() {
        (got - expected).abs() <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * expected.abs()
    } else {
        got == expected || (got.is_nan() && expected.is_nan())
    }
}

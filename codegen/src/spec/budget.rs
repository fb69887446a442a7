//! The error that `actkern fit` may spend, and the stamp that it leaves.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::params::Param;
use crate::error::{Error, Result};
use crate::output::fnv;
use crate::source::File;

/// Each result is within `ulp` of the exact result at some input within `input_ulp` of its own, or
/// within `absolute` of it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields, default)]
#[allow(missing_docs, reason = "the sentence above has them")]
pub struct Budget {
    pub ulp: f64,
    pub input_ulp: f64,
    pub absolute: f64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { ulp: 8.0, input_ulp: 2.0, absolute: 1e-35 }
    }
}

impl Budget {
    pub(super) fn read(raw: &Spanned<Self>, file: &Rc<File>) -> Result<Self> {
        let budget = *raw.get_ref();
        let limits = [(budget.ulp, 1e6), (budget.input_ulp, 64.0), (budget.absolute, 1.0)];
        if limits.iter().all(|(value, most)| (0.0..=*most).contains(value)) {
            return Ok(budget);
        }
        Err(Error::at(&file.span(raw.span()), "this budget is out of range")
            .hint("none is below 0; `ulp` is at most 1e6, `input_ulp` 64 and `absolute` 1"))
    }
}

/// A hash of some text, whatever its spaces and comments. It is stored, so it must never change.
pub fn digest(text: &str) -> String {
    let code = text.lines().flat_map(|line| line.split('#').next()).flat_map(str::split_whitespace);
    format!("{:08x}", fnv(&String::from_iter(code)) >> 32)
}

/// That of all that a fitted formula was made for.
pub(super) fn digest_of_problem(exact: &str, params: &[Param], budget: Budget) -> String {
    let numbers = params.iter().map(|param| param.example.into());
    let numbers = numbers.chain([budget.ulp, budget.input_ulp, budget.absolute]);
    digest(&format!(
        "{exact}\n{}",
        String::from_iter(numbers.map(|n: f64| format!("{:x},", n.to_bits())))
    ))
}

/// That of a problem on the two ends of a domain, as they are written, if it has one.
pub fn digest_within(problem: &str, domain: &[String]) -> String {
    let ends = domain.iter().map(|end| end.parse::<f32>().map_or(end.clone(), |n| n.to_string()));
    ends.fold(problem.to_owned(), |so_far, end| digest(&format!("{so_far},{end}")))
}

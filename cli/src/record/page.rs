//! The accuracy page's table, written whole from the specs' bounds.

use actkern_codegen::__private::{DType, KernelBound, OpBounds, Tier};
use anyhow::{Context, Result};

const START: &str = "<!-- bounds -->";
const END: &str = "<!-- end -->";

/// A heading, and which picks stand under it.
type Column = (&'static str, DType, Tier, fn(&KernelBound) -> bool);

const COLUMNS: [Column; 7] = [
    ("f32", DType::F32, Tier::Accurate, |kernel| !kernel.selector.unfused),
    ("f32, no FMA", DType::F32, Tier::Accurate, |kernel| kernel.selector.unfused),
    ("f32, fast", DType::F32, Tier::Fast, |_| true),
    ("f16", DType::F16, Tier::Accurate, |_| true),
    ("f16, fast", DType::F16, Tier::Fast, |kernel| !kernel.computes_in_f16),
    ("f16, native", DType::F16, Tier::Fast, |kernel| kernel.computes_in_f16),
    ("bf16", DType::Bf16, Tier::Accurate, |_| true),
];

/// `page`, with the table between its two marks.
pub fn update(page: &str, ops: &[OpBounds]) -> Result<String> {
    let missing = || format!("it has no `{START}` and `{END}` to put the table between");
    let (before, rest) = page.split_once(START).with_context(missing)?;
    let (_, after) = rest.split_once(END).with_context(missing)?;
    let headings = COLUMNS.map(|(heading, ..)| heading).join(" | ");
    let mut table = format!("| Op | {headings} |\n|---|{}\n", "---|".repeat(COLUMNS.len()));
    for op in ops {
        table +=
            &format!("| {} | {} |\n", op.op, COLUMNS.map(|column| cell(op, column)).join(" | "));
    }
    Ok(format!("{before}{START}\n\n{table}\n{END}{after}"))
}

fn cell(op: &OpBounds, (_, dtype, tier, is_wanted): Column) -> String {
    let picks = op.kernels.iter().filter(|kernel| {
        let selector = &kernel.selector;
        kernel.is_pick && (selector.dtype, selector.tier) == (dtype, tier) && is_wanted(kernel)
    });
    let gives_up_its_tail = op.has_vanishing_tail && (dtype, tier) == (DType::F32, Tier::Fast);
    match picks.map(|kernel| kernel.max_ulp).reduce(f32::max) {
        None => String::new(),
        Some(0.0) if gives_up_its_tail => "1e-6 absolute".to_owned(),
        Some(bound) if gives_up_its_tail => format!("{bound} or 1e-6 absolute"),
        Some(bound) => bound.to_string(),
    }
}

//! A kernel's bound, and whether it meets its tier's contract.

use super::kernel::{Kernel, arithmetic};
use crate::error::{Error, Result};
use crate::spec::kinds::{DType, Tier};
use crate::spec::lanes::{Lanes, NATIVE};
use crate::spec::selector::Selector;
use crate::spec::signature::Role;
use crate::steps::{Program, Recipe};

/// The fast tier's ceiling is at least this many ULP.
pub const FAST_CEILING: f32 = 6.0;

/// The kernel's bound, and whether dispatch may pick it.
pub fn of(recipe: &Recipe<'_>, program: &Program) -> Result<(f32, bool)> {
    let Recipe { op, family, isa, variant, .. } = *recipe;
    let form = &op.forms[family.form];
    if is_accurate_in_f16(recipe) {
        let is_apart = |key: &Selector| key.variant == NATIVE && key.tier == Tier::Accurate;
        let differs = op.max_ulp.iter().any(|(key, _)| is_apart(key)) || form.needs_f32();
        return Ok((op.bound(family, NATIVE, isa)?.ulp, op.is_exact() && !differs));
    }
    let bound = op.bound(family, &variant.value, isa)?.ulp;
    let max_ulp = match program.streams[1].dtype {
        // A product can move a value to where its ULP is relatively half as large.
        DType::F32 if form.has(Role::Up) => 2.0 * bound + 0.5,
        // An exact f32 is only rounded.
        DType::F16 | DType::Bf16 if form.needs_f32() && bound == 0.0 && !form.has(Role::Up) => 0.5,
        DType::F16 | DType::Bf16 if form.needs_f32() => 1.0,
        _ => bound,
    };
    Ok((max_ulp, bound <= ceiling(recipe) && has_shared_bits(recipe, program)))
}

/// What a key of `max_ulp` would select this kernel by.
pub fn selector(kernel: &Kernel<'_>) -> Selector {
    let Recipe { op, family, isa, variant, .. } = kernel.recipe;
    // An eligible one has the bits of the other kernels, and a key of its own would end that.
    let is_apart = is_accurate_in_f16(&kernel.recipe) && !kernel.is_eligible;
    let variant = if is_apart { NATIVE } else { &variant.value };
    Selector::of(op.arithmetic_dtype(family), family.tier, variant, isa)
}

/// Whether it is of the accurate tier, and computes in half precision.
fn is_accurate_in_f16(&Recipe { op, family, backend, variant, .. }: &Recipe<'_>) -> bool {
    family.tier == Tier::Accurate
        && backend.computes_in_f16()
        && op.lanes(family, variant) != Lanes::I16
}

/// Accurate picks share their arithmetic, so that results depend on neither the CPU nor the tuning.
/// A row op is exempt, as its sums differ anyway.
fn has_shared_bits(recipe: &Recipe<'_>, program: &Program) -> bool {
    let Recipe { op, family, isa, variant, .. } = *recipe;
    let shared = &op.default_variants(family, isa.has_fma)[0].value;
    family.tier == Tier::Fast
        || op.is_exact()
        || program.depends_on_the_row()
        || arithmetic(&variant.value).eq(arithmetic(shared))
}

fn ceiling(recipe: &Recipe<'_>) -> f32 {
    let Recipe { op, family, isa, .. } = *recipe;
    let accurate = if isa.has_fma { op.ceiling } else { 2.0 * op.ceiling };
    match (op.arithmetic_dtype(family), family.tier) {
        (DType::F32, _) if op.is_exact() => op.ceiling,
        (DType::F32, Tier::Accurate) => accurate,
        (DType::F32, Tier::Fast) => accurate.max(FAST_CEILING),
        (DType::F16, Tier::Fast) if !op.is_exact() => op.ceiling.max(FAST_CEILING),
        _ => 1.0,
    }
}

/// For the kernel that dispatch takes by default.
pub fn check_is_eligible(kernel: &Kernel<'_>) -> Result<()> {
    let Recipe { op, family, isa, variant, .. } = kernel.recipe;
    let is_only_listed = isa.element != DType::F32 && op.lanes(family, variant) == Lanes::F32;
    if kernel.is_eligible || is_only_listed {
        return Ok(());
    }
    let refusal =
        |span, cause| Error::at(span, format!("dispatch cannot pick `{}`: {cause}", kernel.name));
    if is_accurate_in_f16(&kernel.recipe) || !has_shared_bits(&kernel.recipe, &kernel.program) {
        return Err(refusal(
            &variant.span,
            "the accurate tier has the same bits on every ISA".to_owned(),
        )
        .hint("an ISA may read a table its own way; give it another method under a `_fast` key"));
    }
    let hint = if op.arithmetic_dtype(family) == DType::F32 {
        "put a more accurate variant first in `variants`, or set the op's `ceiling`"
    } else {
        "a 16-bit result stays within 1 ULP, but for f16's fast tier: use a more accurate variant, and lower this bound"
    };
    let cause = format!("its bound is above the ceiling of {}", ceiling(&kernel.recipe));
    Err(refusal(&op.bound(family, &variant.value, isa)?.span, cause).hint(hint))
}

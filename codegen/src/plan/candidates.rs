//! The kernels that one op's spec lists, outright or through defaults.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Kernel, arithmetic, duplicate};
use crate::error::{Error, Result};
use crate::limits;
use crate::source::Span;
use crate::spec::Specs;
use crate::spec::kernel_list::{KernelList, Unroll};
use crate::spec::kinds::{DType, Family, Form, Tier};
use crate::spec::op::Op;
use crate::steps::{Program, Recipe};

/// The variant word under which `max_ulp` bounds half-precision arithmetic.
const NATIVE: &str = "native";
/// The fast tier's ceiling is at least this many ULP.
const FAST_CEILING: f32 = 6.0;

pub fn of<'a>(op: &'a Op, specs: &'a Specs) -> Result<Vec<Kernel<'a>>> {
    check_lists(op, specs)?;
    let mut kernels = Vec::new();
    for family in op.families() {
        // The steps of the usual variant on each level and back end that runs it.
        let mut usual_programs: HashMap<(usize, &str), Rc<Program>> = HashMap::new();
        for (level, isa) in specs.isas.iter().enumerate() {
            let usual = op.usual_variants(family, isa.fused);
            for backend in isa.backends.iter().filter(|end| !(end.is_asm && op.has_whole_rows())) {
                let recipe = Recipe {
                    library: &specs.library,
                    op,
                    family,
                    isa,
                    backend,
                    variant: &usual[0],
                };
                let applies = |list: &&KernelList| {
                    (list.isa, list.tier, list.form.unwrap_or(op.forms[0]))
                        == (level, family.tier, family.form)
                        && list.dtypes.contains(&family.dtype)
                        && if list.asm { backend.is_asm } else { isa.is_primary(backend) }
                };
                let (asm_lists, lists): (Vec<_>, Vec<_>) =
                    op.lists.iter().filter(applies).partition(|list| list.asm);
                let mut found = listed(
                    &lists,
                    recipe,
                    level,
                    limits::KERNELS_PER_OP.saturating_sub(kernels.len()),
                )?;

                let is_usual = |kernel: &Kernel<'_>| kernel.recipe.variant.value == usual[0].value;
                let has_pick = found.iter().any(|kernel| kernel.is_eligible || is_usual(kernel));
                if !has_pick && isa.is_primary(backend) && isa.usual_dtypes.contains(&family.dtype)
                {
                    let program = Rc::new(recipe.program()?);
                    let below = isa
                        .parent
                        .and_then(|parent| usual_programs.get(&(parent, backend.key.as_str())));
                    if !below.is_some_and(|below| adds_nothing(&recipe, &program, below, specs)) {
                        // Beside a list, only what dispatch needs is added.
                        let first_added = found.len();
                        for variant in if lists.is_empty() { usual } else { &usual[..1] } {
                            found.extend(unrolled(
                                Recipe { variant, ..recipe },
                                level,
                                &isa.usual_unrolls(&variant.span),
                                false,
                            )?);
                        }
                        check_usual_is_eligible(&found[first_added])?;
                    }
                    usual_programs.insert((level, &backend.key), program);
                } else if let Some(kernel) = found.iter().find(|kernel| is_usual(kernel)) {
                    check_usual_is_eligible(kernel)?;
                    usual_programs.insert((level, &backend.key), Rc::clone(&kernel.program));
                }

                // Where assembly is the only back end, both kinds of entry may ask for one kernel.
                for kernel in listed(&asm_lists, recipe, level, limits::KERNELS_PER_OP)? {
                    match found.iter_mut().find(|other| other.name == kernel.name) {
                        Some(same) => same.in_default_set |= kernel.in_default_set,
                        None => found.push(kernel),
                    }
                }
                kernels.extend(found);
                if let Some(extra) = kernels.get(limits::KERNELS_PER_OP) {
                    return Err(too_many(&extra.span));
                }
            }
        }
    }
    check_bounds_are_used(op, &kernels)?;
    Ok(kernels)
}

fn check_lists(op: &Op, specs: &Specs) -> Result<()> {
    for list in &op.lists {
        let isa = &specs.isas[list.isa];
        if list.asm && !isa.backends.iter().any(|backend| backend.is_asm) {
            return Err(Error::at(&list.span, format!("`{}` has no assembly back end", isa.name))
                .hint("remove `asm = true`"));
        }
        if op.has_whole_rows() && (list.asm || isa.backends.iter().all(|end| end.is_asm)) {
            return Err(Error::at(&list.span, "a pass over whole rows has no assembly kernels")
                .hint("remove this entry"));
        }
        if (op.fold().is_some() || op.has_whole_rows()) && isa.element != DType::F32 {
            return Err(Error::at(&list.span, format!("`{}` cannot fold", isa.name))
                .hint("a fold is kept in f32, and this ISA computes in a narrower type"));
        }
        if list.tier == Tier::Fast && !op.has_fast_tier() {
            return Err(Error::at(&list.span, "the op has no fast tier")
                .hint("give `variants` an `f32_fast` key"));
        }
    }
    Ok(())
}

/// The kernels of these entries, which may number at most `room`.
fn listed<'a>(
    lists: &[&'a KernelList],
    recipe: Recipe<'a>,
    level: usize,
    room: usize,
) -> Result<Vec<Kernel<'a>>> {
    let mut kernels: Vec<Kernel<'a>> = Vec::new();
    for list in lists {
        for variant in list
            .variants
            .as_deref()
            .unwrap_or(recipe.op.usual_variants(recipe.family, recipe.isa.fused))
        {
            if kernels.len() + list.unrolls.len() > room {
                return Err(too_many(&list.span));
            }
            for kernel in
                unrolled(Recipe { variant, ..recipe }, level, &list.unrolls, list.unnamed)?
            {
                if let Some(first) = kernels.iter().find(|other| other.name == kernel.name) {
                    return Err(duplicate(&kernel, first));
                }
                kernels.push(kernel);
            }
        }
    }
    Ok(kernels)
}

fn too_many(span: &Span) -> Error {
    let limit = limits::KERNELS_PER_OP;
    Error::at(span, format!("the op lists more than the limit of {limit} kernels"))
        .hint("list fewer variants or unrolls")
}

fn unrolled<'a>(
    recipe: Recipe<'a>,
    level: usize,
    unrolls: &[Unroll],
    unnamed: bool,
) -> Result<Vec<Kernel<'a>>> {
    let Recipe { op, family, isa, backend, variant, .. } = recipe;
    let program = Rc::new(recipe.program()?);
    let shown_variant = if unnamed { String::new() } else { variant.value.clone() };
    let (max_ulp, is_eligible) = accuracy(&recipe)?;
    let words: [&str; 4] = [
        &family.name(&op.name.value),
        &isa.name,
        &shown_variant,
        if backend.is_asm { "asm" } else { "" },
    ];
    let stem = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    let kernel = |unroll: &Unroll| Kernel {
        name: format!(
            "{stem}_x{}{}",
            unroll.vectors * isa.unroll_unit(),
            if isa.scalable { "v" } else { "" }
        ),
        recipe,
        program: Rc::clone(&program),
        level,
        shown_variant: shown_variant.clone(),
        vectors: unroll.vectors,
        max_ulp,
        is_eligible,
        in_default_set: unroll.pinned,
        span: unroll.span.clone(),
    };
    Ok(unrolls.iter().map(kernel).collect())
}

/// The kernel's bound, and whether dispatch may pick it.
fn accuracy(recipe: &Recipe<'_>) -> Result<(f32, bool)> {
    let Recipe { op, family, isa, variant, .. } = *recipe;
    if isa.element != DType::F32 {
        let differs = op.max_ulp.iter().any(|(key, _)| key.variant == NATIVE);
        return Ok((op.bound(family, NATIVE, isa.fused)?.ulp, op.is_exact() && !differs));
    }
    let bound = op.bound(family, &variant.value, isa.fused)?.ulp;
    let usual = &op.usual_variants(family, isa.fused)[0].value;
    // Accurate picks share their arithmetic, so that results do not depend on the tuning.
    // Softmax is exempt, as its sums differ anyway.
    let has_shared_bits =
        op.is_exact() || op.pass.is_some() || arithmetic(&variant.value).eq(arithmetic(usual));
    let is_eligible =
        bound <= ceiling(op, family, isa.fused) && (family.tier == Tier::Fast || has_shared_bits);
    let max_ulp = match (family.form, family.dtype) {
        (Form::Gated, DType::F32) => 2.0 * bound + 0.5,
        (Form::Gated | Form::Bias, DType::F16 | DType::Bf16) => 1.0,
        _ => bound,
    };
    Ok((max_ulp, is_eligible))
}

fn ceiling(op: &Op, family: Family, fused: bool) -> f32 {
    if family.arithmetic_dtype() != DType::F32 {
        return 1.0;
    }
    if op.is_exact() {
        return op.ceiling;
    }
    let accurate = if fused { op.ceiling } else { 2.0 * op.ceiling };
    if family.tier == Tier::Fast { accurate.max(FAST_CEILING) } else { accurate }
}

fn check_usual_is_eligible(kernel: &Kernel<'_>) -> Result<()> {
    let Recipe { op, family, isa, variant, .. } = kernel.recipe;
    if kernel.is_eligible || isa.element != DType::F32 {
        return Ok(());
    }
    let most = ceiling(op, family, isa.fused);
    let bound = op.bound(family, &variant.value, isa.fused)?;
    let hint = if family.arithmetic_dtype() == DType::F32 {
        "put a more accurate variant first in `variants`, or set the op's `ceiling`"
    } else {
        "a 16-bit result stays within 1 ULP: use a more accurate variant, and lower this bound"
    };
    Err(Error::at(
        &bound.span,
        format!("dispatch cannot pick `{}`: its bound is above the ceiling of {most}", kernel.name),
    )
    .hint(hint))
}

/// Whether the level below already runs the same instructions.
fn adds_nothing(recipe: &Recipe<'_>, program: &Program, below: &Program, specs: &Specs) -> bool {
    let Some(parent) = recipe.isa.parent.map(|parent| &specs.isas[parent]) else { return false };
    let memory = |backend: &crate::spec::backend::Backend| {
        backend.format_of(recipe.family.dtype).ok().map(|(_, memory)| memory.clone())
    };
    let lower = parent.backends.iter().find(|backend| backend.key == recipe.backend.key);
    (parent.lanes, parent.scalable) == (recipe.isa.lanes, recipe.isa.scalable)
        && lower.and_then(memory) == memory(recipe.backend)
        && program.is_same_as(below)
}

/// A misspelt variant in `max_ulp` would otherwise leave its kernels under another bound.
fn check_bounds_are_used(op: &Op, kernels: &[Kernel<'_>]) -> Result<()> {
    let variants = || kernels.iter().map(|kernel| kernel.recipe.variant.value.as_str());
    for (key, bound) in op.max_ulp.iter().filter(|(key, _)| key.variant != NATIVE) {
        if !variants().any(|variant| key.starts(variant)) {
            return Err(Error::unknown(
                &bound.span,
                "variant",
                &key.variant,
                variants().filter(|name| !name.is_empty()),
            ));
        }
    }
    Ok(())
}

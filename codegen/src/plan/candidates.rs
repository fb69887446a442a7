//! The kernels that one op's spec lists, outright or through defaults.

use std::collections::HashMap;
use std::rc::Rc;

use super::accuracy;
use super::kernel::{Kernel, duplicate};
use crate::error::{Error, Result};
use crate::limits;
use crate::source::{Span, Text};
use crate::spec::Specs;
use crate::spec::backend::Backend;
use crate::spec::kernel_list::{KernelList, Unroll};
use crate::spec::kinds::{DType, Family, Tier};
use crate::spec::lanes::{Lanes, NATIVE};
use crate::spec::op::Op;
use crate::spec::selector::Level;
use crate::spec::signature::Shape;
use crate::steps::{Program, Recipe};

pub fn of<'a>(op: &'a Op, specs: &'a Specs) -> Result<Vec<Kernel<'a>>> {
    check_lists(op)?;
    let mut kernels = Vec::new();
    for family in op.families() {
        // The steps of the default variant on each level and back end that runs it.
        let mut default_programs: HashMap<(usize, &str), Rc<Program>> = HashMap::new();
        let (streams, listed_form) =
            (op.streams(family), op.base_of(family).unwrap_or(family).form);
        let dtypes = || {
            streams.iter().filter(|stream| stream.shape != Shape::Row).map(|stream| stream.dtype)
        };
        for isa in &specs.isas {
            let (level, defaults) = (isa.level, op.default_variants(family, isa));
            let has_tier = family.tier == Tier::Accurate
                || op.variants.has_fast_tier_on(family.dtype, isa.into());
            // A level that lists no types has kernels where the op has a method for it.
            let has_own_method = op.lanes(family, defaults[0]) != Lanes::F32
                || op.variants.single_out(op.arithmetic_dtype(family), family.tier, isa.into());
            for backend in &isa.backends {
                let recipe = Recipe {
                    library: &specs.library,
                    op,
                    family,
                    isa,
                    backend,
                    variant: defaults[0],
                };
                let applies = |list: &&KernelList| {
                    (list.isa, list.tier, list.form) == (level, family.tier, listed_form)
                        && list.dtypes.contains(&family.dtype)
                        && if list.asm { backend.is_asm } else { isa.is_primary(backend) }
                };
                let (asm_lists, lists): (Vec<_>, Vec<_>) =
                    op.lists.iter().filter(applies).partition(|list| list.asm);
                let mut found =
                    listed(&lists, recipe, limits::KERNELS_PER_OP.saturating_sub(kernels.len()))?;

                let is_default =
                    |kernel: &Kernel<'_>| kernel.recipe.variant.value == defaults[0].value;
                let has_pick = found.iter().any(|kernel| kernel.is_eligible || is_default(kernel));
                let is_stored = |dtype| match dtype {
                    DType::I8 => backend.memory.contains_key(&dtype),
                    _ => {
                        isa.default_dtypes.contains(&dtype) || has_own_method && isa.computes(dtype)
                    }
                };
                let is_due = has_tier && dtypes().all(is_stored);
                if !has_pick && isa.is_primary(backend) && is_due {
                    let (in_lanes, program) = inlined(recipe)?;
                    let below = isa
                        .parent
                        .and_then(|parent| default_programs.get(&(parent, backend.key.as_str())));
                    if !below.is_some_and(|below| adds_nothing(&in_lanes, &program, below, specs)) {
                        // Beside a list, only what dispatch needs is added.
                        let has_choice = lists.is_empty() && !backend.is_16_bit;
                        let first = at_default_unrolls((in_lanes, Rc::clone(&program)))?;
                        accuracy::check_is_eligible(&first[0])?;
                        found.extend(first);
                        for variant in defaults[1..].iter().filter(|_| has_choice) {
                            found.extend(at_default_unrolls(inlined(Recipe {
                                variant,
                                ..recipe
                            })?)?);
                        }
                    }
                    default_programs.insert((level, &backend.key), program);
                } else if let Some(kernel) = found.iter().find(|kernel| is_default(kernel)) {
                    accuracy::check_is_eligible(kernel)?;
                    default_programs.insert((level, &backend.key), Rc::clone(&kernel.program));
                }

                // Where assembly is the only back end, both kinds of entry may ask for one kernel.
                for kernel in listed(&asm_lists, recipe, limits::KERNELS_PER_OP)? {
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
    check_bounds_are_used(op, &kernels, specs)?;
    check_row_ops(op, &kernels)?;
    Ok(kernels)
}

fn check_lists(op: &Op) -> Result<()> {
    for KernelList { dtypes, form, tier, span, .. } in &op.lists {
        for &dtype in dtypes {
            if *tier == Tier::Fast && !op.variants.has_fast_tier(dtype) {
                return Err(Error::at(
                    span,
                    format!("the op has no fast tier in {}", dtype.name()),
                )
                .hint(format!("give `variants` the key `{}_fast`", dtype.name())));
            }
            if let Some(base) = op.base_of(Family { dtype, form: *form, tier: *tier }) {
                let message = format!("this form takes the entries of `{}`", op.family_name(base));
                return Err(Error::at(span, message).hint("list the kernels for that one alone"));
            }
        }
    }
    Ok(())
}

/// `recipe`, with the table for the lanes that its variant asks for, and its steps.
fn inlined(recipe: Recipe<'_>) -> Result<(Recipe<'_>, Rc<Program>)> {
    let table =
        recipe.isa.table_for(recipe.backend, recipe.op.lanes(recipe.family, recipe.variant));
    let backend = table.ok_or_else(|| recipe.backend.incomplete("a table for 16-bit lanes"))?;
    let recipe = Recipe { backend, ..recipe };
    Ok((recipe, Rc::new(recipe.program()?)))
}

/// The kernels of these entries, which may number at most `room`.
fn listed<'a>(
    lists: &[&'a KernelList],
    recipe: Recipe<'a>,
    room: usize,
) -> Result<Vec<Kernel<'a>>> {
    let mut kernels: Vec<Kernel<'a>> = Vec::new();
    for list in lists {
        for variant in
            list.variants.as_ref().map_or_else(|| implied_variants(recipe), Vec::from_iter)
        {
            if kernels.len() + list.unrolls.len() > room {
                return Err(too_many(&list.span));
            }
            for kernel in
                unrolled(inlined(Recipe { variant, ..recipe })?, &list.unrolls, list.unnamed)?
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

/// The default variants in the lanes of the back end's own table, for an entry that names none.
fn implied_variants(
    Recipe { op, family, isa, backend, variant: first, .. }: Recipe<'_>,
) -> Vec<&Text> {
    if backend.is_16_bit && op.lanes(family, first) == Lanes::F16 {
        return vec![first];
    }
    op.default_variants(family, Level::from(isa).widening())
}

fn too_many(span: &Span) -> Error {
    let limit = limits::KERNELS_PER_OP;
    Error::at(span, format!("the op lists more than the limit of {limit} kernels"))
        .hint("list fewer variants or unrolls")
}

fn at_default_unrolls((recipe, program): (Recipe<'_>, Rc<Program>)) -> Result<Vec<Kernel<'_>>> {
    unrolled((recipe, program), &Unroll::defaults(recipe.isa, &recipe.variant.span), false)
}

fn unrolled<'a>(
    (recipe, program): (Recipe<'a>, Rc<Program>),
    unrolls: &[Unroll],
    unnamed: bool,
) -> Result<Vec<Kernel<'a>>> {
    let Recipe { op, family, isa, backend, variant, .. } = recipe;
    let shown_variant = if unnamed { String::new() } else { variant.value.clone() };
    let (max_ulp, is_eligible) = accuracy::of(&recipe, &program)?;
    let words: [&str; 4] = [
        &op.family_name(family),
        &isa.name,
        &shown_variant,
        if backend.is_asm { "asm" } else { "" },
    ];
    let stem = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    let kernel = |unroll: &Unroll| Kernel {
        name: format!(
            "{stem}_x{}{}",
            unroll.vectors * isa.unroll_unit(backend),
            if isa.scalable { "v" } else { "" }
        ),
        recipe,
        program: Rc::clone(&program),
        shown_variant: shown_variant.clone(),
        vectors: unroll.vectors,
        max_ulp,
        is_eligible,
        in_default_set: unroll.pinned,
        span: unroll.span.clone(),
    };
    Ok(unrolls.iter().map(kernel).collect())
}

/// An op's kernels are all of a row op or all element-wise, and a row op has f32 arithmetic alone.
fn check_row_ops(op: &Op, kernels: &[Kernel<'_>]) -> Result<()> {
    let is_row_op = kernels.first().is_some_and(Kernel::is_row_op);
    let (span, message, hint) =
        if let Some(odd) = kernels.iter().find(|k| k.is_row_op() != is_row_op) {
            (
                &odd.span,
                "only some of this op's kernels work on rows",
                "reduce the row in every formula, or in none",
            )
        } else if !is_row_op {
            return Ok(());
        } else if let Some(form) =
            op.forms.iter().find(|form| form.has_fused_streams() || form.reads_pairs())
        {
            (
                &form.written.span,
                "a row op has no such form",
                "write it into the formula, with an `optional` input",
            )
        } else if let Some([limit, _]) = op.rules.domain.as_deref() {
            (
                &limit.results[0].span,
                "a row op has no `domain`",
                "`reach` limits the rows that tests try",
            )
        } else if let Some(kernel) = kernels.iter().find(|kernel| kernel.recipe.backend.is_16_bit) {
            (
                &kernel.span,
                "16-bit lanes cannot run a row op",
                "a fold is kept in f32: remove this ISA or variant",
            )
        } else {
            return Ok(());
        };
    Err(Error::at(span, message).hint(hint))
}

/// Whether the level below already runs the same instructions.
fn adds_nothing(recipe: &Recipe<'_>, program: &Program, below: &Program, specs: &Specs) -> bool {
    let Some(parent) = recipe.isa.parent.map(|parent| &specs.isas[parent]) else { return false };
    let memory = |backend: &Backend| {
        let format = |dtype| backend.format_of(dtype).ok().map(|(_, memory)| memory.clone());
        Vec::from_iter(program.streams.iter().map(|stream| format(stream.dtype)))
    };
    let table = |backend: &Backend| (backend.key.clone(), backend.lanes, backend.is_16_bit);
    let mut tables = parent.backends.iter().chain(&parent.lanes16);
    let lower = tables.find(|backend| table(backend) == table(recipe.backend));
    parent.scalable == recipe.isa.scalable
        && lower.map(memory) == Some(memory(recipe.backend))
        && program.is_same_as(below)
}

/// A misspelt variant in `max_ulp` would otherwise leave its kernels under another bound.
fn check_bounds_are_used(op: &Op, kernels: &[Kernel<'_>], specs: &Specs) -> Result<()> {
    let variants = || kernels.iter().map(|kernel| kernel.recipe.variant.value.as_str());
    for (key, bound) in op.max_ulp.iter().filter(|(key, _)| key.variant != NATIVE) {
        if !variants().any(|variant| key.starts(variant)) {
            let isas = specs.isas.iter().map(|isa| isa.name.as_str());
            return Err(Error::unknown(
                &bound.span,
                "variant",
                &key.variant,
                variants()
                    .filter(|name| !name.is_empty())
                    .chain(isas.filter(|_| key.isa.is_none())),
            ));
        }
    }
    Ok(())
}

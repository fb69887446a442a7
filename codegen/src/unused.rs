//! Warnings for what a spec writes and no result depends on.

use std::collections::HashSet;
use std::ptr;

use crate::error::Warning;
use crate::formula::Formula;
use crate::plan::Plan;
use crate::source::{Origin, Text};
use crate::spec::Specs;
use crate::spec::math::Block;
use crate::steps::{Recipe, Variant};

/// Those of the specs of one `origin`, since a user cannot mend actkern's.
pub fn warnings<'a>(
    specs: &'a Specs,
    plan: &'a Plan<'a>,
    origin: Origin,
) -> impl Iterator<Item = Warning> + 'a {
    let blocks = specs.library.blocks().filter(move |block| block.name.span.file.origin == origin);
    let names = blocks.flat_map(|block| bindings(block).chain(inputs(block)));
    names.chain(keys(specs)).chain(words(plan))
}

fn keys(specs: &Specs) -> impl Iterator<Item = Warning> + '_ {
    specs.ops.iter().filter_map(|op| op.f16_params.as_ref()).map(|span| {
        Warning::at(span, "`f16_params` has no effect, since parameters stay in f32: remove it")
    })
}

fn bindings(block: &Block) -> impl Iterator<Item = Warning> + '_ {
    block.formulas().flat_map(|formula| {
        let used = formula.used_names();
        let bound = formula.bindings.iter().flat_map(|binding| &binding.names);
        bound.filter(move |name| is_unused(name, &used)).map(|Text { value, span }| {
            let remedy = format!("use it, remove it, or call it `_{value}`");
            Warning::at(span, format!("`{value}` is never used: {remedy}"))
        })
    })
}

fn inputs(block: &Block) -> impl Iterator<Item = Warning> + '_ {
    let used: HashSet<&str> = block.formulas().flat_map(Formula::used_names).collect();
    let has_formula = block.formulas().next().is_some();
    block.args.iter().filter(move |arg| has_formula && is_unused(arg, &used)).map(
        |Text { value, span }| {
            let remedy = format!("if that is meant, add the line `_ = {value}`");
            Warning::at(
                span,
                format!("no formula of `{}` uses `{value}`: {remedy}", block.name.value),
            )
        },
    )
}

fn is_unused(name: &Text, used: &HashSet<&str>) -> bool {
    !name.value.starts_with('_') && !used.contains(name.value.as_str())
}

fn words<'a>(plan: &'a Plan<'a>) -> impl Iterator<Item = Warning> + 'a {
    let (mut judged, mut reported) = (HashSet::new(), HashSet::new());
    let recipes = plan.kernels.iter().map(|kernel| kernel.recipe);
    recipes
        .filter(move |recipe| {
            judged.insert((ptr::from_ref(recipe.variant), recipe.family, recipe.isa.has_fma))
        })
        .flat_map(|recipe| {
            let Recipe { library, op, family, isa, variant, .. } = recipe;
            let mut chooser = Variant::new(library, variant, isa.into());
            chooser.serve(op, family);
            chooser.idle_words().into_iter().map(move |word| (variant, word))
        })
        .filter(move |&(variant, word)| reported.insert((ptr::from_ref(variant), word)))
        .map(|(variant, word)| {
            let message = format!(
                "no call takes `{word}`, since the variant could be for several: each keeps its accurate one"
            );
            Warning::at(&variant.span, message)
        })
}

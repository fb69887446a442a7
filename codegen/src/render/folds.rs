//! The Rust with which the kernels of one ISA fold their results.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Renderer;
use super::module::Module;
use crate::error::Result;
use crate::lower::{f32_literal, fill_operands, rust};
use crate::spec::backend::Part;
use crate::spec::pass::Fold;
use crate::steps::FoldSteps;

#[derive(Serialize)]
struct FoldFile<'a> {
    features: &'a str,
    /// How far apart the lanes are that each round of the last fold joins.
    distances: Vec<u32>,
    folds: Vec<FoldModule>,
}

#[derive(Serialize)]
struct FoldModule {
    name: Fold,
    neutral: String,
    functions: BTreeMap<&'static str, rust::Formula>,
}

/// Writes `path` if a kernel of the module folds, and says whether one does.
pub fn render(module: &Module<'_>, path: &str, renderer: &mut Renderer) -> Result<bool> {
    let backend = module.backend;
    let recipes: BTreeMap<_, _> =
        module.all_kernels().map(|kernel| (kernel.recipe.op.fold(), kernel.recipe)).collect();
    let mut folds = Vec::new();
    for recipe in recipes.values() {
        let Some(steps) = FoldSteps::of(recipe)? else { continue };
        let mut functions = BTreeMap::new();
        functions.insert("join", rust::pair(&steps.join, backend)?);
        functions.insert("keep", rust::pair(&steps.keep, backend)?);
        if steps.fold == Fold::Sum {
            functions.insert("subtract", rust::pair(&steps.subtract, backend)?);
        }
        let neutral =
            fill_operands(backend.part(Part::Splat)?, &[&f32_literal(steps.fold.neutral())]);
        folds.push(FoldModule { name: steps.fold, neutral, functions });
    }
    if folds.is_empty() {
        return Ok(false);
    }
    let distances = (0..module.isa.lanes.ilog2()).rev().map(|round| 1 << round).collect();
    let file = FoldFile { features: &backend.features.join(","), distances, folds };
    renderer.write(path, "rust_fold.rs", &file)?;
    Ok(true)
}

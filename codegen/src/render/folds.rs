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
    /// A vector of `value`.
    splat: String,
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

/// Writes the files if a kernel of the module folds, and says whether one does.
pub fn render(module: &Module<'_>, folder: &str, renderer: &mut Renderer) -> Result<bool> {
    let backend = module.backend;
    let mut recipes = module.all_kernels().map(|kernel| &kernel.recipe);
    let Some(recipe) =
        recipes.find(|recipe| recipe.op.fold().is_some() || recipe.op.has_whole_rows())
    else {
        return Ok(false);
    };
    let mut folds = Vec::new();
    for fold in [Fold::Max, Fold::Sum] {
        let steps = FoldSteps::new(recipe, fold)?;
        let mut functions = BTreeMap::new();
        functions.insert("join", rust::pair(&steps.join, backend)?);
        functions.insert("keep", rust::pair(&steps.keep, backend)?);
        if steps.fold == Fold::Sum {
            functions.insert("subtract", rust::pair(&steps.subtract, backend)?);
            functions.insert("multiply", rust::pair(&steps.multiply, backend)?);
        }
        let neutral =
            fill_operands(backend.part(Part::Splat)?, &[&f32_literal(steps.fold.neutral())]);
        folds.push(FoldModule { name: steps.fold, neutral, functions });
    }
    let distances = (0..module.isa.lanes.ilog2()).rev().map(|round| 1 << round).collect();
    let splat = fill_operands(backend.part(Part::Splat)?, &["value"]);
    let file = FoldFile { features: &backend.features.join(","), splat, distances, folds };
    renderer.write(&format!("{folder}/_fold.rs"), "rust_fold.rs", &file)?;
    renderer.write(&format!("{folder}/_rows.rs"), "rust_rows.rs", &file)?;
    Ok(true)
}

//! The Rust files of one ISA: its loops, folds and memory access, and each op's formulas and kernels.

use std::collections::BTreeMap;

use serde::Serialize;

use super::facts::Facts;
use super::module::{Listing, Module};
use super::renderer::Renderer;
use crate::error::Result;
use crate::lower::rust::formula::{Arm, Body, body};
use crate::lower::rust::loops::{self, Loops};
use crate::lower::text::{f32_literal, fill_operands};
use crate::plan::Kernel;
use crate::spec::backend::Part;
use crate::spec::kinds::{DType, Fold};
use crate::spec::signature::Shape;
use crate::steps::{FoldSteps, Recipe};

#[derive(Default, Serialize)]
struct IsaFile<'a> {
    imports: &'a str,
    features: String,
    lanes: u32,
    vector: &'a str,
    /// A vector of `value`.
    splat: String,
    prefetch: Option<String>,
    loops: Vec<Loops>,
    formats: Vec<Format<'a>>,
    folds: Vec<FoldModule>,
    /// How far apart the lanes are that each round of a row's last fold joins.
    distances: Vec<u32>,
    tables: BTreeMap<String, Vec<String>>,
    ops: Vec<&'a str>,
    kernels: Vec<Facts<'a>>,
}

/// A module of functions that move vectors of one dtype.
#[derive(Serialize)]
struct Format<'a> {
    name: String,
    needs_half: bool,
    element: &'static str,
    raw: &'a str,
    unpack: String,
    pack: String,
    widen: Body,
    narrow: Body,
    load_masked: Option<&'a str>,
    store_masked: Option<String>,
    pair: Option<Pair<'a>>,
}

#[derive(Serialize)]
struct Pair<'a> {
    raw: &'a str,
    unpack: [String; 2],
    pack: String,
}

#[derive(Serialize)]
struct FoldModule {
    name: Fold,
    neutral: String,
    functions: Vec<(&'static str, Body)>,
}

#[derive(Default, Serialize)]
struct OpFile<'a> {
    formulas: Vec<Formula>,
    kernels: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Formula {
    name: String,
    arms: Vec<Arm>,
}

/// A kernel: positions among the ISA's loops, and the names of a formula and of each stream's format.
#[derive(Serialize)]
struct Function<'a> {
    facts: Facts<'a>,
    loops: usize,
    formula: String,
    formats: Vec<String>,
    vectors: u32,
}

pub fn render<'a>(module: &Module<'a>, renderer: &mut Renderer) -> Result<Listing<'a>> {
    let (folder, backend) = (format!("kernels/{}", module.name()), module.backend);
    let mut file = IsaFile {
        imports: backend.imports.trim(),
        features: backend.features.join(","),
        lanes: module.isa.lanes,
        vector: backend.part(Part::Vector)?,
        splat: fill_operands(backend.part(Part::Splat)?, &["value"]),
        prefetch: backend.part(Part::Prefetch).ok().map(|fetch| fill_operands(fetch, &["line"])),
        distances: (0..module.isa.lanes.ilog2()).rev().map(|round| 1 << round).collect(),
        ops: module.kernels.keys().copied().collect(),
        kernels: module.all_kernels().map(Facts::of).collect(),
        ..IsaFile::default()
    };
    for (op, kernels) in &module.kernels {
        let mut op_file = OpFile::default();
        kernels.iter().try_for_each(|kernel| file.add(kernel, &mut op_file))?;
        renderer.write(&format!("{folder}/{op}.rs"), "rust_kernels.rs", &op_file)?;
    }
    // An op's name starts with a letter, so no file of one is called this.
    renderer.write(&format!("{folder}/_loops.rs"), "rust_loops.rs", &file)?;
    renderer.write(&format!("{folder}/_fold.rs"), "rust_fold.rs", &file)?;
    renderer.write(&format!("{folder}/mod.rs"), "rust_isa.rs", &file)?;
    Ok(module.listing(Vec::new()))
}

impl<'a> IsaFile<'a> {
    /// Adds a kernel, and whatever it needs that no earlier one did.
    fn add(&mut self, kernel: &'a Kernel<'a>, op_file: &mut OpFile<'a>) -> Result<()> {
        let (recipe, program, facts) = (&kernel.recipe, &kernel.program, Facts::of(kernel));
        let (loops, arms) = loops::of(program, recipe.backend, self.lanes)?;
        let position =
            self.loops.iter().position(|known| *known == loops).unwrap_or(self.loops.len());
        if position == self.loops.len() {
            self.loops.push(loops);
        }
        let known = op_file.formulas.iter().find(|known| known.arms == arms);
        let formula = known.map(|known| known.name.clone()).unwrap_or_else(|| {
            op_file.formulas.push(Formula { name: kernel.name.clone(), arms });
            kernel.name.clone()
        });
        for (_, fold) in program.folds() {
            if self.folds.iter().all(|known| known.name != fold) {
                self.folds.push(fold_module(recipe, fold)?);
            }
        }
        for table in program.tables() {
            let words = table.bits().iter().map(|bits| format!("{bits:#010x}")).collect();
            self.tables.insert(table.name.clone(), words);
        }

        // A masked move and a move in pieces fill different lanes, so a kernel's streams use one kind.
        let swept = || program.streams.iter().filter(|stream| stream.shape != Shape::Row);
        let has_masks = |dtype| {
            recipe.backend.format_of(dtype).is_ok_and(|(_, memory)| memory.load_masked.is_some())
        };
        let all_have_masks = swept().all(|stream| has_masks(stream.dtype));
        let mut formats = Vec::new();
        for dtype in program.streams.iter().map(|stream| stream.dtype) {
            let stem = recipe.conversion(dtype).narrow.unwrap_or(dtype.name());
            let name = format!(
                "{stem}{}_memory",
                if has_masks(dtype) && !all_have_masks { "_unmasked" } else { "" }
            );
            if self.formats.iter().all(|known| known.name != name) {
                self.formats.push(format(name.clone(), recipe, dtype, all_have_masks)?);
            }
            formats.push(name);
        }
        op_file.kernels.push(Function {
            facts,
            loops: position,
            formula,
            formats,
            vectors: kernel.vectors,
        });
        Ok(())
    }
}

fn fold_module(recipe: &Recipe<'_>, fold: Fold) -> Result<FoldModule> {
    let FoldSteps { join, subtract, if_finite, keep, .. } = FoldSteps::new(recipe, fold)?;
    let function = |(name, snippet)| Ok((name, body(&snippet, recipe.backend, &["a", "b"])?));
    let functions =
        [("join", join), ("subtract", subtract), ("if_finite", if_finite), ("keep", keep)]
            .into_iter()
            .map(function);
    Ok(FoldModule {
        name: fold,
        neutral: f32_literal(fold.neutral()),
        functions: functions.collect::<Result<_>>()?,
    })
}

fn format<'a>(
    name: String,
    recipe: &Recipe<'a>,
    dtype: DType,
    uses_masks: bool,
) -> Result<Format<'a>> {
    let (backend, conversion) = (recipe.backend, recipe.conversion(dtype));
    let (_, memory) = backend.format_of(dtype)?;
    let narrow = body(&recipe.snippet(conversion.narrow)?, backend, &["v"])?;
    let masked = |syntax: &'a Option<String>| syntax.as_deref().filter(|_| uses_masks);
    Ok(Format {
        name,
        needs_half: dtype != DType::F32,
        element: dtype.storage(),
        raw: memory
            .raw
            .as_deref()
            .ok_or_else(|| backend.incomplete("the `raw` type of a memory format"))?,
        unpack: fill_operands(memory.load.as_deref().unwrap_or("{a}"), &["raw"]),
        pack: fill_operands(memory.store.as_deref().unwrap_or("{a}"), &["v"]),
        widen: body(&recipe.snippet(conversion.widen)?, backend, &["v"])?,
        narrow,
        load_masked: masked(&memory.load_masked),
        store_masked: masked(&memory.store_masked).map(|store| fill_operands(store, &["pack(v)"])),
        pair: memory.pair.as_ref().map(|pair| Pair {
            raw: &pair.raw,
            unpack: pair.load.each_ref().map(|load| fill_operands(load, &["raw"])),
            pack: fill_operands(&pair.store, &["first", "second"]),
        }),
    })
}

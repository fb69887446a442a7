//! The Rust files of one ISA: its loop and memory access, and each op's formulas and kernels.

use std::collections::BTreeMap;

use serde::Serialize;

use super::module::{Module, Row};
use super::{Renderer, folds};
use crate::error::Result;
use crate::lower::{fill_operands, rust};
use crate::plan::Kernel;
use crate::spec::backend::Part;
use crate::spec::kinds::DType;
use crate::steps::{narrowing, widening};

#[derive(Serialize)]
struct IsaFile<'a> {
    imports: &'a str,
    features: &'a str,
    lanes: u32,
    vector: &'a str,
    has_pairs: bool,
    prefetch: Option<String>,
    formats: BTreeMap<String, Format<'a>>,
    tables: BTreeMap<String, Vec<String>>,
    has_folds: bool,
    ops: Vec<&'a str>,
    rows: Vec<Row<'a>>,
}

/// A module of functions that move vectors of one dtype.
#[derive(Serialize)]
struct Format<'a> {
    is_half: bool,
    element: &'static str,
    raw: &'a str,
    unpack: String,
    pack: String,
    widen: rust::Formula,
    narrow: rust::Formula,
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
struct OpFile<'a> {
    macros: Vec<Macro>,
    kernels: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Macro {
    name: String,
    has_second: bool,
    formula: rust::Formula,
}

#[derive(Serialize)]
struct Function<'a> {
    row: Row<'a>,
    formula: String,
    format: String,
    vectors: u32,
}

pub fn render(module: &Module<'_>, renderer: &mut Renderer) -> Result<()> {
    let (folder, backend) = (format!("kernels/{}", module.name()), module.backend);
    let features = &backend.features.join(",");
    for (op, kernels) in &module.kernels {
        renderer.write(&format!("{folder}/{op}.rs"), "rust_kernels.rs", &op_file(kernels)?)?;
    }

    let (mut formats, mut tables) = (BTreeMap::new(), BTreeMap::new());
    for kernel in module.all_kernels() {
        if let std::collections::btree_map::Entry::Vacant(entry) =
            formats.entry(format_name(kernel))
        {
            entry.insert(format(kernel)?);
        }
        for table in kernel.program.tables() {
            tables.insert(
                table.name.clone(),
                table.bits().iter().map(|bits| format!("{bits:#010x}")).collect(),
            );
        }
    }
    let file = IsaFile {
        imports: backend.imports.trim(),
        features,
        lanes: module.isa.lanes,
        vector: backend.part(Part::Vector)?,
        prefetch: backend.part(Part::Prefetch).ok().map(|fetch| fill_operands(fetch, &["line"])),
        has_pairs: backend.memory.values().any(|memory| memory.pair.is_some()),
        formats,
        tables,
        has_folds: folds::render(module, &folder, renderer)?,
        ops: module.kernels.keys().copied().collect(),
        rows: module.all_kernels().map(Row::of).collect(),
    };
    renderer.write(&format!("{folder}/mod.rs"), "rust_isa.rs", &file)
}

/// Kernels that differ only in unroll or in how they reach memory share a macro.
fn op_file<'a>(kernels: &[&'a Kernel<'a>]) -> Result<OpFile<'a>> {
    let mut file = OpFile { macros: Vec::new(), kernels: Vec::new() };
    for kernel in kernels {
        let recipe = &kernel.recipe;
        let (formula, has_second) = (
            rust::unrolled(&kernel.program, recipe.backend)?,
            recipe.family.form.has_second_input(),
        );
        let name = match file
            .macros
            .iter()
            .find(|known| known.formula == formula && known.has_second == has_second)
        {
            Some(known) => known.name.clone(),
            None => {
                let name = format!(
                    "{}_{}",
                    recipe.family.name(&recipe.op.name.value),
                    recipe.variant.value
                );
                let mut name = name.trim_end_matches('_').to_owned();
                // A variant called `fast` or `gated` spells the name of another family's macro.
                while file.macros.iter().any(|known| known.name == name) {
                    name.push('_');
                }
                file.macros.push(Macro { name: name.clone(), has_second, formula });
                name
            }
        };
        file.kernels.push(Function {
            row: Row::of(kernel),
            formula: name,
            format: format_name(kernel),
            vectors: kernel.vectors,
        });
    }
    Ok(file)
}

fn format_name(kernel: &Kernel<'_>) -> String {
    let rounding = if kernel.recipe.conversion().ties_away() { "_ties_away" } else { "" };
    format!("{}{rounding}_memory", kernel.recipe.family.dtype.name())
}

fn format<'a>(kernel: &Kernel<'a>) -> Result<Format<'a>> {
    let (recipe, backend, dtype) =
        (&kernel.recipe, kernel.recipe.backend, kernel.recipe.family.dtype);
    let (_, memory) = backend.format_of(dtype)?;
    let narrow = rust::single(&narrowing(recipe)?, backend)?;
    Ok(Format {
        is_half: dtype != DType::F32,
        element: dtype.storage(),
        raw: memory
            .raw
            .as_deref()
            .ok_or_else(|| backend.incomplete("the `raw` type of a memory format"))?,
        unpack: fill_operands(memory.load.as_deref().unwrap_or("{a}"), &["raw"]),
        pack: fill_operands(memory.store.as_deref().unwrap_or("{a}"), &[&narrow.full.result]),
        widen: rust::single(&widening(recipe)?, backend)?,
        narrow,
        load_masked: memory.load_masked.as_deref(),
        store_masked: memory
            .store_masked
            .as_deref()
            .map(|store| fill_operands(store, &["narrow(v)"])),
        pair: memory.pair.as_ref().map(|pair| Pair {
            raw: &pair.raw,
            unpack: pair.load.each_ref().map(|load| fill_operands(load, &["raw"])),
            pack: fill_operands(&pair.store, &["first", "second"]),
        }),
    })
}

//! The Rust files of one ISA: its folds and memory access, and each op's formulas and kernels.

use std::collections::BTreeMap;

use serde::Serialize;

use super::facts::Facts;
use super::module::{Listing, Module};
use super::renderer::Renderer;
use crate::error::Result;
use crate::lower::rust::formula::{Path, Section, body};
use crate::lower::rust::loops::{self, Loops};
use crate::lower::rust::primitives;
use crate::lower::text::{f32_literal, fill_operands};
use crate::plan::Kernel;
use crate::spec::backend::Part;
use crate::spec::kinds::{DType, Fold};
use crate::spec::names::upper_camel_case;
use crate::spec::signature::{Role, Shape, Stream};
use crate::steps::{FoldSteps, Recipe};

#[derive(Default, Serialize)]
struct IsaFile<'a> {
    imports: &'a str,
    features: String,
    lanes: u32,
    is_16_bit: bool,
    /// The back end's syntax, for operands called `a` and `b`.
    syntax: BTreeMap<Part, String>,
    primitives: Vec<primitives::Function>,
    has_residuals: bool,
    formats: Vec<Format<'a>>,
    folds: Vec<FoldModule>,
    /// How far apart the lanes are that each round of a row's last fold joins.
    distances: Vec<u32>,
    tables: BTreeMap<String, Vec<String>>,
    ops: Vec<&'a str>,
}

/// How vectors of one dtype move.
#[derive(Serialize)]
struct Format<'a> {
    name: String,
    needs_half: bool,
    element: &'static str,
    raw: &'a str,
    /// Codes are only stored.
    unpack: Option<String>,
    pack: String,
    widen: Path,
    narrow: Path,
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
    functions: Vec<(&'static str, Path)>,
}

#[derive(Default, Serialize)]
struct OpFile<'a> {
    formulas: Vec<Formula>,
    kernels: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Formula {
    name: String,
    sections: Vec<Section>,
    needs_half: bool,
}

/// A kernel: a position among the loops, and the names of a formula and of each stream's format.
#[derive(Serialize)]
struct Function<'a> {
    facts: Facts<'a>,
    /// Which of the runtime's `Function` it is.
    function: &'static str,
    loops: usize,
    formula: String,
    formats: Vec<String>,
    vectors: u32,
}

#[derive(Serialize)]
struct LoopFile<'a> {
    name: String,
    loops: &'a Loops,
}

/// Writes the loops that [`render`] has gathered, which all ISAs share.
pub fn render_loops(all: &[Loops], renderer: &mut Renderer) -> Result<()> {
    renderer.write(
        "kernels/loops.rs",
        "rust_traits.rs",
        &BTreeMap::from([("count", all.len())]),
    )?;
    all.iter().enumerate().try_for_each(|(index, loops)| {
        let file = LoopFile { name: format!("loops{index}"), loops };
        renderer.write(&format!("kernels/{}.rs", file.name), "rust_loops.rs", &file)
    })
}

pub fn render<'a>(
    module: &Module<'a>,
    all_loops: &mut Vec<Loops>,
    renderer: &mut Renderer,
) -> Result<Listing<'a>> {
    let (folder, backend) = (format!("kernels/{}", module.name()), module.backend);
    for required in
        [Part::Vector, Part::Mask, if backend.is_16_bit { Part::SplatInt } else { Part::Splat }]
    {
        backend.part(required)?;
    }
    let mut file = IsaFile {
        imports: backend.imports.trim(),
        features: backend.features.join(","),
        lanes: backend.lanes,
        is_16_bit: backend.is_16_bit,
        syntax: backend
            .parts()
            .map(|(part, code)| (part, fill_operands(code, &["a", "b"])))
            .collect(),
        primitives: primitives::of(backend),
        distances: (0..backend.lanes.ilog2()).rev().map(|round| 1 << round).collect(),
        ops: module.kernels.keys().copied().collect(),
        ..IsaFile::default()
    };
    for (op, kernels) in &module.kernels {
        let mut op_file = OpFile::default();
        kernels.iter().try_for_each(|kernel| file.add(kernel, all_loops, &mut op_file))?;
        renderer.write(&format!("{folder}/{op}.rs"), "rust_kernels.rs", &op_file)?;
    }
    // An op's name starts with a letter, so no file of one is called this.
    for part in ["primitives", "memory", "fold"] {
        renderer.write(&format!("{folder}/_{part}.rs"), &format!("rust_{part}.rs"), &file)?;
    }
    renderer.write(&format!("{folder}/mod.rs"), "rust_isa.rs", &file)?;
    Ok(module.listing(Vec::new()))
}

impl<'a> IsaFile<'a> {
    /// Adds a kernel, and whatever it needs that no earlier one did.
    fn add(
        &mut self,
        kernel: &'a Kernel<'a>,
        all_loops: &mut Vec<Loops>,
        op_file: &mut OpFile<'a>,
    ) -> Result<()> {
        let (recipe, program, facts) = (&kernel.recipe, &kernel.program, Facts::of(kernel));
        let (loops, sections) = loops::of(program, recipe);
        let position =
            all_loops.iter().position(|known| *known == loops).unwrap_or(all_loops.len());
        if position == all_loops.len() {
            all_loops.push(loops);
        }
        self.has_residuals |= program.streams.iter().any(|stream| stream.role == Role::Residual);
        let formulas = &mut op_file.formulas;
        let known =
            formulas.iter().position(|known| known.sections == sections).unwrap_or_else(|| {
                formulas.push(Formula { name: kernel.name.clone(), sections, needs_half: true });
                formulas.len() - 1
            });
        formulas[known].needs_half &= facts.needs_half;
        let formula = formulas[known].name.clone();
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
        let is_plain = !program.streams[0].shape.is_paired();
        let all_have_masks = is_plain && swept().all(|stream| has_masks(stream.dtype));
        // Pairs put the elements in another order, so all the streams move them or none.
        let is_one_type =
            is_plain && swept().all(|stream| stream.dtype == program.streams[0].dtype);
        let mut formats = Vec::new();
        for stream @ &Stream { shape, .. } in &program.streams {
            let (name, uses) = format_name(recipe, stream, (all_have_masks, is_one_type))?;
            if self.formats.iter().all(|known| known.name != name) {
                self.formats.push(format(name.clone(), recipe, stream, uses)?);
            }
            formats.push(match shape {
                Shape::Even | Shape::Odd => format!("Alternate<{name}, {}>", shape == Shape::Odd),
                _ => name,
            });
        }
        op_file.kernels.push(Function {
            facts,
            function: if program.streams.len() == 2 && !kernel.is_row_op() {
                "Slice"
            } else {
                "Rows"
            },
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
    let function = |(name, snippet)| (name, body(&snippet, &["[a]", "[b]"]));
    let functions =
        [("join", join), ("subtract", subtract), ("if_finite", if_finite), ("keep", keep)]
            .into_iter()
            .map(function);
    Ok(FoldModule {
        name: fold,
        neutral: f32_literal(fold.neutral()),
        functions: functions.collect(),
    })
}

/// The format's name, and whether it uses masked moves and pairs, of those that are allowed.
fn format_name(
    recipe: &Recipe<'_>,
    stream @ &Stream { dtype, .. }: &Stream,
    (may_mask, may_pair): (bool, bool),
) -> Result<(String, (bool, bool))> {
    let (_, memory) = recipe.backend.format_of(dtype)?;
    let uses = (may_mask && memory.load_masked.is_some(), may_pair && memory.pair.is_some());
    let stem = recipe.conversion(stream).narrow.unwrap_or(dtype.name());
    let (masked, paired) =
        (if uses.0 { "_masked" } else { "" }, if uses.1 { "_pairs" } else { "" });
    Ok((upper_camel_case(&format!("{stem}{masked}{paired}")), uses))
}

fn format<'a>(
    name: String,
    recipe: &Recipe<'a>,
    stream @ &Stream { dtype, .. }: &Stream,
    (uses_masks, uses_pairs): (bool, bool),
) -> Result<Format<'a>> {
    let (backend, conversion) = (recipe.backend, recipe.conversion(stream));
    let (_, memory) = backend.format_of(dtype)?;
    let masked = |syntax: &'a Option<String>| syntax.as_deref().filter(|_| uses_masks);
    Ok(Format {
        name,
        needs_half: dtype.is_half(),
        element: dtype.storage(),
        raw: memory
            .raw
            .as_deref()
            .ok_or_else(|| backend.incomplete("the `raw` type of a memory format"))?,
        unpack: (dtype != DType::I8)
            .then(|| fill_operands(memory.load.as_deref().unwrap_or("{a}"), &["raw"])),
        pack: fill_operands(memory.store.as_deref().unwrap_or("{a}"), &["v"]),
        widen: body(&recipe.snippet(conversion.widen)?, &["v"]),
        narrow: body(&recipe.snippet(conversion.narrow)?, &["v"]),
        load_masked: masked(&memory.load_masked),
        store_masked: masked(&memory.store_masked).map(|store| fill_operands(store, &["raw"])),
        pair: memory.pair.as_ref().filter(|_| uses_pairs).map(|pair| Pair {
            raw: &pair.raw,
            unpack: pair.load.each_ref().map(|load| fill_operands(load, &["raw"])),
            pack: fill_operands(&pair.store, &["first", "second"]),
        }),
    })
}

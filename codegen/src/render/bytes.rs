//! The byte kernels' files, and their entries in the lists of all kernels.

use std::collections::BTreeSet;

use serde::Serialize;

use super::module::{Row, module_cfg, module_name};
use super::tables::{ModuleList, Table, TableRow};
use super::{Job, Renderer};
use crate::error::Result;
use crate::lower::fill_operands;
use crate::plan::bytes::ByteKernel;
use crate::spec::bytes::{ByteOp, Intrinsics, Lookup, PREFIX};
use crate::spec::names::upper_camel_case;

const OPERANDS: [&str; 3] = ["a", "b", "c"];

/// What the byte kernels add to the root module, the dispatch tables and the cases.
#[derive(Default)]
pub struct Lists<'a> {
    pub modules: Vec<ModuleList<'a>>,
    pub tables: Vec<Table>,
    pub arithmetic: Vec<Arithmetic>,
}

/// The ISAs whose lookup is slower than the kernels of a dispatch table.
#[derive(Serialize)]
pub struct Arithmetic {
    table: String,
    isas: Vec<String>,
}

#[derive(Serialize)]
struct Function<'a> {
    row: Row<'a>,
    vectors: u32,
}

#[derive(Serialize)]
struct RustFile<'a> {
    imports: &'a str,
    features: String,
    lanes: u32,
    vector: &'a str,
    lookup: Lookup,
    primitives: Vec<Macro>,
    has_masked_moves: bool,
    ops: Vec<Op>,
    kernels: Vec<Function<'a>>,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Macro {
    name: &'static str,
    operands: &'static [&'static str],
    spelling: String,
}

#[derive(Serialize)]
struct Op {
    name: &'static str,
    lines: u32,
}

#[derive(Serialize)]
struct AsmFile<'a> {
    symbol_prefix: &'a str,
    kernels: Vec<Function<'a>>,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Benches<'a> {
    names: BTreeSet<&'a str>,
}

pub fn render<'a>(job: &Job<'a>, renderer: &mut Renderer) -> Result<Lists<'a>> {
    let wanted = &job.byte_kernels;
    let mut lists = Lists::default();
    for kernels in wanted.chunk_by(|a, b| std::ptr::eq(a.spec, b.spec)) {
        let ByteKernel { isa, backend, spec, .. } = kernels[0];
        let name = module_of(kernels[0]);
        let path = format!("kernels/{name}/mod.rs");
        if let Some(intrinsics) = &spec.intrinsics {
            renderer.write(&path, "bytes_rust.rs", &rust_file(kernels, intrinsics))?;
        } else {
            let (symbol_prefix, arch) = (job.symbol_prefix, &backend.key);
            let file = AsmFile { symbol_prefix, kernels: functions(kernels), rows: rows(kernels) };
            let source = format!("asm/{arch}/{PREFIX}lut_{}.S", isa.name);
            renderer.write(&source, &format!("bytes_{arch}.S"), &file)?;
            renderer.write(&path, "bytes_entries.rs", &file)?;
        }
        lists.modules.push(ModuleList { name, cfg: module_cfg(backend), rows: rows(kernels) });
    }
    if !wanted.is_empty() {
        let names = wanted.iter().map(|kernel| kernel.name.as_str()).collect();
        renderer.write("byte_benches.rs", "byte_benches.rs", &Benches { names })?;
        lists.tables.extend(ByteOp::ALL.map(|op| dispatch_table(op, wanted)));
        let ops = ByteOp::ALL.into_iter().filter(|op| *op != ByteOp::Lut);
        lists.arithmetic.extend(ops.map(|op| arithmetic(op, job)));
    }
    Ok(lists)
}

fn module_of(kernel: &ByteKernel<'_>) -> String {
    format!("bytes_{}", module_name(kernel.isa, kernel.backend))
}

fn table_name(op: ByteOp) -> String {
    format!("{PREFIX}{}", op.name()).to_uppercase()
}

fn rows<'a>(kernels: &[&'a ByteKernel<'a>]) -> Vec<Row<'a>> {
    kernels.iter().copied().map(Row::of_bytes).collect()
}

fn functions<'a>(kernels: &[&'a ByteKernel<'a>]) -> Vec<Function<'a>> {
    let function = |kernel| Function { row: Row::of_bytes(kernel), vectors: kernel.vectors };
    kernels.iter().copied().map(function).collect()
}

fn rust_file<'a>(kernels: &[&'a ByteKernel<'a>], intrinsics: &'a Intrinsics) -> RustFile<'a> {
    let ByteKernel { backend, spec, .. } = kernels[0];
    let primitives = intrinsics.primitives.iter().map(|primitive| {
        let operands = &OPERANDS[..primitive.operands];
        let spelling = fill_operands(&primitive.spelling, operands);
        Macro { name: primitive.name, operands, spelling }
    });
    let has = |name| intrinsics.primitives.iter().any(|primitive| primitive.name == name);
    RustFile {
        imports: backend.imports.trim(),
        features: backend.features.join(","),
        lanes: spec.unroll_unit,
        vector: &intrinsics.vector,
        lookup: intrinsics.lookup,
        primitives: primitives.collect(),
        has_masked_moves: has("load_up_to") && has("store_up_to"),
        ops: spec.unrolls.keys().map(|op| Op { name: op.name(), lines: op.lines() }).collect(),
        kernels: functions(kernels),
        rows: rows(kernels),
    }
}

fn dispatch_table(op: ByteOp, kernels: &[&ByteKernel<'_>]) -> Table {
    let picks = kernels.iter().rev().filter(|kernel| kernel.op == op && kernel.is_picked);
    let rows = picks.map(|kernel| TableRow {
        cfg: module_cfg(kernel.backend),
        path: format!("{}::{}", module_of(kernel), kernel.name.to_uppercase()),
    });
    Table { name: table_name(op), is_half: false, rows: rows.collect() }
}

fn arithmetic(op: ByteOp, job: &Job<'_>) -> Arithmetic {
    let slower = job.specs.bytes.instead_of_table.iter().filter(|(_, quicker)| *quicker == op);
    let isas = slower.map(|(level, _)| upper_camel_case(&job.specs.isas[*level].name));
    Arithmetic { table: table_name(op), isas: isas.collect() }
}

//! The byte kernels' files.

use serde::Serialize;

use super::assembly::{Call, Entry, EntryFile};
use super::facts::Facts;
use super::job::Job;
use super::module::{Listing, module_cfg, module_name};
use super::renderer::Renderer;
use crate::error::Result;
use crate::lower::text::fill_operands;
use crate::plan::bytes::ByteKernel;
use crate::spec::bytes::{Intrinsics, Lookup, PREFIX};

const OPERANDS: [&str; 3] = ["a", "b", "c"];

#[derive(Serialize)]
struct Function<'a> {
    facts: Facts<'a>,
    op: &'static str,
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
    functions: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Macro {
    name: &'static str,
    operands: &'static [&'static str],
    syntax: String,
}

#[derive(Serialize)]
struct Op {
    name: &'static str,
    lines: u32,
}

#[derive(Serialize)]
struct AsmFile<'a> {
    symbol_prefix: &'a str,
    functions: Vec<Function<'a>>,
}

pub fn render<'a>(job: &Job<'a>, renderer: &mut Renderer) -> Result<Vec<Listing<'a>>> {
    let mut listings = Vec::new();
    for kernels in job.byte_kernels.chunk_by(|a, b| std::ptr::eq(a.spec, b.spec)) {
        let ByteKernel { isa, backend, spec, .. } = kernels[0];
        let (name, facts) =
            (module_of(kernels[0]), || kernels.iter().copied().map(Facts::of_bytes));
        let (path, mut assembly_files) = (format!("kernels/{name}/mod.rs"), Vec::new());
        if let Some(intrinsics) = &spec.intrinsics {
            renderer.write(&path, "bytes_rust.rs", &rust_file(kernels, intrinsics))?;
        } else {
            let (symbol_prefix, arch) = (job.symbol_prefix, &backend.key);
            let source = format!("asm/{arch}/{PREFIX}lut_{}.S", isa.name);
            let file = AsmFile { symbol_prefix, functions: functions(kernels) };
            renderer.write(&source, &format!("bytes_{arch}.S"), &file)?;
            assembly_files.push(source);
            let entries = facts().map(|facts| Entry {
                routines: vec![facts.name.to_owned()],
                facts,
                call: Call::RowByRow,
            });
            renderer.write(
                &path,
                "asm_entries.rs",
                &EntryFile { arch, symbol_prefix, entries: entries.collect() },
            )?;
        }
        let (cfg, kernels) = (module_cfg(backend), facts().collect());
        listings.push(Listing { name, cfg, kernels, backend: &backend.key, assembly_files });
    }
    Ok(listings)
}

pub fn module_of(kernel: &ByteKernel<'_>) -> String {
    format!("bytes_{}", module_name(kernel.isa, kernel.backend))
}

fn functions<'a>(kernels: &[&'a ByteKernel<'a>]) -> Vec<Function<'a>> {
    let function = |kernel| Function {
        facts: Facts::of_bytes(kernel),
        op: kernel.op.name(),
        vectors: kernel.vectors,
    };
    kernels.iter().copied().map(function).collect()
}

fn rust_file<'a>(kernels: &[&'a ByteKernel<'a>], intrinsics: &'a Intrinsics) -> RustFile<'a> {
    let ByteKernel { backend, spec, .. } = kernels[0];
    let primitives = intrinsics.primitives.iter().map(|primitive| {
        let operands = &OPERANDS[..primitive.operands];
        let syntax = fill_operands(&primitive.syntax, operands);
        Macro { name: primitive.name, operands, syntax }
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
        functions: functions(kernels),
    }
}

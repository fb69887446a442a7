//! The `.S` files of one ISA and architecture, and the Rust that calls them.

use serde::Serialize;

use super::Renderer;
use super::module::{Module, Row};
use crate::error::Result;
use crate::lower::asm::{Routine, routine};

#[derive(Serialize)]
struct AsmFile<'a> {
    features: &'a [String],
    lanes: u32,
    is_scalable: bool,
    pool_entry_words: u32,
    kernels: Vec<AsmKernel<'a>>,
}

#[derive(Serialize)]
struct AsmKernel<'a> {
    name: &'a str,
    symbol: String,
    label: String,
    vectors: u32,
    element_bytes: u32,
    has_second: bool,
    routine: Routine,
}

#[derive(Serialize)]
struct EntryFile<'a> {
    abi: &'static str,
    symbol_prefix: &'a str,
    lanes: u32,
    is_scalable: bool,
    rows: Vec<Row<'a>>,
}

pub fn render(module: &Module<'_>, symbol_prefix: &str, renderer: &mut Renderer) -> Result<()> {
    let (isa, arch) = (module.isa, &module.backend.key);
    for (op, kernels) in &module.kernels {
        let mut file = AsmFile {
            features: &module.backend.features,
            lanes: isa.lanes,
            is_scalable: isa.scalable,
            pool_entry_words: module.backend.registers.pool_entry_bytes / 4,
            kernels: Vec::new(),
        };
        for (index, kernel) in kernels.iter().enumerate() {
            let (family, label) = (kernel.recipe.family, format!("k{index}"));
            file.kernels.push(AsmKernel {
                name: &kernel.name,
                symbol: format!("{symbol_prefix}_{}", kernel.name),
                routine: routine(kernel, &label)?,
                label,
                vectors: kernel.vectors,
                element_bytes: family.dtype.bytes(),
                has_second: family.form.has_second_input(),
            });
        }
        renderer.write(
            &format!("asm/{arch}/{op}_{}.S", isa.name),
            &format!("asm_{arch}.S"),
            &file,
        )?;
    }
    let entries = EntryFile {
        abi: if arch == "x86_64" { "sysv64" } else { "C" },
        symbol_prefix,
        lanes: isa.lanes,
        is_scalable: isa.scalable,
        rows: module.all_kernels().map(Row::of).collect(),
    };
    renderer.write(&format!("kernels/{}/mod.rs", module.name()), "asm_entries.rs", &entries)
}

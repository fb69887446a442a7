//! The `.S` files of one ISA and architecture, and the Rust that calls them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::facts::Facts;
use super::job::Job;
use super::module::{Listing, Module, table_name};
use super::renderer::Renderer;
use crate::error::Result;
use crate::lower::asm::{Routine, routine};
use crate::plan::Kernel;
use crate::spec::kinds::DType;
use crate::steps::Stage;

#[derive(Serialize)]
struct AsmFile<'a> {
    features: &'a [String],
    lanes: u32,
    is_16_bit: bool,
    is_scalable: bool,
    pool_entry_words: u32,
    routines: Vec<Named>,
}

#[derive(Serialize)]
struct Named {
    name: String,
    symbol: String,
    #[serde(flatten)]
    routine: Routine,
}

#[derive(Serialize)]
pub struct EntryFile<'a> {
    pub arch: &'a str,
    pub symbol_prefix: &'a str,
    pub entries: Vec<Entry<'a>>,
}

/// The Rust function in front of a kernel's routines.
#[derive(Serialize)]
pub struct Entry<'a> {
    pub facts: Facts<'a>,
    pub routines: Vec<String>,
    pub call: Call<'a>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Call<'a> {
    Direct,
    /// The routine takes each parameter as two lanes of this 16-bit type.
    RoundedParams {
        dtype: &'static str,
    },
    /// The routine takes one row.
    RowByRow,
    /// The routine would count subnormal inputs as zero, so a scalar kernel takes those.
    AroundSubnormals {
        scalar: &'a str,
    },
    /// `stages` is a Rust slice. Any `scalar` kernel takes the rows with a subnormal input.
    Stages {
        stages: String,
        scalar: Option<&'a str>,
    },
}

#[derive(Serialize)]
struct FileLists<'a> {
    archs: Vec<(&'a str, Vec<&'a String>)>,
    /// Those that the prelude defines.
    macros: Vec<&'a str>,
}

#[derive(Serialize)]
struct Prelude {
    format: &'static str,
}

pub fn render<'a>(
    module: &Module<'a>,
    job: &Job<'a>,
    renderer: &mut Renderer,
) -> Result<Listing<'a>> {
    let (isa, arch, symbol_prefix) = (module.isa, &module.backend.key, job.symbol_prefix);
    let (mut entries, mut files) = (Vec::new(), Vec::new());
    for (op, kernels) in &module.kernels {
        let mut routines: Vec<Named> = Vec::new();
        for kernel in kernels {
            let stages = Stage::flatten(&kernel.program.stages);
            let mut names = Vec::new();
            for (at, stage) in stages.iter().enumerate() {
                let suffix = if stages.len() == 1 { String::new() } else { format!("_stage{at}") };
                let name = kernel.name.clone() + &suffix;
                let symbol = format!("{symbol_prefix}_{name}");
                let routine = routine(kernel, stage)?;
                // Forms that differ only in what their last pass reads share the passes before it.
                let same =
                    routines.iter().find(|known| stages.len() > 1 && known.routine == routine);
                names.push(same.map_or(&name, |known| &known.name).clone());
                if same.is_none() {
                    routines.push(Named { name, symbol, routine });
                }
            }
            entries.push(Entry {
                facts: Facts::of(kernel),
                call: call(kernel, job),
                routines: names,
            });
        }
        let file = AsmFile {
            features: &module.backend.features,
            lanes: module.backend.lanes,
            is_16_bit: module.backend.is_16_bit,
            is_scalable: isa.scalable,
            pool_entry_words: module.backend.registers.pool_entry_bytes / 4,
            routines,
        };
        let path = format!("asm/{arch}/{op}_{}.S", table_name(isa, module.backend));
        renderer.write(&path, &format!("asm_{arch}.S"), &file)?;
        files.push(path);
    }
    let file = EntryFile { arch, symbol_prefix, entries };
    renderer.write(&format!("kernels/{}/mod.rs", module.name()), "asm_entries.rs", &file)?;
    Ok(module.listing(files))
}

fn call<'a>(kernel: &Kernel<'_>, job: &Job<'a>) -> Call<'a> {
    let (recipe, program) = (&kernel.recipe, &kernel.program);
    // No f16 is subnormal as an f32.
    let meets_subnormals =
        program.streams.iter().any(|stream| !stream.is_output() && stream.dtype != DType::F16);
    let mut tables =
        job.plan.tables.iter().filter(|_| recipe.backend.flushes_subnormals && meets_subnormals);
    let table =
        tables.find(|table| std::ptr::eq(table.op, recipe.op) && table.family == recipe.family);
    let scalar = table
        .and_then(|table| table.picks.last())
        .map(|&pick| job.plan.kernels[pick].name.as_str());
    match scalar {
        _ if kernel.is_row_op() => {
            Call::Stages { stages: stage_list(&program.stages, &mut 0), scalar }
        }
        Some(scalar) => Call::AroundSubnormals { scalar },
        None if recipe.backend.is_16_bit && !recipe.op.params.is_empty() => {
            Call::RoundedParams { dtype: program.lane_type.name() }
        }
        None => Call::Direct,
    }
}

/// `listed` counts the kernel's routines, which are in the order of [`Stage::flatten`].
fn stage_list(stages: &[Stage], listed: &mut usize) -> String {
    let mut list = Vec::new();
    for stage in stages {
        let routine = format!("ROUTINES[{listed}]");
        *listed += 1;
        list.push(match stage {
            Stage::Pass(_) => format!("Pass({routine})"),
            Stage::Choice { then, otherwise, .. } => {
                let branches = [then, otherwise].map(|branch| stage_list(branch, listed));
                format!("Choice({routine}, {})", branches.join(", "))
            }
        });
    }
    format!("&[{}]", list.join(", "))
}

/// Lists each architecture's files, for the build script and for `global_asm!`.
pub fn render_lists(listings: &[Listing<'_>], renderer: &mut Renderer) -> Result<()> {
    let mut archs: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for listing in listings.iter().filter(|listing| !listing.assembly_files.is_empty()) {
        archs.entry(listing.backend).or_default().extend(&listing.assembly_files);
    }
    for format in ["elf", "macho", "coff"] {
        renderer.write(&format!("asm/{format}.S"), "asm_prelude.S", &Prelude { format })?;
    }
    let prelude = renderer.expand("asm_prelude.S", &Prelude { format: "elf" })?;
    let macros = prelude.lines().filter_map(|line| line.strip_prefix(".macro ")?.split(' ').next());
    let lists = FileLists { archs: archs.into_iter().collect(), macros: macros.collect() };
    renderer.write("asm/files.txt", "asm_files.txt", &lists)?;
    renderer.write("assembly.rs", "asm_global.rs", &lists)
}

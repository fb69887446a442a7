//! The kernels of one ISA and back end, which share a Rust module and its `cfg`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::facts::Facts;
use super::job::Job;
use crate::plan::Kernel;
use crate::spec::backend::Backend;
use crate::spec::isa::Isa;

/// What a rendered module adds to the catalog.
#[derive(Serialize)]
pub struct Listing<'a> {
    pub name: String,
    pub cfg: Option<String>,
    pub kernels: Vec<Facts<'a>>,
    /// `rust`, or the architecture of the `.S` files.
    pub backend: &'a str,
    pub assembly_files: Vec<String>,
}

pub struct Module<'a> {
    pub isa: &'a Isa,
    pub backend: &'a Backend,
    /// By op.
    pub kernels: BTreeMap<&'a str, Vec<&'a Kernel<'a>>>,
}

impl<'a> Module<'a> {
    pub fn all(job: &Job<'a>) -> Vec<Self> {
        let mut modules: BTreeMap<(usize, &str, bool), Self> = BTreeMap::new();
        for kernel in job.plan.kernels.iter().filter(|kernel| (job.is_wanted)(kernel)) {
            let (isa, backend) = (kernel.recipe.isa, kernel.recipe.backend);
            let module = modules
                .entry((isa.level, &backend.key, backend.is_16_bit))
                .or_insert_with(|| Self { isa, backend, kernels: BTreeMap::new() });
            module.kernels.entry(&kernel.recipe.op.name.value).or_default().push(kernel);
        }
        modules.into_values().collect()
    }

    pub fn name(&self) -> String {
        module_name(self.isa, self.backend)
    }

    pub fn all_kernels(&self) -> impl Iterator<Item = &'a Kernel<'a>> {
        self.kernels.values().flatten().copied()
    }

    pub fn listing(&self, assembly_files: Vec<String>) -> Listing<'a> {
        Listing {
            name: self.name(),
            cfg: module_cfg(self.backend),
            kernels: self.all_kernels().map(Facts::of).collect(),
            backend: &self.backend.key,
            assembly_files,
        }
    }
}

pub fn module_name(isa: &Isa, backend: &Backend) -> String {
    let table = table_name(isa, backend);
    if backend.is_asm { format!("{table}_{}", backend.key) } else { table }
}

/// The ISA's name, and which of its tables a back end has.
pub fn table_name(isa: &Isa, backend: &Backend) -> String {
    if backend.lanes == isa.lanes { isa.name.clone() } else { format!("{}_lanes16", isa.name) }
}

/// The condition under which the target has a back end's ISA.
pub fn target_cfg(backend: &Backend) -> Option<String> {
    join("all", target_conditions(backend))
}

/// The condition under which a back end's kernels are built.
pub fn module_cfg(backend: &Backend) -> Option<String> {
    let mut conditions = target_conditions(backend);
    conditions.extend(backend.is_asm.then(|| "actkern_asm".to_owned()));
    conditions.extend(backend.is_16_bit.then(|| "actkern_half".to_owned()));
    let needs_f16_intrinsics = backend.computes_in_f16() && !backend.is_asm;
    conditions.extend(needs_f16_intrinsics.then(|| "not(actkern_no_f16_intrinsics)".to_owned()));
    join("all", conditions)
}

fn target_conditions(backend: &Backend) -> Vec<String> {
    let archs = backend.archs.iter().map(|arch| format!("target_arch = {arch:?}")).collect();
    join("any", archs).into_iter().chain(backend.cfg.clone()).collect()
}

pub fn join(combinator: &str, mut conditions: Vec<String>) -> Option<String> {
    if conditions.len() > 1 {
        Some(format!("{combinator}({})", conditions.join(", ")))
    } else {
        conditions.pop()
    }
}

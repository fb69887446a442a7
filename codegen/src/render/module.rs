//! The kernels of one ISA and back end, which share a Rust module and its `cfg`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Job;
use crate::lower::f32_literal;
use crate::plan::Kernel;
use crate::plan::bytes::ByteKernel;
use crate::spec::backend::Backend;
use crate::spec::isa::Isa;
use crate::spec::kinds::DType;
use crate::spec::names::upper_camel_case;
use crate::spec::pass::Fold;

pub struct Module<'a> {
    pub isa: &'a Isa,
    pub backend: &'a Backend,
    /// By op.
    pub kernels: BTreeMap<&'a str, Vec<&'a Kernel<'a>>>,
}

impl<'a> Module<'a> {
    pub fn all(job: &Job<'a>) -> Vec<Self> {
        let mut modules: BTreeMap<(usize, &str), Self> = BTreeMap::new();
        for kernel in job.plan.kernels.iter().filter(|kernel| (job.is_wanted)(kernel)) {
            let (isa, backend) = (kernel.recipe.isa, kernel.recipe.backend);
            let module = modules.entry((kernel.level, &backend.key)).or_insert_with(|| Self {
                isa,
                backend,
                kernels: BTreeMap::new(),
            });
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
}

pub fn module_name(isa: &Isa, backend: &Backend) -> String {
    if backend.is_asm { format!("{}_{}", isa.name, backend.key) } else { isa.name.clone() }
}

/// The condition under which the target has a back end's ISA.
pub fn target_cfg(backend: &Backend) -> Option<String> {
    join("all", target_conditions(backend))
}

/// The condition under which a back end's kernels are built.
pub fn module_cfg(backend: &Backend) -> Option<String> {
    let mut conditions = target_conditions(backend);
    conditions.extend(backend.is_asm.then(|| "actkern_asm".to_owned()));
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

/// What `kernel_row` in the templates needs.
#[derive(Serialize)]
pub struct Row<'a> {
    pub name: &'a str,
    op: &'a str,
    variant: &'a str,
    /// The variants of the runtime's enums.
    kinds: String,
    isa: String,
    unroll: u32,
    max_ulp: String,
    is_eligible: bool,
    rounds_params: bool,
    /// The dispatch table whose scalar kernel takes the inputs that this one would flush.
    scalar_table: Option<String>,
    pub is_half: bool,
    has_second: bool,
    fold: Option<Fold>,
    stores: bool,
    has_whole_rows: bool,
}

impl<'a> Row<'a> {
    pub fn of_bytes(kernel: &'a ByteKernel<'a>) -> Self {
        Self {
            name: &kernel.name,
            op: kernel.op.name(),
            variant: "",
            kinds: "U8, Accurate, Plain".to_owned(),
            isa: upper_camel_case(&kernel.isa.name),
            unroll: kernel.vectors * kernel.spec.unroll_unit,
            // In codes: one rounding of an f64 result.
            max_ulp: f32_literal(0.501),
            is_eligible: true,
            rounds_params: false,
            scalar_table: None,
            is_half: false,
            has_second: false,
            fold: None,
            stores: true,
            has_whole_rows: false,
        }
    }

    pub fn of(kernel: &'a Kernel<'a>) -> Self {
        let (op, family, isa) = (kernel.recipe.op, kernel.recipe.family, kernel.recipe.isa);
        let form = if op.pass.is_some() { "Pass".to_owned() } else { format!("{:?}", family.form) };
        Self {
            name: &kernel.name,
            op: &op.name.value,
            variant: &kernel.shown_variant,
            kinds: format!("{:?}, {:?}, {form}", family.dtype, family.tier),
            isa: upper_camel_case(&isa.name),
            unroll: kernel.vectors * isa.unroll_unit(),
            max_ulp: f32_literal(kernel.max_ulp),
            is_eligible: kernel.is_eligible,
            // No f16 is subnormal as an f32.
            scalar_table: (kernel.recipe.backend.flushes_subnormals
                && op.pass.is_none()
                && family.dtype != DType::F16)
                .then(|| family.name(&op.name.value).to_uppercase()),
            // `min` and `max` give the same result whether a limit is rounded before or after.
            rounds_params: isa.element != DType::F32
                && !op.params.is_empty()
                && !kernel.program.varying_primitives().iter().all(|p| ["min", "max"].contains(p)),
            is_half: family.dtype != DType::F32,
            has_second: family.form.has_second_input(),
            fold: op.fold(),
            stores: op.stores(),
            has_whole_rows: op.has_whole_rows(),
        }
    }
}

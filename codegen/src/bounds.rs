//! What `actkern record` needs of the generator: each op's bounds, and the kernels under them.

use std::collections::HashSet;
use std::ptr;

use crate::plan::{self, Plan};
use crate::spec::Specs;
use crate::spec::op::Op;
use crate::spec::selector::Selector;

pub struct OpBounds {
    pub op: String,
    /// The names that a selector's `isa` is a position among.
    pub isas: Vec<String>,
    /// The op's `max_ulp`.
    pub declared: Vec<(Selector, f32)>,
    pub has_vanishing_tail: bool,
    /// Those of the op alone. Other forms' bounds follow from theirs.
    pub kernels: Vec<KernelBound>,
}

pub struct KernelBound {
    pub name: String,
    pub selector: Selector,
    pub max_ulp: f32,
    /// Whether dispatch runs it on some CPU.
    pub is_pick: bool,
    pub computes_in_f16: bool,
    /// Whether it uses an instruction whose results may differ between CPUs.
    pub uses_estimate: bool,
}

impl OpBounds {
    pub(crate) fn all(specs: &Specs, plan: &Plan<'_>) -> Vec<Self> {
        let picks: HashSet<&usize> = plan.tables.iter().flat_map(|table| &table.picks).collect();
        let of = |op: &Op| {
            let kernels = plan.kernels.iter().enumerate().filter(|(_, kernel)| {
                ptr::eq(kernel.recipe.op, op) && kernel.recipe.family.form == 0
            });
            let kernels = kernels.filter(|(_, kernel)| !kernel.is_row_op());
            let kernels = kernels.map(|(index, kernel)| KernelBound {
                name: kernel.name.clone(),
                selector: plan::selector(kernel),
                max_ulp: kernel.max_ulp,
                is_pick: picks.contains(&index),
                computes_in_f16: kernel.recipe.backend.computes_in_f16(),
                uses_estimate: kernel.program.varying_primitives().contains(&"reciprocal"),
            });
            Self {
                op: op.name.value.clone(),
                isas: specs.isas.iter().map(|isa| isa.name.clone()).collect(),
                declared: op.variants.bounds.clone(),
                has_vanishing_tail: op.rules.vanishing_tail,
                kernels: kernels.collect(),
            }
        };
        specs.ops.iter().map(of).filter(|op| !op.kernels.is_empty()).collect()
    }
}

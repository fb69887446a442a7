//! The one description of a kernel, which feeds dispatch, the catalog, the tests and the benches.

use serde::Serialize;

use crate::lower::text::f32_literal;
use crate::plan::Kernel;
use crate::plan::bytes::ByteKernel;
use crate::spec::bytes::PREFIX;
use crate::spec::lanes::Lanes;
use crate::spec::names::upper_camel_case;
use crate::spec::signature::Stream;

#[derive(Serialize)]
pub struct Facts<'a> {
    pub name: &'a str,
    pub family: String,
    variant: &'a str,
    isa: String,
    unroll: u32,
    max_ulp: String,
    is_eligible: bool,
    rounds_params: bool,
    pub needs_half: bool,
}

impl<'a> Facts<'a> {
    pub fn of_bytes(kernel: &'a ByteKernel<'a>) -> Self {
        Self {
            name: &kernel.name,
            family: format!("{PREFIX}{}", kernel.op.name()),
            variant: "",
            isa: upper_camel_case(&kernel.isa.name),
            unroll: kernel.vectors * kernel.spec.unroll_unit,
            // In codes: one rounding of an f64 result.
            max_ulp: f32_literal(0.501),
            is_eligible: true,
            rounds_params: false,
            needs_half: false,
        }
    }

    pub fn of(kernel: &'a Kernel<'a>) -> Self {
        let (op, isa) = (kernel.recipe.op, kernel.recipe.isa);
        Self {
            name: &kernel.name,
            family: op.family_name(kernel.recipe.family),
            variant: &kernel.shown_variant,
            isa: upper_camel_case(&isa.name),
            unroll: kernel.vectors * isa.unroll_unit(kernel.recipe.backend),
            max_ulp: f32_literal(kernel.max_ulp),
            is_eligible: kernel.is_eligible,
            // `min` and `max` give the same result whether a limit is rounded before or after.
            rounds_params: kernel.recipe.backend.is_16_bit
                && op.lanes(kernel.recipe.family, kernel.recipe.variant) != Lanes::I16
                && !op.params.is_empty()
                && !kernel.program.only_clamps(),
            needs_half: needs_half(&kernel.program.streams),
        }
    }
}

/// Whether a kernel is built only with the `half` feature.
pub fn needs_half(streams: &[Stream]) -> bool {
    streams.iter().any(|stream| stream.dtype.is_half())
}

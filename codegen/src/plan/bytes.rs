//! The byte kernels that the specs list, and which of them dispatch picks.

use super::picks::{duplicate_pick, unknown_pick};
use crate::error::{Result, Warning};
use crate::spec::Specs;
use crate::spec::backend::Backend;
use crate::spec::bytes::{ByteBackend, ByteOp, PREFIX};
use crate::spec::isa::Isa;
use crate::spec::tuned::Pick;

pub struct ByteKernel<'a> {
    pub name: String,
    pub op: ByteOp,
    pub isa: &'a Isa,
    pub backend: &'a Backend,
    pub spec: &'a ByteBackend,
    pub vectors: u32,
    pub is_pinned: bool,
    pub is_picked: bool,
}

/// Every byte kernel, by ISA, back end and op.
pub fn kernels<'a>(specs: &'a Specs, warnings: &mut Vec<Warning>) -> Result<Vec<ByteKernel<'a>>> {
    let mut kernels = Vec::new();
    for spec in &specs.bytes.backends {
        for &op in spec.unrolls.keys() {
            let mut unrolled = unrolled(specs, spec, op);
            let pick = tuned(&specs.bytes.tuned, &unrolled)?.unwrap_or(0);
            unrolled[pick].is_picked = true;
            kernels.extend(unrolled);
        }
    }
    for pick in &specs.bytes.tuned {
        let known = kernels.iter().filter(|kernel| applies(pick, kernel));
        let names = known.map(|kernel| &kernel.name);
        if !names.clone().any(|name| *name == pick.kernel.value) {
            warnings.push(unknown_pick(pick, names));
        }
    }
    Ok(kernels)
}

fn unrolled<'a>(specs: &'a Specs, spec: &'a ByteBackend, op: ByteOp) -> Vec<ByteKernel<'a>> {
    let isa = &specs.isas[spec.level];
    let backend = &isa.backends[spec.backend];
    let asm = if backend.is_asm { "_asm" } else { "" };
    let stem = format!("{PREFIX}{}_{}{asm}", op.name(), isa.name);
    let unit = if isa.scalable { "v" } else { "" };
    let kernels = spec.unrolls[&op].iter().map(|unroll| ByteKernel {
        name: format!("{stem}_x{}{unit}", unroll.vectors * spec.unroll_unit),
        op,
        isa,
        backend,
        spec,
        vectors: unroll.vectors,
        is_pinned: unroll.pinned,
        is_picked: false,
    });
    kernels.collect()
}

/// The position of the one among `rivals` that `tuned.toml` names.
fn tuned(picks: &[Pick], rivals: &[ByteKernel<'_>]) -> Result<Option<usize>> {
    let mut named = picks.iter().filter_map(|pick| {
        let is_named =
            |kernel: &ByteKernel<'_>| kernel.name == pick.kernel.value && applies(pick, kernel);
        Some((rivals.iter().position(is_named)?, pick))
    });
    match (named.next(), named.next()) {
        (Some((_, first)), Some((_, second))) => Err(duplicate_pick(second, first)),
        (only, _) => Ok(only.map(|(position, _)| position)),
    }
}

fn applies(pick: &Pick, kernel: &ByteKernel<'_>) -> bool {
    pick.holds_for(kernel.spec.level, kernel.backend)
}

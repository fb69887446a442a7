//! An op's arithmetics: its sets of kernels that give the same results, each named by a selector.

use std::collections::BTreeSet;

use actkern::Isa;
use actkern_codegen::__private::{KernelBound, OpBounds, Selector, Tier, arithmetic};

/// The ISA and how a table is read change no result, so they count only if a key names them.
pub fn of(kernel: &KernelBound, op: &OpBounds) -> Selector {
    let keys = || op.declared.iter().map(|(key, _)| key);
    let closest = kernel.selector.closest(keys());
    let own = Selector { isa: closest.and_then(|key| key.isa), ..kernel.selector.clone() };
    let variant = Vec::from_iter(arithmetic(&own.variant)).join("_");
    let shorter = Selector { variant, ..own.clone() };
    if shorter.closest(keys()) == closest { shorter } else { own }
}

/// Those whose bounds must stay unless they are measured.
pub fn all(op: &OpBounds) -> BTreeSet<Selector> {
    let runs_here = |selector: &&Selector| {
        selector.isa.is_some_and(|isa| op.isas[isa].parse().is_ok_and(Isa::is_supported))
    };
    let runnable = Vec::from_iter(op.kernels.iter().map(|k| &k.selector).filter(runs_here));
    let has_fma = Isa::all().any(|isa| isa.has_fma() && isa.is_supported());
    // A formula with nothing to fuse has no kernel of its own on this CPU's level with FMA.
    let is_distinct = |a: &Selector| {
        let siblings = || runnable.iter().filter(|b| (a.dtype, a.tier) == (b.dtype, b.tier));
        a.unfused || !has_fma || siblings().count() == 0 || siblings().any(|b| !b.unfused)
    };
    // These have either the others' bits or a key of their own.
    let follows = |k: &KernelBound| k.computes_in_f16 && k.selector.tier == Tier::Accurate;
    let kernels = op.kernels.iter().filter(|k| is_distinct(&k.selector) && !follows(k));
    kernels.map(|kernel| of(kernel, op)).collect()
}

//! The rows of the dispatch tables: what `tuned.toml` names, or else the usual kernel.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{DispatchTable, Kernel, arithmetic};
use crate::error::{Error, Result};
use crate::source::Text;
use crate::spec::Specs;
use crate::spec::kernel_list::KernelList;
use crate::spec::kinds::{DType, Family, Tier};
use crate::spec::tuned::Pick;
use crate::steps::Recipe;

/// One op's family on one level and back end.
type Slot<'a> = (&'a str, Family, usize, &'a str);

fn slot<'a>(kernel: &Kernel<'a>) -> Slot<'a> {
    (&kernel.recipe.op.name.value, kernel.recipe.family, kernel.level, &kernel.recipe.backend.key)
}

pub fn tables<'a>(specs: &'a Specs, kernels: &[Kernel<'a>]) -> Result<Vec<DispatchTable<'a>>> {
    let mut picks: BTreeMap<Slot<'a>, usize> = BTreeMap::new();
    for (index, kernel) in kernels.iter().enumerate() {
        if kernel.is_eligible && kernel.recipe.isa.is_primary(kernel.recipe.backend) {
            let best = picks.entry(slot(kernel)).or_insert(index);
            if distance_from_usual(kernel) < distance_from_usual(&kernels[*best]) {
                *best = index;
            }
        }
    }
    picks.extend(tuned(specs, kernels)?);

    let mut tables = Vec::new();
    for op in &specs.ops {
        for family in op.families() {
            let on_level = |family: Family, level: usize| {
                let name = op.name.value.as_str();
                // Tuned assembly goes before the intrinsics, which stand in where it is not built.
                let backends = specs.isas[level].backends.iter().rev();
                backends
                    .filter_map(|backend| {
                        picks.get(&(name, family, level, backend.key.as_str())).copied()
                    })
                    .collect::<Vec<_>>()
            };
            if on_level(family, 0).is_empty() {
                let message = format!(
                    "`{}` has no scalar kernel that dispatch may pick",
                    family.name(&op.name.value)
                );
                return Err(
                    Error::at(&op.name.span, message).hint("list the dtype in `isas/scalar.toml`")
                );
            }
            let mut rows = Vec::new();
            for (level, isa) in specs.isas.iter().enumerate().rev() {
                let own = on_level(family, level);
                // Such a level's accurate kernel still beats the fast tier's scalar one.
                let has_only_listed_kernels = isa.usual_dtypes.is_empty() && isa.parent == Some(0);
                let borrows = own.is_empty() && has_only_listed_kernels && isa.lanes > 1;
                rows.extend(if borrows {
                    on_level(Family { tier: Tier::Accurate, ..family }, level)
                } else {
                    own
                });
            }
            tables.push(DispatchTable { op, family, rows });
        }
    }
    Ok(tables)
}

/// Orders kernels by the op's usual variants, then by the ISA's usual unroll. Ties go to the first listed.
fn distance_from_usual(kernel: &Kernel<'_>) -> (usize, u32) {
    let recipe = &kernel.recipe;
    let usual = recipe.op.usual_variants(recipe.family, recipe.isa.fused);
    let variant = usual
        .iter()
        .position(|usual| arithmetic(&usual.value).eq(arithmetic(&recipe.variant.value)));
    let vectors = recipe.backend.usual_vectors.unwrap_or(recipe.isa.usual_vectors[0]);
    (variant.unwrap_or(usual.len()), kernel.vectors.abs_diff(vectors))
}

fn tuned<'a>(specs: &'a Specs, kernels: &[Kernel<'a>]) -> Result<BTreeMap<Slot<'a>, usize>> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    kernels
        .iter()
        .enumerate()
        .for_each(|(index, kernel)| by_name.entry(&kernel.name).or_default().push(index));

    let mut picks: BTreeMap<Slot<'a>, (usize, &Pick)> = BTreeMap::new();
    for pick in &specs.tuned {
        let (name, span) = (&pick.kernel.value, &pick.kernel.span);
        let applies = |kernel: &Kernel<'_>| pick.holds_for(kernel.level, kernel.recipe.backend);
        let named = by_name.get(name.as_str()).into_iter().flatten().copied();
        let named: Vec<usize> = named.filter(|&index| applies(&kernels[index])).collect();
        if named.is_empty() {
            if let Some(error) = kernels.iter().find_map(|kernel| left_out(pick, kernel, specs)) {
                return Err(error);
            }
            let known = kernels.iter().filter(|kernel| applies(kernel)).map(|kernel| &kernel.name);
            return Err(Error::unknown(span, "kernel", name, known)
                .hint("if its spec no longer lists it, delete this line"));
        }
        for index in named {
            if !kernels[index].is_eligible {
                return Err(Error::at(span, format!("dispatch cannot pick `{name}`"))
                    .hint("a pick keeps its tier's ceiling and, in the accurate tier, the first usual variant's arithmetic"));
            }
            if let Some((_, first)) = picks.insert(slot(&kernels[index]), (index, pick)) {
                return Err(duplicate_pick(pick, first));
            }
        }
    }
    Ok(picks.into_iter().map(|(slot, (index, _))| (slot, index)).collect())
}

/// The error for a `[[kernels]]` entry, that of `listed`, if it has displaced what `pick` names.
fn left_out(pick: &Pick, listed: &Kernel<'_>, specs: &Specs) -> Option<Error> {
    let Recipe { op, family, isa, backend, .. } = listed.recipe;
    let has_kernel = |list: &&KernelList| {
        list.isa == pick.isa && list.unrolls.iter().any(|unroll| unroll.span.is_at(&listed.span))
    };
    let list =
        op.lists.iter().find(has_kernel).filter(|_| pick.holds_for(listed.level, backend))?;

    // The variant and the unroll of a pick for one of the entry's dtypes.
    let parts_of = |pick: &Pick, dtype: DType| {
        let prefix = format!("{}_{}", Family { dtype, ..family }.name(&op.name.value), isa.name);
        let (variant, unroll) = pick.kernel.value.strip_prefix(&prefix)?.rsplit_once("_x")?;
        let variant = if backend.is_asm { variant.strip_suffix("_asm")? } else { variant };
        let unroll = unroll.trim_end_matches('v').parse::<u32>().ok()?;
        (pick.isa == list.isa && unroll > 0 && unroll % isa.unroll_unit() == 0)
            .then(|| (variant.trim_start_matches('_').to_owned(), unroll))
    };
    let (variant, _) = parts_of(pick, family.dtype)?;
    let remedy = if variant == listed.shown_variant {
        let picks = specs
            .tuned
            .iter()
            .flat_map(|pick| list.dtypes.iter().filter_map(move |&dtype| parts_of(pick, dtype)));
        let listed = list.unrolls.iter().map(|unroll| unroll.vectors * isa.unroll_unit());
        let needed: BTreeSet<u32> = picks.map(|(_, unroll)| unroll).chain(listed).collect();
        format!("write `unroll = {:?}`", Vec::from_iter(needed))
    } else {
        let usual = op.usual_variants(family, isa.fused);
        let has_variant = |variants: &[Text]| variants.iter().any(|known| known.value == variant);
        if list.variants.as_deref().is_none_or(has_variant) || !has_variant(usual) {
            return None;
        }
        format!("add `{variant}` to this entry's `variants`")
    };
    let name = &pick.kernel.value;
    let message = format!("this `[[kernels]]` entry leaves out `{name}`, which dispatch picks");
    let error = Error::at(&listed.span, message).also(&pick.kernel.span, "picked here");
    Some(
        error
            .hint(format!("an entry replaces its ISA's usual kernels: {remedy}"))
            .hint("or delete the pick, and tune again"),
    )
}

pub fn duplicate_pick(pick: &Pick, first: &Pick) -> Error {
    Error::at(&pick.kernel.span, "duplicate pick for this op, dtype, tier and ISA")
        .also(&first.kernel.span, "the other one")
        .hint("keep one of them")
}

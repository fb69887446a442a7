//! The picks of the dispatch tables: what `tuned.toml` names, or else the default kernel.

use std::collections::{BTreeMap, HashMap};

use super::kernel::{DispatchTable, Kernel, arithmetic};
use crate::error::{Error, Result, Warning};
use crate::spec::Specs;
use crate::spec::kinds::{Family, Tier};
use crate::spec::tuned::Pick;
use crate::steps::Recipe;

/// One op's family on one level and back end.
type Slot<'a> = (&'a str, Family, usize, &'a str);

fn slot<'a>(kernel: &Kernel<'a>) -> Slot<'a> {
    (
        &kernel.recipe.op.name.value,
        kernel.recipe.family,
        kernel.recipe.isa.level,
        &kernel.recipe.backend.key,
    )
}

pub fn tables<'a>(
    specs: &'a Specs,
    kernels: &[Kernel<'a>],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<DispatchTable<'a>>> {
    let mut picks: BTreeMap<Slot<'a>, usize> = BTreeMap::new();
    for (index, kernel) in kernels.iter().enumerate() {
        if kernel.is_eligible && kernel.recipe.isa.is_primary(kernel.recipe.backend) {
            let best = picks.entry(slot(kernel)).or_insert(index);
            if distance_from_default(kernel) < distance_from_default(&kernels[*best]) {
                *best = index;
            }
        }
    }
    let defaults = picks.clone();
    picks.retain(|&(op, family, _, backend), &mut index| {
        let own = &kernels[index].recipe;
        let below = own.isa.parent.and_then(|parent| defaults.get(&(op, family, parent, backend)));
        !below.is_some_and(|&below| widens_for_nothing(own, &kernels[below].recipe))
    });
    picks.extend(tuned(specs, kernels, warnings)?);
    follow_bases(kernels, &mut picks);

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
            let mut picks = Vec::new();
            for isa in specs.isas.iter().rev() {
                let own = on_level(family, isa.level);
                // Such a level's accurate kernel still beats the fast tier's scalar one.
                let has_only_listed_kernels =
                    isa.default_dtypes.is_empty() && isa.parent == Some(0);
                let borrows = has_only_listed_kernels && isa.lanes > 1
                    || !op.variants.has_fast_tier_on(family.dtype, isa.into());
                let accurate = Family { tier: Tier::Accurate, ..family };
                picks.extend(if own.is_empty() && borrows {
                    on_level(accurate, isa.level)
                } else {
                    own
                });
            }
            if picks.last().is_none_or(|&last| kernels[last].recipe.isa.level > 0) {
                let message = format!(
                    "`{}` has no scalar kernel that dispatch may pick",
                    op.family_name(family)
                );
                return Err(
                    Error::at(&op.name.span, message).hint("list the dtype in `isas/scalar.toml`")
                );
            }
            tables.push(DispatchTable { op, family, picks });
        }
    }
    Ok(tables)
}

/// Gives each family that has a [base](crate::spec::op::Op::base_of) the variants and unrolls picked for that.
fn follow_bases<'a>(kernels: &[Kernel<'a>], picks: &mut BTreeMap<Slot<'a>, usize>) {
    picks.retain(|_, &mut index| kernels[index].base().is_none());
    let method = |kernel: &Kernel<'a>| (&kernel.recipe.variant.value, kernel.vectors);
    for (index, kernel) in kernels.iter().enumerate() {
        let (op, _, level, backend) = slot(kernel);
        let of_base = kernel.base().and_then(|base| picks.get(&(op, base, level, backend)));
        if of_base.is_some_and(|&pick| method(&kernels[pick]) == method(kernel)) {
            picks.insert(slot(kernel), index);
        }
    }
}

/// Whether the level below has as many lanes, without widening 16-bit values.
fn widens_for_nothing(own: &Recipe<'_>, below: &Recipe<'_>) -> bool {
    (own.backend.is_16_bit, below.backend.is_16_bit) == (false, true)
        && own.isa.scalable == below.isa.scalable
        && own.backend.lanes <= below.backend.lanes
}

/// Orders kernels by the op's default variants, then by the ISA's default unroll. Ties go to the first listed.
fn distance_from_default(kernel: &Kernel<'_>) -> (usize, u32) {
    let recipe = &kernel.recipe;
    let defaults = recipe.op.default_variants(recipe.family, recipe.isa);
    let variant = defaults
        .iter()
        .position(|default| arithmetic(&default.value).eq(arithmetic(&recipe.variant.value)));
    let vectors = recipe.backend.default_vectors.unwrap_or(recipe.isa.default_vectors[0]);
    (variant.unwrap_or(defaults.len()), kernel.vectors.abs_diff(vectors))
}

fn tuned<'a>(
    specs: &'a Specs,
    kernels: &[Kernel<'a>],
    warnings: &mut Vec<Warning>,
) -> Result<BTreeMap<Slot<'a>, usize>> {
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    kernels
        .iter()
        .enumerate()
        .for_each(|(index, kernel)| by_name.entry(&kernel.name).or_default().push(index));

    let mut picks: BTreeMap<Slot<'a>, (usize, &Pick)> = BTreeMap::new();
    for pick in &specs.tuned {
        let (name, span) = (&pick.kernel.value, &pick.kernel.span);
        let applies =
            |kernel: &Kernel<'_>| pick.holds_for(kernel.recipe.isa.level, kernel.recipe.backend);
        let named = by_name.get(name.as_str()).into_iter().flatten().copied();
        let named: Vec<usize> = named.filter(|&index| applies(&kernels[index])).collect();
        if named.is_empty() {
            let known = kernels.iter().filter(|kernel| applies(kernel)).map(|kernel| &kernel.name);
            warnings.push(unknown_pick(pick, known));
        }
        for index in named {
            if let Some(base) = kernels[index].base() {
                let base = kernels[index].recipe.op.family_name(base);
                let message = format!("dispatch follows the pick for `{base}`, not `{name}`");
                warnings.push(Warning::at(span, message));
                continue;
            }
            if !kernels[index].is_eligible {
                let message = format!(
                    "dispatch takes its default, not `{name}`: a pick keeps its tier's ceiling and, in the \
                     accurate tier, the arithmetic of the first of `variants`"
                );
                warnings.push(Warning::at(span, message));
                continue;
            }
            if let Some((_, first)) = picks.insert(slot(&kernels[index]), (index, pick)) {
                return Err(duplicate_pick(pick, first));
            }
        }
    }
    Ok(picks.into_iter().map(|(slot, (index, _))| (slot, index)).collect())
}

pub fn unknown_pick<'a>(pick: &Pick, known: impl Iterator<Item = &'a String>) -> Warning {
    let name = &pick.kernel.value[..pick.kernel.value.floor_char_boundary(200)];
    let nearest = known.min_by_key(|other| strsim::levenshtein(name, other));
    let nearest = nearest.map(|other| format!("; the nearest is `{other}`")).unwrap_or_default();
    let message =
        format!("no spec lists `{name}` for this ISA, so dispatch takes its default{nearest}");
    Warning::at(&pick.kernel.span, message)
}

pub fn duplicate_pick(pick: &Pick, first: &Pick) -> Error {
    Error::at(&pick.kernel.span, "duplicate pick for this op, dtype, tier and ISA")
        .also(&first.kernel.span, "the other one")
        .hint("keep one of them")
}

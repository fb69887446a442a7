//! Which keys of `max_ulp` hold which measured bounds.

use std::collections::{BTreeMap, BTreeSet};

use actkern_codegen::__private::{DType, FAST_CEILING, Selector, Tier};

/// A ceiling up to this means correct rounding, which no tier or ISA may exceed.
const EXACT: f64 = 0.5;

/// Bounds by key.
pub type Bounds = BTreeMap<Selector, f64>;

pub fn bound_of(arithmetic: &Selector, bounds: &Bounds) -> Option<f64> {
    arithmetic.closest(bounds.keys()).map(|key| bounds[key])
}

/// Bounds under which every measured arithmetic fits, none is loosened for another's sake, and
/// the rest of `all` keep what was `declared`.
pub fn updated(declared: &Bounds, measured: &Bounds, all: &BTreeSet<Selector>) -> Bounds {
    let all: BTreeSet<&Selector> = all.iter().chain(measured.keys()).collect();
    let under = |key: &Selector, bounds: &Bounds| {
        Vec::from_iter(all.iter().copied().filter(|a| a.closest(bounds.keys()) == Some(key)))
    };

    // A key moves only if all its variants were measured, and rises no further than the best needs.
    let (mut bounds, mut settled) = (declared.clone(), BTreeSet::new());
    for (key, &old) in declared {
        let mut members = under(key, declared);
        if members.iter().any(|member| !member.unfused) {
            members.retain(|member| !member.unfused);
        }
        let results: Option<Vec<f64>> = members.iter().map(|a| measured.get(a).copied()).collect();
        let results = results.unwrap_or_default();
        let Some(best) = results.iter().copied().reduce(f64::min) else { continue };
        let fitting = results.into_iter().filter(|&bound| bound <= old);
        bounds.insert(key.clone(), fitting.fold(best, f64::max));
        settled.insert(key);
    }

    // Any other gets its own. That may cover some of those after it, which are then set right.
    for &arithmetic in &all {
        let old = bound_of(arithmetic, declared);
        let Some(wanted) = measured.get(arithmetic).copied().or(old) else { continue };
        let key = arithmetic.closest(bounds.keys());
        let may_share = |key: &Selector| {
            let spare = wanted..=old.unwrap_or(wanted).max(wanted);
            bounds[key] == wanted || settled.contains(key) && spare.contains(&bounds[key])
        };
        if key.is_some_and(may_share) {
            continue;
        }
        let with_fma = Selector { unfused: false, ..arithmetic.clone() };
        let is_only_unfused = |key: &&Selector| {
            let members = under(key, &bounds);
            members.iter().all(|member| member.unfused == (*member == arithmetic))
        };
        let own = match key.filter(is_only_unfused) {
            Some(key) => Selector { unfused: true, ..key.clone() },
            None if all.contains(&with_fma) || with_fma.variant.is_empty() => arithmetic.clone(),
            None if bounds.contains_key(arithmetic) => arithmetic.clone(),
            None => with_fma,
        };
        bounds.insert(own, wanted);
    }
    bounds
}

/// The least `ceiling` that lets dispatch keep the `picked`, if the default of `max_ulp.f32` does not.
pub fn missing_ceiling(bounds: &Bounds, picked: &[Selector]) -> Option<f64> {
    let needed = |pick: &Selector| {
        let bound = bound_of(pick, bounds)?;
        let share = match bound {
            ..=EXACT => return Some(bound),
            _ if pick.tier == Tier::Fast && bound <= FAST_CEILING.into() => 0.0,
            _ if pick.unfused => (bound * 50.0).ceil() / 100.0,
            _ => bound,
        };
        Some(if share > EXACT { share } else { EXACT + 0.01 })
    };
    let most = picked.iter().filter(|pick| pick.dtype == DType::F32).filter_map(needed);
    let default = bound_of(&Selector::parse("f32", &[], &[])?, bounds).unwrap_or(1.0);
    most.reduce(f64::max).filter(|&most| most > default)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selector(key: &str) -> Selector {
        Selector::parse(key, &[], &[]).unwrap()
    }

    /// From such as `f32=1 f16=0.6`.
    fn parse(text: &str) -> Bounds {
        let pairs = text.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        pairs.map(|(key, bound)| (selector(key), bound.parse().unwrap())).collect()
    }

    fn arithmetics(keys: &str) -> Vec<Selector> {
        keys.split(' ').map(selector).collect()
    }

    #[track_caller]
    fn check(declared: &str, all: &str, measured: &str, expected: &str) {
        let all = BTreeSet::from_iter(arithmetics(all));
        let measured = parse(measured);
        let bounds = updated(&parse(declared), &measured, &all);
        assert_eq!(bounds, parse(expected));
        assert_eq!(updated(&bounds, &measured, &all), bounds);
    }

    #[test]
    fn a_new_variant_gets_its_own_key() {
        check("f32=0.95", "f32_p6", "f32_lut8=1.46", "f32=0.95 f32_lut8=1.46");
        check("f32=0.95", "f32_p6", "f32_p7=0.6", "f32=0.95 f32_p7=0.6");
        check("f32=0.95", "f32_p6", "f32_p6=0.9 f32_lut8=1.46", "f32=0.9 f32_lut8=1.46");
        check(
            "f32=0.95 f32_unfused=1.01",
            "f32_rr1 f32_rr2_unfused",
            "f32_lut8=1.3 f32_lut8_unfused=1.46 f32_lut4_unfused=2",
            "f32=0.95 f32_unfused=1.01 f32_lut8=1.3 f32_lut8_unfused=1.46 f32_lut4=2",
        );
    }

    #[test]
    fn what_was_not_measured_keeps_its_bound() {
        check("f32=1", "f32_p6 f32_p5_split", "f32_p5=3", "f32=1 f32_p5=3 f32_p5_split=1");
        check("f32=1", "f32 f32_p5", "f32=3", "f32=3 f32_p5=1");
        check("f32=2", "f32_p6 f32_p6_unfused", "f32_p6=1", "f32=1 f32_unfused=2");
        check("f32=2", "f32_p6 f32_p6_unfused", "f32_p6_unfused=3", "f32=2 f32_unfused=3");
    }

    #[test]
    fn a_fully_measured_key_moves_either_way() {
        let all = "f32_p6 f32_p6_unfused";
        check("f32=2", all, "f32_p6=0.99 f32_p6_unfused=1.21", "f32=0.99 f32_unfused=1.21");
        check("f32=1", all, "f32_p6=3 f32_p6_unfused=3", "f32=3");
        check("f32=9", "f32_p5 f32_p6", "f32_p5=3 f32_p6=1", "f32=3");
    }

    #[test]
    fn a_ceiling_is_stated_only_where_the_default_would_bar_a_pick() {
        let picked = arithmetics("f32 f32_unfused f32_fast");
        for (bounds, ceiling) in [
            ("f32=2 f32_unfused=4 f32_fast=6", None),
            ("f32=2 f32_unfused=4.51 f32_fast=6", Some(2.26)),
            ("f32=2 f32_fast=7", Some(7.0)),
            ("f32=0.5 f32_unfused=0.9 f32_fast=0.5", Some(0.51)),
        ] {
            assert_eq!(missing_ceiling(&parse(bounds), &picked), ceiling, "{bounds}");
        }
    }
}

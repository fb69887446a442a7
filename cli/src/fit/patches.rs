//! Covering the inputs on which a form fails with other forms and with approximations.

use super::algebra::tidy;
use super::inner;
use super::interval::{Facts, Interval};
use super::plan::{Form, Plan};
use super::search::{Scored, Search};

/// How many of the best forms are patched, and how many gaps each may have.
const BASES: usize = 4;
const MOST_GAPS: usize = 3;
/// How often a gap may be halved.
const MOST_SPLITS: usize = 3;

type Patches = Vec<(Interval, Form)>;

impl Search<'_> {
    /// Plans with patches that may cost less than `least`. `pool` has the layout's forms, best first.
    pub fn patched(&self, layout: &Plan, pool: &[Scored], least: f64) -> Vec<Plan> {
        let mut bases = Vec::from_iter(pool.iter().filter(|(_, score)| score.cost + 6.0 < least));
        bases.dedup_by(|a, b| a.1.failing.len() == b.1.failing.len());
        let patch = |(base, _): &&Scored| {
            let gaps = gaps(&self.score_densely(base)?.failing, layout.core);
            let patches = gaps
                .iter()
                .take(MOST_GAPS)
                .map(|&gap| self.cover(layout, pool, gap, MOST_SPLITS - 1));
            let patches = patches.collect::<Option<Vec<_>>>()?.concat();
            (gaps.len() <= MOST_GAPS && gaps != [layout.core])
                .then(|| Plan { patches, ..base.clone() })
        };
        let mut plans = Vec::from_iter(bases.iter().take(BASES).filter_map(patch));
        // With no base at all, the pieces are the whole core.
        if let Some(mut patches) =
            self.cover(layout, pool, layout.core, if least.is_finite() { 1 } else { MOST_SPLITS })
        {
            let (_, base) = patches.remove(0);
            plans.push(Plan { patches, ..layout.with_base(base) });
        }
        plans
    }

    /// The cheapest form that passes on all of `gap`, or else patches for its halves.
    fn cover(
        &self,
        layout: &Plan,
        pool: &[Scored],
        gap: Interval,
        splits: usize,
    ) -> Option<Patches> {
        let passes = |failing: &[f64]| !failing.iter().any(|&x| gap.contains(x));
        let facts = Facts::of_x(gap);
        let within = Plan { core: gap, ..layout.clone() };
        let mut known = Vec::from_iter(
            pool.iter()
                .filter(|(plan, score)| plan.base.fitted.is_empty() && passes(&score.failing)),
        );
        known.sort_by(|a, b| a.1.cost.total_cmp(&b.1.cost));
        let known = known
            .into_iter()
            .take(3)
            .map(|(plan, _)| tidy(&facts.simplify(&plan.base.term)).into());
        let fitted = inner::wholes(&tidy(&facts.simplify(&self.term)), gap);
        let scored = known.chain(fitted).filter_map(|form: Form| {
            let plan = within.with_base(form.clone());
            let score = self.score(&plan).filter(|score| passes(&score.failing))?;
            passes(&self.score_densely(&plan)?.failing).then_some((score.cost, form))
        });
        if let Some((_, form)) = scored.min_by(|a, b| a.0.total_cmp(&b.0)) {
            return Some(vec![(gap, form)]);
        }
        let (middle, splits) = (self.middle(gap), splits.checked_sub(1)?);
        let left = self.cover(layout, pool, Interval(gap.0, middle), splits)?;
        Some([left, self.cover(layout, pool, Interval(middle, gap.1), splits)?].concat())
    }

    /// A kink, or 0, or else a place that leaves a short side near 0.
    fn middle(&self, Interval(low, high): Interval) -> f64 {
        let mut special = self.kinks.iter().copied().chain([0.0]);
        let (near, far) = if high > 0.0 { (low, high) } else { (high, low) };
        let plain = if far.abs() > 8.0 * near.abs().max(1.0) {
            (2.0 * near.abs()).max(1.5).copysign(far)
        } else {
            low.midpoint(high)
        };
        f64::from(special.find(|&x| low < x && x < high).unwrap_or(plain) as f32)
    }
}

/// Intervals around the clusters of `failing`, which is sorted, with room for the inputs that a sample misses.
fn gaps(failing: &[f64], core: Interval) -> Vec<Interval> {
    let mut gaps: Vec<Interval> = Vec::new();
    for &x in failing.iter().filter(|&&x| core.contains(x)) {
        let room = if x.is_finite() { 0.15 * x.abs() + 0.02 } else { 0.0 };
        let around = if x.is_finite() {
            Interval(x - room, x + room)
        } else {
            Interval::around([x, 1e38_f64.copysign(x)])
        };
        match gaps.last_mut() {
            Some(last) if around.0 <= last.1 + 0.5 * last.1.abs() => last.1 = around.1,
            _ => gaps.push(around),
        }
    }
    gaps.into_iter()
        .map(|Interval(low, high)| {
            Interval(f64::from(low as f32), f64::from(high as f32)).within(core)
        })
        .collect()
}

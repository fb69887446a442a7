//! The search for the cheapest plan that keeps a budget on a sample.
//!
//! For each layout of symmetry and tails, identities rewrite the function, and parts of the best forms
//! are approximated. Where the best still fail, patches take over. Each plan that passes is then made
//! cheaper, a step at a time, for as long as it does.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use actkern_codegen::__private::{Budget, Function, Term};
use anyhow::Result;

use super::algebra::tidy;
use super::exact::{Exact, is_of_x_alone, x};
use super::interval::{Facts, Interval};
use super::plan::{Fitted, Form, Guard, Method, Plan, Tail};
use super::rewrite::{Rules, normal_forms};
use super::sample::{Allowance, Sample, Setting, inputs};
use super::trial::{Bench, Score};
use super::{inner, shape};

/// How many identities are applied in a row, and to how many of the best forms.
const DEPTH: usize = 3;
const BEAM: usize = 4;
/// How many forms are approximated or patched, and how many plans are made cheaper.
const FINALISTS: usize = 5;
const GUARDS: [Guard; 6] = [
    Guard::Extend((1_u32 << 30) as f32),
    Guard::Extend((1_u64 << 60) as f32),
    Guard::Extend((1_u128 << 126) as f32),
    Guard::Clamp((1_u32 << 30) as f32),
    Guard::Clamp(f32::MAX),
    Guard::Bound((1_u64 << 60) as f32),
];

pub type Scored = (Plan, Score);

/// A function and the samples that its candidates are judged on.
pub struct Search<'a> {
    pub bench: &'a Bench<'a>,
    pub term: Term,
    pub domain: Interval,
    pub kinks: Vec<f64>,
    pub allowance: Allowance,
    /// The part of the allowance that a sample's errors may take.
    pub margin: f64,
    budget: Budget,
    settings: Vec<Setting>,
    /// Every candidate is tried on the first, and those that pass on the second.
    samples: [Sample; 2],
    /// The failing candidate with the least worst error so far.
    pub nearest: RefCell<Option<Score>>,
}

impl<'a> Search<'a> {
    /// The first of `settings` has the default parameters.
    pub fn new(
        bench: &'a Bench<'a>,
        term: &Term,
        domain: Interval,
        settings: Vec<Setting>,
        budget: Budget,
    ) -> Self {
        let (exact, mut samples, mut kinks) =
            (Exact::new(term), <[Sample; 2]>::default(), Vec::new());
        for (at, setting) in settings.iter().enumerate() {
            let plain = with_values(term, &setting.others);
            let own_kinks = shape::kinks(&plain, domain);
            let landmarks = [shape::zeros(&plain, domain), own_kinks.clone()].concat();
            for (sample, density) in samples.iter_mut().zip(if at == 0 { [3, 64] } else { [1, 8] })
            {
                sample.add(&exact, &inputs(density, &landmarks, domain), setting, budget.input_ulp);
            }
            kinks.extend(own_kinks.into_iter().filter(|_| at == 0));
        }
        let allowance =
            Allowance { ulp: budget.ulp, absolute: budget.absolute, doubles: budget.ulp > 0.5 };
        // No sample can show more than correct rounding.
        let margin = if budget.ulp > 0.5 { 0.85 } else { 1.0 };
        let (term, nearest) = (tidy(term), RefCell::default());
        Self { bench, term, domain, kinks, allowance, margin, budget, settings, samples, nearest }
    }

    /// Makes every later candidate answer for an input that one has failed on.
    pub fn add_counterexample(&mut self, x: f32) {
        let around = inputs(
            4,
            &[x.into()],
            Interval::around([0.9, 1.1].map(|factor| factor * f64::from(x))),
        );
        let xs = Vec::from_iter(
            around.into_iter().chain([x]).filter(|&x| self.domain.contains(x.into())),
        );
        for sample in &mut self.samples {
            sample.add(&Exact::new(&self.term), &xs, &self.settings[0], self.budget.input_ulp);
        }
    }

    pub fn score(&self, plan: &Plan) -> Option<Score> {
        self.bench.score(plan, &self.samples[0], &self.allowance, self.margin)
    }

    pub fn score_densely(&self, plan: &Plan) -> Option<Score> {
        self.bench.score(plan, &self.samples[1], &self.allowance, self.margin)
    }

    fn scored(&self, plan: Plan) -> Option<Scored> {
        let score = self.score(&plan)?;
        self.keep_if_nearest(&score);
        Some((plan, score))
    }

    fn keep_if_nearest(&self, score: &Score) {
        let distance = |score: &Score| (score.worst.0, score.failing.len());
        let mut nearest = self.nearest.borrow_mut();
        if !score.failing.is_empty()
            && nearest.as_ref().is_none_or(|nearest| distance(score) < distance(nearest))
        {
            *nearest = Some(score.clone());
        }
    }

    /// The plan, with a guard for NaN if it needs one, if it passes both samples.
    pub fn passing(&self, plan: &Plan) -> Option<Scored> {
        (0..=2)
            .find_map(|restores_nan| {
                let plan = Plan { method: Method { restores_nan, ..plan.method }, ..plan.clone() };
                let (plan, score) = self.scored(plan)?;
                (!score.loses_nan || !score.failing.is_empty()).then_some((plan, score))
            })
            .filter(|(plan, score)| {
                score.failing.is_empty()
                    && self
                        .score_densely(plan)
                        .inspect(|dense| self.keep_if_nearest(dense))
                        .is_some_and(|dense| dense.failing.is_empty())
            })
    }

    /// The function as it is written, on the library's own functions.
    pub fn plain(&self) -> Plan {
        let tolerance = self.allowance.ulp * f64::from(f32::EPSILON) / 32.0;
        let method = Method {
            exp_degree: None,
            reduces_twice: true,
            tolerance,
            reads_signs: false,
            fuses: true,
            restores_nan: 0,
        };
        Plan::plain(self.term.clone(), self.domain, method)
    }

    /// The plans that pass, cheapest first.
    pub fn run(&self) -> Result<Vec<Scored>> {
        let (rules, mut found) = (Rules::new()?, Vec::new());
        let mut pools = Vec::new();
        for layout in self.layouts() {
            let mut pool = self.rewritten(&layout, &rules);
            pool.extend(self.approximated(&layout, &pool)?);
            rank(&mut pool);
            let mut passing =
                Vec::from_iter(pool.iter().filter(|(_, score)| score.failing.is_empty()));
            passing.dedup_by(|a, b| a.1.cost == b.1.cost);
            found.extend(
                passing
                    .into_iter()
                    .take(4 * FINALISTS)
                    .filter_map(|(plan, _)| self.passing(plan))
                    .take(FINALISTS),
            );
            pools.push((layout, pool));
        }
        if is_of_x_alone(&self.term) {
            let least = found.iter().map(|(_, score)| score.cost).fold(f64::INFINITY, f64::min);
            let patched = pools.iter().flat_map(|(layout, pool)| self.patched(layout, pool, least));
            found.extend(Vec::from_iter(patched).iter().filter_map(|plan| self.passing(plan)));
        }
        rank(&mut found);
        let mut found = Vec::from_iter(
            found.into_iter().take(2 * FINALISTS).map(|scored| self.cheapened(scored)),
        );
        rank(&mut found);
        Ok(found)
    }

    /// Each has the function as its base.
    fn layouts(&self) -> Vec<Plan> {
        let plain = self.plain();
        if !is_of_x_alone(&self.term) {
            let oscillates =
                self.term.contains(&|term| term.is(Function::Sin) || term.is(Function::Cos));
            let guards = [GUARDS[0], GUARDS[2]].into_iter().chain(oscillates.then_some(GUARDS[5]));
            return guards.map(Some).chain([None]).map(|guard| guarded(&plain, guard)).collect();
        }
        let half = shape::symmetry(&self.term).filter(|_| self.domain == Interval::ALL);
        let half =
            half.map(|(symmetry, core)| Plan { symmetry: Some(symmetry), core, ..plain.clone() });
        let whole = [Some(plain), half].into_iter().flatten();
        whole.flat_map(|open| [self.with_asymptotes(&open), Some(open)]).flatten().collect()
    }

    /// With each end of the core where an asymptote starts to pass.
    fn with_asymptotes(&self, open: &Plan) -> Option<Plan> {
        let (mut plan, mut ends) = (open.clone(), [open.core.0, open.core.1]);
        for side in
            [0, 1].into_iter().filter(|&side| [open.core.0, open.core.1][side].is_infinite())
        {
            let Some(asymptote) = shape::asymptote(&self.term, ends[side]) else { continue };
            let failing = self.score_densely(&open.with_base(asymptote.clone()))?.failing;
            let outermost = if side == 0 { failing.first() } else { failing.last() };
            if let Some(&last) = outermost.filter(|last| last.abs() < 1e37) {
                let end = if last.abs() < 1e-3 {
                    0.0
                } else {
                    last + 0.015 * last.abs().copysign(ends[side])
                };
                (ends[side], plan.tails[side]) =
                    (f64::from(end as f32), Tail::Asymptote(asymptote));
            }
        }
        plan.core = Interval(ends[0], ends[1]);
        // With a finite core an exponential needs no clamp, and the library's would be wasted.
        plan.method.exp_degree = Some(6).filter(|_| {
            !plan.tails.iter().any(|tail| *tail == Tail::Asymptote(f64::INFINITY.into()))
        });
        (plan.core != open.core && ends[0] < ends[1]).then_some(plan)
    }

    fn rewritten(&self, layout: &Plan, rules: &Rules) -> Vec<Scored> {
        let (facts, mut seen, mut expanded) =
            (Facts::of_x(layout.core), HashSet::new(), HashSet::new());
        let (mut pool, mut fresh) = (Vec::new(), normal_forms(&self.term, &facts));
        for depth in 0..=DEPTH {
            fresh.retain(|term| seen.insert(term.clone()));
            pool.extend(fresh.into_iter().filter_map(|term| self.scored(layout.with_base(term))));
            rank(&mut pool);
            let mut open = Vec::from_iter(
                pool.iter()
                    .map(|(plan, _)| &plan.base.term)
                    .filter(|term| !expanded.contains(*term)),
            );
            // A small form that fails may be one identity from the best.
            open.get_mut(BEAM..).unwrap_or_default().sort_by_key(|term| term.size());
            open.truncate(if depth < DEPTH { 2 * BEAM } else { 0 });
            fresh = open.iter().flat_map(|term| rules.neighbours(term, &facts)).collect();
            expanded.extend(open.into_iter().cloned());
        }
        pool
    }

    /// The best forms, and the function itself, with a part fitted.
    fn approximated(&self, layout: &Plan, pool: &[Scored]) -> Result<Vec<Scored>> {
        let facts = Facts::of_x(layout.core);
        let own = tidy(&facts.simplify(&self.term));
        let terms = pool.iter().take(FINALISTS).map(|(plan, _)| &plan.base.term).chain([&own]);
        let mut forms = Vec::from_iter(terms.flat_map(|term| inner::approximated(term, &facts)));
        if is_of_x_alone(&self.term) {
            forms.extend(inner::wholes(&own, layout.core));
        } else {
            // What multiplies a part multiplies its absolute error too, but a smaller one costs more.
            for share in [0.8, 1.0 / 64.0] {
                let Some(form) = self.with_own_plans(share)? else { continue };
                let passes = self.passing(&layout.with_base(form.clone())).is_some();
                forms.push(form);
                if passes {
                    break;
                }
            }
        }
        Ok(forms.into_iter().filter_map(|form| self.scored(layout.with_base(form))).collect())
    }

    /// The function, with a plan of its own for each largest part that has one inner variable.
    /// Each part has that `share` of the absolute error.
    fn with_own_plans(&self, share: f64) -> Result<Option<Form>> {
        let mut parts = inner::parts(&self.term, Term::has_x);
        parts.sort_by_key(|part| std::cmp::Reverse((part.subterm.size(), part.function.size())));
        let mut fitted: Vec<Fitted> = Vec::new();
        for part in parts.into_iter().filter(|part| part.function.operands() != [x()]) {
            if fitted.iter().any(|outer| outer.subterm.contains(&|inner| *inner == part.subterm)) {
                continue;
            }
            let Ok(Interval::ALL) = shape::domain(&part.function, Interval::ALL) else { continue };
            let budget = Budget {
                ulp: 0.7 * self.allowance.ulp,
                input_ulp: 0.6 * self.budget.input_ulp,
                absolute: share * self.budget.absolute,
            };
            let alone = Setting { others: Vec::new(), movable: 0, gain: 1.0 };
            let plans = Search::new(self.bench, &part.function, Interval::ALL, vec![alone], budget)
                .run()?;
            fitted.extend(
                plans
                    .into_iter()
                    .next()
                    .map(|(plan, _)| Fitted { plan: Some(Rc::new(plan)), ..part }),
            );
        }
        Ok((!fitted.is_empty()).then(|| Form { term: self.term.clone(), fitted }))
    }

    /// Takes every change that keeps the plan passing and costs less.
    fn cheapened(&self, mut best: Scored) -> Scored {
        loop {
            let passing = self.changes(&best.0).into_iter().filter_map(|plan| {
                let cost = self.score(&plan).filter(|score| score.failing.is_empty())?.cost;
                (cost < best.1.cost).then_some((plan, cost))
            });
            let mut passing = Vec::from_iter(passing);
            passing.sort_by(|a, b| a.1.total_cmp(&b.1));
            match passing
                .iter()
                .filter_map(|(plan, _)| self.passing(plan))
                .find(|(_, score)| score.cost < best.1.cost)
            {
                Some(better) => best = better,
                None => return best,
            }
        }
    }

    fn changes(&self, plan: &Plan) -> Vec<Plan> {
        let method = plan.method;
        let mut methods = vec![
            Method {
                exp_degree: Some(method.exp_degree.map_or(6, |degree| 2.max(degree - 1))),
                ..method
            },
            Method { reduces_twice: false, ..method },
            Method { reads_signs: true, ..method },
        ];
        methods.extend(
            [2.0, 4.0, 8.0].map(|factor| Method { tolerance: factor * method.tolerance, ..method }),
        );
        let mut changes =
            Vec::from_iter(methods.into_iter().map(|method| Plan { method, ..plan.clone() }));
        if plan.guard.is_some() {
            changes.extend(
                GUARDS.into_iter().map(Some).chain([None]).map(|guard| guarded(plan, guard)),
            );
        }
        for side in [0, 1].into_iter().filter(|&side| plan.tails[side] != Tail::Open) {
            let mut open = plan.clone();
            open.tails[side] = Tail::Open;
            if let Some(clamp) = self.clamp(&open, side, &plan.tails[side]) {
                changes.push(open.clone());
                changes
                    .last_mut()
                    .into_iter()
                    .for_each(|clamped| clamped.tails[side] = clamp.clone());
            }
            let end = if side == 0 { &mut open.core.0 } else { &mut open.core.1 };
            let old = std::mem::replace(end, [f64::NEG_INFINITY, f64::INFINITY][side]);
            if !plan.patches.iter().any(|(patch, _)| patch.contains(old)) {
                changes.push(open);
            }
        }
        changes
    }

    /// An input a little beyond the core at which the plan gives exactly the limit.
    fn clamp(&self, open: &Plan, side: usize, tail: &Tail) -> Option<Tail> {
        let Tail::Asymptote(asymptote) = tail else { return None };
        let (limit, end) = (asymptote.as_number()? as f32, [open.core.0, open.core.1][side]);
        let factors = (0..512)
            .map(|step| 1.0 + f64::from(step) / 1500.0)
            .chain((8..128).map(|step| 1.04_f64.powi(step)));
        let xs = Vec::from_iter(factors.map(|factor| (end * factor) as f32));
        let ([fused, unfused], _) = self.bench.run(open, std::slice::from_ref(&xs))?;
        let gives_limit = |at: &usize| fused[*at] == limit && unfused[*at] == limit;
        let first = (0..xs.len()).find(gives_limit)?;
        // The middle of a run is clear of any ISA's roundings.
        Some(Tail::Clamp(
            xs[first + (first..xs.len()).take(24).take_while(gives_limit).count() / 2],
        ))
    }
}

fn guarded(plan: &Plan, guard: Option<Guard>) -> Plan {
    let most = guard.map_or(f32::INFINITY, Guard::magnitude);
    Plan { guard, core: Interval((-most).into(), most.into()), ..plan.clone() }
}

/// A function of `x` alone.
pub fn with_values(term: &Term, others: &[f32]) -> Term {
    term.substitute(&Vec::from_iter(
        [x()].into_iter().chain(others.iter().map(|&value| f64::from(value).into())),
    ))
}

fn rank(pool: &mut [Scored]) {
    pool.sort_by(|(_, a), (_, b)| {
        a.failing.len().cmp(&b.failing.len()).then(a.cost.total_cmp(&b.cost))
    });
}

//! The values of the second input and the parameters at which an op is fitted.

use actkern::__private::Params;
use actkern_codegen::__private::{Limits, Problem, Term};
use actkern_harness::check::nearby;

use super::exact::Exact;
use super::interval::Interval;
use super::plan::Plan;
use super::sample::{Allowance, Sample, Setting, inputs};
use super::search::Search;

/// The first is the one that `ulp` takes. The last is the default of the rule `reach`.
const SECOND_INPUTS: [f32; 8] =
    [crate::ulp::DEFAULT_SECOND, -1.7, 3.9, 0.0, 1e-20, f32::NAN, -700.0, 1e6];
/// A parameter is also tried at its default times 2 to these powers, with either sign.
const FAR_POWERS: [i32; 9] = [-16, -8, -4, -2, 0, 2, 4, 8, 16];
/// There, an error of this many budgets makes it invalid.
const GROSS: f64 = 64.0;

pub struct Variables<'a> {
    pub problem: &'a Problem,
    pub limits: Limits,
}

impl Variables<'_> {
    fn names(&self) -> &[String] {
        &self.problem.variables[self.problem.variables.len() - self.problem.params.len()..]
    }

    fn has_second(&self) -> bool {
        self.problem.variables.len() > 1 + self.names().len()
    }

    fn evaluate(&self, rule: &Term, params: &[f32]) -> f64 {
        let others = self.setting(SECOND_INPUTS[0], params).others;
        Exact::new(rule).at(0.0, &Vec::from_iter(others.into_iter().map(f64::from)))
    }

    fn is_valid(&self, params: &[f32]) -> bool {
        self.limits.valid.as_ref().is_none_or(|valid| self.evaluate(valid, params) != 0.0)
    }

    /// The spec's own `rules.domain`.
    pub fn domain(&self) -> Option<Interval> {
        let end = |end| f64::from(self.evaluate(end, &self.problem.params) as f32);
        self.limits.domain.as_ref().map(|[low, high]| Interval(end(low), end(high)))
    }

    fn setting(&self, second: f32, params: &[f32]) -> Setting {
        let others = Vec::from_iter(
            self.has_second().then_some(second).into_iter().chain(params.iter().copied()),
        );
        let movable =
            if params == self.problem.params { others.len() - params.len() } else { others.len() };
        Setting {
            others,
            movable,
            gain: if self.has_second() { second.abs().max(1.0).into() } else { 1.0 },
        }
    }

    /// The defaults come first.
    pub fn settings(&self) -> Vec<Setting> {
        let (defaults, mut padded) = (&self.problem.params, Params::default());
        padded[..defaults.len()].copy_from_slice(defaults);
        let seconds = SECOND_INPUTS.iter().take(if self.has_second() { usize::MAX } else { 1 });
        let moved = nearby(padded, defaults.len());
        let moved = moved
            .iter()
            .map(|params| &params[..defaults.len()])
            .filter(|params| self.is_valid(params));
        let moved = moved.map(|params| self.setting(SECOND_INPUTS[0], params));
        seconds.map(|&second| self.setting(second, defaults)).chain(moved).collect()
    }

    /// The condition that keeps each parameter from the far values at which a plan goes wrong, if one does.
    /// Each comes with the ULP that it was made for.
    pub fn valid(&self, search: &Search<'_>, plans: &[(&Plan, f64)]) -> Option<String> {
        let (exact, xs) = (Exact::new(&search.term), inputs(1, &[], search.domain));
        let allowance = |ulp: f64| Allowance {
            ulp: GROSS * ulp,
            absolute: 1e10 * search.allowance.absolute,
            doubles: true,
        };
        let mut conditions = Vec::new();
        for (place, (name, &default)) in self.names().iter().zip(&self.problem.params).enumerate() {
            let fails = |value: f32| {
                let (mut params, mut sample) = (self.problem.params.clone(), Sample::default());
                params[place] = value;
                sample.add(
                    &exact,
                    &xs,
                    &self.setting(SECOND_INPUTS[0], &params),
                    self.problem.budget.input_ulp,
                );
                // The largest inputs overflow on the way for a large parameter, in any formula.
                let matters = |x: &f64| x.abs() < 1e30 || x.is_infinite();
                let goes_wrong = |&(plan, ulp): &(&Plan, f64)| {
                    let score = search.bench.score(plan, &sample, &allowance(ulp), 1.0);
                    score.is_none_or(|score| score.failing.iter().any(matters))
                };
                self.is_valid(&params) && plans.iter().any(goes_wrong)
            };
            let size = if default == 0.0 { 1.0 } else { default.abs() };
            let ladder = FAR_POWERS.map(|power| size * 2_f32.powi(power));
            let ladder = Vec::from_iter(ladder.iter().rev().map(|value| -value).chain(ladder));
            let below =
                Vec::from_iter(ladder.iter().copied().rev().filter(|&value| value < default));
            let above = Vec::from_iter(ladder.iter().copied().filter(|&value| value > default));
            let mut allows_zero = true;
            for (rungs, operator, sign) in [(below, ">=", -1.0), (above, "<=", 1.0)] {
                let Some(first) = rungs.iter().position(|&value| fails(value)) else { continue };
                let near = if sign * default > 0.0 { 2.0 * default } else { default / 2.0 };
                let last = first.checked_sub(1).map_or(near, |at| rungs[at]);
                allows_zero &= sign * last >= 0.0;
                conditions.push(format!("({name} {operator} {last:?})"));
            }
            conditions.extend(
                (allows_zero && default != 0.0 && fails(0.0)).then(|| format!("({name} != 0)")),
            );
        }
        (!conditions.is_empty()).then(|| conditions.join(" & "))
    }
}

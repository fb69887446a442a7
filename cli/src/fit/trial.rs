//! Trying a plan on a sample, with FMA and without.

use std::cell::{Cell, RefCell};

use actkern_codegen::__private::{Listing, Workbench};

use super::approximation::Approximations;
use super::plan::Plan;
use super::sample::{Allowance, Sample};
use super::source::{Source, Table};
use super::{assemble, machine};

/// The op that formulas are for, and what its trials share.
pub struct Bench<'a> {
    pub workbench: &'a Workbench,
    pub op: &'a str,
    pub variables: &'a [String],
    pub approximations: Approximations,
    pub trials: Cell<usize>,
    /// Why the generator refused a formula, if it has.
    pub refusal: RefCell<Option<String>>,
}

#[derive(PartialEq)]
pub struct Formula {
    pub text: String,
    pub tables: Vec<Table>,
}

#[derive(Clone)]
pub struct Score {
    pub cost: f64,
    /// The inputs that are beyond the margin, as the plan's core sees them, in order. NaN is left out.
    pub failing: Vec<f64>,
    pub loses_nan: bool,
    /// The largest error as a part of the allowance, and the variables there.
    pub worst: (f64, Vec<f32>),
}

impl Bench<'_> {
    /// `prefix` starts the names of its tables.
    pub fn formula(&self, plan: &Plan, prefix: &str) -> Option<Formula> {
        let mut source = Source::new(prefix, self.variables);
        let result = assemble::code(plan, self.variables, &mut source, &self.approximations)?;
        // A last line that starts with a minus would read as the rest of the line above.
        let result = if result.0.starts_with('-') { source.bind("y", &result) } else { result };
        Some(Formula { text: source.text(&result.0), tables: source.tables })
    }

    /// With FMA, and without.
    fn listings(&self, plan: &Plan) -> Option<[Listing; 2]> {
        let formula = self.formula(plan, "T")?;
        let tables =
            || formula.tables.iter().map(|table| (table.name.as_str(), table.values.as_slice()));
        let compile = |has_fma| {
            self.noting(self.workbench.compile(self.op, &formula.text, tables(), has_fma))
        };
        Some([compile(true)?, compile(false)?])
    }

    fn noting<T>(&self, outcome: Result<T, impl ToString>) -> Option<T> {
        outcome.map_err(|error| self.refusal.replace(Some(error.to_string()))).ok()
    }

    /// Its results with FMA and without, and its cost. `columns` may end before the op's variables do.
    pub fn run(&self, plan: &Plan, columns: &[Vec<f32>]) -> Option<([Vec<f32>; 2], f64)> {
        let listings = self.listings(plan)?;
        let [fused, unfused] =
            listings.each_ref().map(|listing| self.noting(machine::run(listing, columns)));
        Some(([fused?, unfused?], machine::cost(&listings[0])))
    }

    /// An input fails if its error is above `margin` of the allowance.
    pub fn score(
        &self,
        plan: &Plan,
        sample: &Sample,
        allowance: &Allowance,
        margin: f64,
    ) -> Option<Score> {
        self.trials.set(self.trials.get() + 1);
        let ([fused, unfused], cost) = self.run(plan, &sample.variables)?;
        let (mut failing, mut loses_nan, mut worst) = (Vec::new(), false, (0.0, 0));
        for at in 0..sample.len() {
            let error = sample.error(at, fused[at], true, allowance).max(sample.error(
                at,
                unfused[at],
                false,
                allowance,
            ));
            if error > margin && sample.variables.iter().any(|column| column[at].is_nan()) {
                loses_nan = true;
            } else if error > worst.0 {
                worst = (error, at);
            }
            if error > margin && !sample.variables.iter().any(|column| column[at].is_nan()) {
                failing.push(plan.fold(sample.variables[0][at]));
            }
        }
        failing.sort_by(f64::total_cmp);
        let worst = (worst.0, sample.variables.iter().map(|column| column[worst.1]).collect());
        Some(Score { cost, failing, loses_nan, worst })
    }
}

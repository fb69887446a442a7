//! Fitting one op: from its problem to the text of its spec.

use std::cell::{Cell, RefCell};
use std::path::Path;

use actkern_codegen::__private::{Function, Names, Problem, Term, Workbench};
use anyhow::{Context, Result, anyhow, bail, ensure};

use super::algebra::tidy;
use super::approximation::Approximations;
use super::draft::{Draft, SHORT, Spec};
use super::exact::x;
use super::interval::{Facts, Interval};
use super::lower::Lowering;
use super::measure::Kernels;
use super::plan::{Form, Method, Plan};
use super::sample::Allowance;
use super::search::{Search, with_values};
use super::source::Source;
use super::trial::{Bench, Formula, Score};
use super::variables::Variables;
use super::{precise, shape};
use crate::record::rounding::round_up;
use crate::ulp::report::{Measured, Sweep};
use crate::{hex, output};

/// How often a formula may fail on an input that the samples missed.
const ATTEMPTS: usize = 4;
/// In ULP of f32: a fifth of f16's, which leaves room for a gate's product and the last rounding.
const SHORT_ULP: f64 = 1800.0;

pub struct Job<'a> {
    pub workbench: &'a Workbench,
    pub folder: &'a Path,
    pub op: &'a str,
    pub problem: &'a Problem,
    /// Without any earlier fit.
    pub spec: &'a Spec,
    /// Whether to stop after the search.
    pub is_dry: bool,
}

impl Job<'_> {
    /// The spec's new text.
    pub fn run(&self) -> Result<String> {
        if self.problem.is_row_op {
            return self.row_op();
        }
        let [term] = &self.problem.results[..] else {
            bail!("`exact` gives several values; a decimal number has a point")
        };
        let variables =
            Variables { problem: self.problem, limits: self.workbench.limits(self.op)? };
        let (settings, limits) = (variables.settings(), variables.domain());
        let at_defaults = with_values(term, &settings[0].others);
        let domain = shape::domain(&at_defaults, limits.unwrap_or(Interval::ALL))?;
        shape::check_has_no_pole(&at_defaults, domain)?;
        let others = Vec::from_iter(settings[0].others.iter().map(|&value| f64::from(value)));
        precise::check(term, domain, &others, &Names(&self.problem.variables))?;

        self.say("searching");
        // The domain of an op with parameters moves with them, so its formula must give the NaN itself.
        let domain = if others.is_empty() { domain } else { limits.unwrap_or(Interval::ALL) };
        let (trials, refusal) = (Cell::new(0), RefCell::default());
        let bench = Bench {
            workbench: self.workbench,
            op: self.op,
            variables: &self.problem.variables,
            approximations: Approximations::default(),
            trials,
            refusal,
        };
        let mut search = Search::new(&bench, term, domain, settings, self.problem.budget);
        let mut draft = Draft {
            domain: Some(domain).filter(|&domain| limits.is_none() && domain != Interval::ALL),
            ceiling: (!self.problem.params.is_empty()).then_some(2.0 * self.problem.budget.ulp),
            bounds: self.declared_bounds(),
            ..Draft::default()
        };
        if let Some(Interval(low, high)) = draft.domain {
            self.say(&format!(
                "it is defined only from {} to {}, and will give NaN elsewhere",
                low as f32, high as f32
            ));
        }
        let short = self.short_plan(&mut search)?;
        draft.short =
            short.as_ref().and_then(|plan| bench.formula(plan, &format!("{}_{SHORT}", self.op)));
        let (mut fault, mut failed) = (String::new(), Vec::new());
        for _ in 0..ATTEMPTS {
            let Some(plan) = self.choose(&search, &failed, &mut draft)? else { break };
            let short =
                short.as_ref().filter(|_| draft.short.is_some()).map(|plan| (plan, SHORT_ULP));
            draft.valid = variables.valid(
                &search,
                &Vec::from_iter(short.into_iter().chain([(&plan, self.problem.budget.ulp)])),
            );
            if let Some(valid) = &draft.valid {
                self.say(&format!(
                    "it goes wrong at far parameters, so `valid` will ask for {valid}"
                ));
            }
            if self.is_dry {
                return self.text(&draft);
            }
            let had_short = draft.short.is_some();
            let Err((message, inputs)) = self.measure(&mut draft)? else {
                return self.text(&draft);
            };
            self.say(&format!("{message}; searching again"));
            // Unless the short formula took the blame.
            failed.extend(draft.formula.take().filter(|_| had_short == draft.short.is_some()));
            inputs.into_iter().for_each(|x| search.add_counterexample(x));
            (search.margin, fault) = (0.85 * search.margin, message);
        }
        bail!("no formula meets the budget on every input; in the last, {fault}")
    }

    fn say(&self, text: &str) {
        output::note(format_args!("{}: {text}", self.op));
    }

    fn text(&self, draft: &Draft) -> Result<String> {
        self.spec.with(draft, self.problem.budget, &self.problem.dtypes, &self.problem.digest)
    }

    /// The whole budget, for kernels that are yet to be measured.
    fn declared_bounds(&self) -> Vec<(String, f64)> {
        let ulp = self.problem.budget.ulp;
        let halves = self
            .problem
            .dtypes
            .iter()
            .filter(|&&dtype| dtype != "f32")
            .map(|&dtype| (dtype.to_owned(), 1.0));
        [
            ("f32".to_owned(), ulp),
            ("f32_unfused".to_owned(), if ulp > 0.5 { 2.0 * ulp } else { ulp }),
        ]
        .into_iter()
        .chain(halves)
        .collect()
    }

    fn short_plan(&self, search: &mut Search<'_>) -> Result<Option<Plan>> {
        if self.problem.dtypes == ["f32"] {
            return Ok(None);
        }
        let own = search.allowance;
        search.allowance = Allowance { ulp: SHORT_ULP, doubles: false, ..own };
        let found = search.run()?.into_iter().next();
        (search.allowance, search.nearest) = (own, RefCell::default());
        Ok(found.map(|(plan, _)| plan))
    }

    /// Puts the cheapest plan that has not `failed` in the draft, if any is left, and says why.
    fn choose(
        &self,
        search: &Search<'_>,
        failed: &[Formula],
        draft: &mut Draft,
    ) -> Result<Option<Plan>> {
        let (mut found, ulp) = (search.run()?, search.allowance.ulp);
        let has_failed = |formula: Formula| failed.contains(&formula);
        found.retain(|(plan, _)| !search.bench.formula(plan, self.op).is_some_and(has_failed));
        let Some((plan, score)) = found.first() else {
            if !failed.is_empty() {
                return Ok(None);
            }
            let nearest = search
                .nearest
                .take()
                .ok_or_else(|| anyhow!(search.bench.refusal.take().unwrap_or_default()))?;
            bail!(
                "no formula meets the budget of {ulp} ULP; on a sample, the nearest {}. Raise `budget`, or write a `formula`",
                self.describe(&nearest)
            );
        };
        match search.score(&search.plain()) {
            Some(plain) if !plain.failing.is_empty() => {
                self.say(&format!("as it is written, it {}", self.describe(&plain)))
            }
            Some(plain) => self.say(&format!(
                "as it is written, it passes a sample at an estimated cost of {}",
                plain.cost
            )),
            None => {}
        }
        let costs =
            Vec::from_iter(found.iter().skip(1).take(3).map(|(_, score)| score.cost.to_string()));
        self.say(&format!(
            "of {} trials, this formula passes at the least cost, {} where a sum costs 1; the next cost {}",
            search.bench.trials.get(),
            score.cost,
            if costs.is_empty() { "more".to_owned() } else { costs.join(", ") },
        ));
        draft.formula = search.bench.formula(plan, self.op);
        let formula = draft.formula.as_ref().context("a plan that passes has a formula")?;
        formula.text.lines().for_each(|line| output::note(format_args!("    {line}")));
        draft.short.take_if(|short| {
            short.text.replace(&format!("_{}", SHORT.to_uppercase()), "") == formula.text
                && short.tables.is_empty()
        });
        Ok(Some(plan.clone()))
    }

    fn describe(&self, score: &Score) -> String {
        let (error, values) = &score.worst;
        let named = self
            .problem
            .variables
            .iter()
            .zip(values)
            .map(|(name, value)| format!("{name} = {value:?}"));
        let place = Vec::from_iter(named).join(", ");
        match error * self.problem.budget.ulp {
            ulp if ulp.is_finite() => {
                format!("is {:?} ULP off at {place}", round_up(ulp, None) as f32)
            }
            _ => format!("gives a wrong infinity, limit or NaN at {place}"),
        }
    }

    /// Puts the measured bounds in the draft, or else gives what failed and its inputs.
    fn measure(&self, draft: &mut Draft) -> Result<Result<(), (String, Vec<f32>)>> {
        self.say("compiling");
        let kernels = Kernels::build(self.folder, self.op, &self.text(draft)?)?;
        let mut sweeps = Vec::new();
        for is_f32 in [false, true] {
            self.say(if is_f32 {
                "measuring all 2^32 inputs, with FMA and without"
            } else {
                "measuring any 16-bit types"
            });
            sweeps.extend(kernels.sweep(is_f32)?);
            if let Some(failure) = failure(&sweeps) {
                draft.short.take_if(|_| !is_f32);
                return Ok(Err(failure));
            }
        }
        if let Some(fault) = kernels.check()? {
            let input =
                fault.split_once("x = ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
            draft.short.take_if(|_| !fault.starts_with("f32"));
            return Ok(Err((fault, Vec::from_iter(input))));
        }
        for (key, bound) in &mut draft.bounds {
            let own = sweeps
                .iter()
                .filter(|sweep| key.split('_').next() == Some(&sweep.dtype))
                .flat_map(|sweep| &sweep.kernels);
            // A relaxed FMA may be either, so the bound without one covers both.
            let has_fma = own.clone().any(|kernel| kernel.fma);
            let worst = own
                .filter(|kernel| kernel.fma || key != "f32" || !has_fma)
                .max_by(|a, b| a.max_ulp.total_cmp(&b.max_ulp));
            let Some(Measured { max_ulp, worst_input, .. }) = worst else { continue };
            // One second input says too little of the others.
            if sweeps.iter().all(|sweep| sweep.second.is_none()) {
                *bound = round_up(max_ulp.max(0.5), Some(*bound));
            }
            let is_new = |input: &String| key.starts_with("f32") && !draft.worst.contains(input);
            draft.worst.extend(Vec::from_iter(worst_input.clone().filter(is_new)));
        }
        let bounds =
            Vec::from_iter(draft.bounds.iter().map(|(key, bound)| format!("{key} {bound}")));
        self.say(&format!("its bounds in ULP are {}", bounds.join(", ")));
        Ok(Ok(()))
    }

    /// A row op is computed as it is written, or from its row's maximum, and is checked on sampled rows.
    fn row_op(&self) -> Result<String> {
        let centred = x() - x().apply(Function::RowMax);
        let grows =
            self.problem.results.iter().any(|term| term.contains(&|term| term.is(Function::Exp)));
        let mut fault = None;
        for input in [x()].into_iter().chain(grows.then_some(centred)) {
            let results = self
                .problem
                .results
                .iter()
                .map(|term| tidy(&term.substitute(std::slice::from_ref(&input))));
            let formula = self.row_formula(results)?;
            let draft = Draft {
                formula: Some(formula),
                bounds: self.declared_bounds(),
                ..Draft::default()
            };
            self.say("checking it on sampled rows");
            let text = self.text(&draft)?;
            fault = if self.is_dry {
                None
            } else {
                Kernels::build(self.folder, self.op, &text)?.check()?
            };
            if fault.is_none() {
                return Ok(text);
            }
        }
        bail!(
            "no formula meets the budget; in the last, {}. Raise `budget`, narrow the rule `reach`, \
             set the rule `row_relative`, or write a `formula`",
            fault.unwrap_or_default()
        )
    }

    fn row_formula(&self, results: impl Iterator<Item = Term>) -> Result<Formula> {
        let variables = &self.problem.variables;
        let (mut source, approximations) =
            (Source::new(self.op, variables), Approximations::default());
        // An absent input drops out of a sum or a product, and not of an FMA.
        let fuses = self.spec.get(&["optional"]).is_none();
        let method = Method {
            exp_degree: None,
            reduces_twice: true,
            tolerance: 0.0,
            reads_signs: false,
            fuses,
            restores_nan: 0,
        };
        let mut names = Vec::new();
        for form in results.map(Form::from) {
            let mut lowering = Lowering {
                source: &mut source,
                approximations: &approximations,
                variables,
                method,
                form: &form,
            };
            let code = lowering.code(&form.term, &Facts::default()).context("it has no formula")?;
            names.push(source.bind("y", &code).0);
        }
        ensure!(!names.is_empty(), "it has no result");
        Ok(Formula { text: source.text(&names.join(", ")), tables: source.tables })
    }
}

/// What the first kernel that failed did, and the inputs at which any did.
fn failure(sweeps: &[Sweep]) -> Option<(String, Vec<f32>)> {
    let failed = Vec::from_iter(
        sweeps.iter().flat_map(|sweep| &sweep.kernels).filter(|kernel| !kernel.passed),
    );
    let inputs = failed.iter().flat_map(|kernel| {
        kernel.breaches.values().map(|breach| &breach.first_input).chain(&kernel.worst_input)
    });
    let inputs = Vec::from_iter(inputs.filter_map(|input| hex::parse(input).ok()));
    failed.first().map(|kernel| {
        let what = match kernel.breaches.iter().next() {
            Some((rule, breach)) => format!("breaks the {rule} rule at x = {}", breach.first_input),
            None => format!(
                "is {:.2} ULP off at x = {}",
                kernel.max_ulp,
                kernel.worst_input.as_deref().unwrap_or("0")
            ),
        };
        (format!("{} {what}", kernel.name), inputs)
    })
}

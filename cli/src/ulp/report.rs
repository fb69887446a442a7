//! The results of a sweep, as text and as the JSON that `actkern record` reads.

use std::collections::BTreeMap;
use std::fmt::Write;

use actkern::__private::Params;
use actkern_harness::form::Form;
use actkern_harness::judge::Subject;
use serde::{Deserialize, Serialize};

use super::inputs::Interval;
use super::job::{Job, Outcome};
use super::tally::Peak;
use crate::sources::{self, Fingerprints};
use crate::{catalog, folder, hex, output};

/// The results for one op, dtype and form.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sweep {
    pub op: String,
    pub dtype: String,
    pub form: String,
    /// The parameters that differ from the defaults.
    pub params: BTreeMap<String, String>,
    pub second: Option<f64>,
    pub range: Option<String>,
    pub stride: u32,
    pub inputs: u64,
    /// What the kernels were made from.
    #[serde(default)]
    pub sources: Fingerprints,
    #[serde(default)]
    pub is_of_a_folder: bool,
    pub kernels: Vec<Measured>,
}

/// The results for one kernel. Inputs are hexadecimal floats.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Measured {
    pub name: String,
    pub tier: String,
    pub isa: String,
    pub variant: String,
    pub fma: bool,
    pub pick: bool,
    /// What the contract allows, for a kernel that dispatch may pick.
    pub ceiling: Option<f64>,
    pub bound: f64,
    /// An absolute error up to this counts as 0 ULP.
    #[serde(default)]
    pub excused_absolute: f64,
    pub max_ulp: f64,
    pub mean_ulp: f64,
    pub worst_input: Option<String>,
    pub max_absolute: f64,
    /// Absent unless the function is monotonic.
    pub max_step_back_ulp: Option<f64>,
    pub step_back_input: Option<String>,
    pub breaches: BTreeMap<String, Breach>,
    /// The first kernel that gave the same results on every input.
    pub same_as: Option<String>,
    pub passed: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Breach {
    pub count: u64,
    pub first_input: String,
}

impl Sweep {
    pub fn new(job: &Job, outcome: &Outcome, params: &Params, range: Option<Interval>) -> Self {
        let named = job.op.param_names.iter().zip(params).zip(job.op.example);
        let changed = named.filter(|((_, value), default)| *value != default);
        Self {
            op: job.op.name.to_owned(),
            dtype: job.dtype().to_string(),
            form: catalog::form_name(job.entries[0].kernel).to_owned(),
            params: changed
                .map(|((name, value), _)| ((*name).to_owned(), format!("{value:?}")))
                .collect(),
            second: (job.form() != Form::Plain).then_some(job.second),
            range: range
                .map(|Interval(low, high)| format!("{}..{}", hex::format(low), hex::format(high))),
            stride: job.inputs.stride,
            inputs: job.inputs.count(),
            sources: sources::built(job.op.name),
            is_of_a_folder: folder::facts().is_some(),
            kernels: (0..job.entries.len())
                .map(|index| Measured::new(job, outcome, index))
                .collect(),
        }
    }

    pub fn text(&self, title: &str) -> String {
        let mut text = format!("{title}: {} inputs", self.inputs);
        text.extend(self.range.iter().map(|range| format!(" in {range}")));
        text.extend((self.stride > 1).then(|| format!(", a sample of one in {}", self.stride)));
        text.extend(self.params.iter().map(|(name, value)| format!(", {name} = {value}")));
        text.extend(self.second.map(|second| format!(", second input {}", second as f32)));

        let firsts: Vec<&String> =
            self.kernels.iter().filter(|k| k.same_as.is_none()).map(|k| &k.name).collect();
        let rows = self.kernels.iter().map(|kernel| {
            let twin = kernel.same_as.as_ref().unwrap_or(&kernel.name);
            kernel.cells(firsts.iter().take_while(|first| **first != twin).count() + 1)
        });
        let headings = [
            "kernel",
            ">max ULP",
            ">bound",
            ">mean",
            "worst input",
            ">max abs",
            ">step back",
            ">bits",
            "verdict",
        ];
        let _ = writeln!(text, "\n{}", output::table(headings, rows));
        for kernel in &self.kernels {
            for (rule, Breach { count, first_input }) in &kernel.breaches {
                let _ = writeln!(
                    text,
                    "{} breaks the {rule} rule on {count} inputs, first {first_input}",
                    kernel.name
                );
            }
        }
        text
    }
}

impl Measured {
    fn new(job: &Job, outcome: &Outcome, index: usize) -> Self {
        let (entry, tally, twin) =
            (&job.entries[index], &outcome.tallies[index], outcome.twins.0[index]);
        let subject = Subject::from(entry.kernel);
        let input = |rank: u32| hex::format(job.inputs.ranks.value(rank));
        let place = |peak: Peak| (peak.value > 0.0).then(|| input(peak.rank));
        let breaches = tally.breaches.iter().map(|(fault, breach)| {
            (
                fault.name().to_owned(),
                Breach { count: breach.count, first_input: input(breach.rank) },
            )
        });
        Self {
            name: entry.kernel.name().to_owned(),
            tier: catalog::tier_name(subject.tier),
            isa: entry.kernel.isa().to_string(),
            variant: entry.kernel.variant().to_owned(),
            fma: entry.kernel.isa().has_fma(),
            pick: catalog::is_pick(entry.kernel),
            ceiling: subject.eligible.then(|| subject.ceiling(job.op)),
            bound: entry.judge.bound(),
            excused_absolute: entry.judge.excused_error(),
            max_ulp: tally.ulp.value,
            mean_ulp: tally.ulp_sum() / job.inputs.count() as f64,
            worst_input: place(tally.ulp),
            max_absolute: tally.absolute,
            max_step_back_ulp: job.is_monotonic().then_some(tally.step_back.value),
            step_back_input: place(tally.step_back),
            breaches: breaches.collect(),
            same_as: (twin != index).then(|| job.entries[twin].kernel.name().to_owned()),
            passed: tally.ulp.value <= entry.judge.bound() && tally.breaches.is_empty(),
        }
    }

    fn cells(&self, bits: usize) -> [String; 9] {
        let ulp =
            |value: f64| if value < 1e5 { format!("{value:.4}") } else { format!("{value:.2e}") };
        let verdict = match (self.passed, self.breaches.is_empty()) {
            (true, _) => "ok",
            (false, true) => "FAILS its bound",
            (false, false) => "FAILS a rule",
        };
        // A 0 would read as exact, where every error was only excused.
        let is_excused = self.max_ulp == 0.0 && self.max_absolute > 0.0;
        let error = |value: f64| if is_excused { "-".to_owned() } else { ulp(value) };
        [
            self.name.clone(),
            error(self.max_ulp),
            output::bound(self.bound, self.excused_absolute),
            error(self.mean_ulp),
            self.worst_input.clone().unwrap_or("-".to_owned()),
            format!("{:.2e}", self.max_absolute),
            self.max_step_back_ulp.map_or("-".to_owned(), ulp),
            format!("#{bits}"),
            verdict.to_owned(),
        ]
    }
}

#[cfg(test)]
mod tests {
    use actkern::__private::CATALOG;
    use actkern::{Activation, DType, Tanh};
    use actkern_harness::judge::Judge;
    use indicatif::ProgressBar;

    use super::*;
    use crate::ulp::inputs::Inputs;
    use crate::ulp::job::Entry;
    use crate::ulp::threads;

    /// Judges tanh's kernel as one of `op`, once for each bound.
    fn tanh_as(op: &str, bounds: &[f32]) -> Vec<Measured> {
        let (kernel, op) = (Tanh.kernel::<f32>().info(), CATALOG.op(op).unwrap());
        let judge = |max_ulp| Judge::new(Subject { max_ulp, ..kernel.into() }, op, op.example);
        let entries = bounds.iter().map(|&bound| Entry { kernel, judge: judge(bound) }).collect();
        let inputs = Inputs::new(DType::F32, None, 40_009, judge(0.0).rules().domain, &[]);
        let job = Job { op, entries, inputs, second: 0.0, bins: None };
        Sweep::new(&job, &threads::run(&job, 1, &ProgressBar::hidden()).unwrap(), &op.example, None)
            .kernels
    }

    #[test]
    fn the_same_results_can_keep_one_bound_and_break_another() {
        let passed: Vec<bool> =
            tanh_as("tanh", &[99.0, 0.4]).iter().map(|kernel| kernel.passed).collect();
        assert_eq!(passed, [true, false]);
    }

    #[test]
    fn broken_rules_are_counted_from_their_first_input() {
        let kernel = &tanh_as("sigmoid", &[99.0])[0];
        let (limit, range) = (&kernel.breaches["limit"], &kernel.breaches["range"]);
        assert_eq!((limit.count, limit.first_input.as_str()), (1, "-inf"));
        assert_eq!(range.first_input, "-0x1.fffffep+127");
        assert!(range.count > 50_000 && !kernel.passed);
    }
}

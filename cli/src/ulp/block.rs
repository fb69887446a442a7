//! Running every kernel of a job on one block of inputs.

use actkern_harness::floats::Float;
use actkern_harness::judge::{Fault, Judge};

use super::inputs::Ranks;
use super::job::{Job, Outcome};
use super::reference::Reference;
use super::screen::{self, Expected};
use super::tally::{Breach, Peak, Tally};
use super::{call, chart};

/// Inputs per block: few enough that its arrays stay in the nearest caches.
pub const BLOCK: usize = 1024;

/// Inputs that are a stride apart.
#[derive(Clone, Copy)]
pub struct Block {
    pub first: u32,
    pub len: usize,
    /// Whether another follows, whose first input then shows any step back between the two.
    pub continues: bool,
}

/// One thread's buffers and results.
pub struct Worker<'a, T> {
    job: &'a Job,
    screens: bool,
    x: Vec<T>,
    second: Vec<T>,
    y: Vec<T>,
    wide_x: Vec<f32>,
    reference: Reference,
    expected: Expected,
    /// Under a budget, the exact result that each output is measured from.
    nearest: Vec<f64>,
    /// The distinct outputs of this block come first.
    outputs: Vec<Vec<f32>>,
    /// Which output each kernel gave.
    labels: Vec<usize>,
    /// The statistics of this block: `(label, kernel that was judged, tally)`.
    judged: Vec<(usize, usize, Tally)>,
    errors: Vec<f64>,
    scratch: Vec<f64>,
    pub outcome: Outcome,
}

impl<'a, T: Float> Worker<'a, T> {
    pub fn new(job: &'a Job) -> Self {
        Self {
            job,
            screens: job.entries.iter().all(|entry| screen::can_screen(entry.kernel)),
            x: Vec::new(),
            second: vec![T::nearest(job.second); BLOCK + 1],
            y: Vec::new(),
            wide_x: Vec::new(),
            reference: Reference::default(),
            expected: Expected::default(),
            nearest: vec![0.0; BLOCK + 1],
            outputs: vec![Vec::new(); job.entries.len()],
            labels: vec![0; job.entries.len()],
            judged: Vec::new(),
            errors: vec![0.0; BLOCK + 1],
            scratch: vec![0.0; BLOCK + 1],
            outcome: Outcome::new(job),
        }
    }

    pub fn run(&mut self, block: Block) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the CPU has AVX2.
            return unsafe { self.run_with_avx2(block) };
        }
        self.run_inlined(block);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn run_with_avx2(&mut self, block: Block) {
        self.run_inlined(block);
    }

    #[inline(always)]
    fn run_inlined(&mut self, block: Block) {
        let job = self.job;
        let is_ordinary = self.prepare(block);
        let mut distinct = 0;
        self.judged.clear();
        for (index, entry) in job.entries.iter().enumerate() {
            call::run(
                entry.kernel,
                entry.judge.params(),
                &self.x,
                &self.second[..self.x.len()],
                &mut self.y,
            );
            let (known, spare) = self.outputs.split_at_mut(distinct);
            widen(&self.y, &mut spare[0]);
            let mut label = 0;
            while label < distinct && !screen::same_results(&known[label], &spare[0]) {
                label += 1;
            }
            self.labels[index] = label;

            // Only the judge sees the sign of a zero, which the comparison above ignores.
            let is_alike = |other: usize| {
                is_ordinary && excuses(&job.entries[other].judge) == excuses(&entry.judge)
            };
            let earlier =
                self.judged.iter().position(|judged| judged.0 == label && is_alike(judged.1));
            let position = earlier.unwrap_or(self.judged.len());
            if earlier.is_none() {
                let tally = self.tally(block, &entry.judge, distinct, is_ordinary);
                self.judged.push((label, index, tally));
            }
            self.outcome.tallies[index].merge(&self.judged[position].2);
            distinct += usize::from(label == distinct);
        }
        self.outcome.twins.split(&self.labels);
    }

    /// Fills in the inputs and what to expect. Returns whether the screen applies.
    #[inline(always)]
    fn prepare(&mut self, block: Block) -> bool {
        let len = block.len + usize::from(block.continues);
        let (ranks, stride) = (Ranks(T::DTYPE), self.job.inputs.stride);
        self.x.resize(len, T::default());
        self.y.resize(len, T::default());
        for (x, i) in self.x.iter_mut().zip(0_u32..len as u32) {
            *x = T::from_pattern(ranks.bits(block.first + i * stride));
        }
        widen(&self.x, &mut self.wide_x);

        let (judge, second) = (&self.job.entries[0].judge, self.second[0].to_double());
        let (first, last) = (self.wide_x[0], self.wide_x[len - 1]);
        // A block is all numbers or all NaN, and rises.
        let is_ordinary = self.screens
            && (first > f32::NEG_INFINITY && last < 0.0 || first > 0.0 && last < f32::INFINITY);
        let function = |x| judge.exact(x, second);
        // A correctly rounded op has no error to spare for the reference.
        if is_ordinary && stride == 1 && self.job.op.ceiling > 0.5 {
            let radii = self.job.entries.iter().map(|entry| entry.judge.radius(first.into()));
            self.reference.interpolate(&self.wide_x, radii.fold(f64::MAX, f64::min), function);
        } else {
            self.reference.evaluate(&self.wide_x, function);
        }
        self.expected.set_exact(T::DTYPE, self.reference.exact.iter().copied());
        if is_ordinary {
            self.expected.set_limits(judge, &self.wide_x);
        }
        is_ordinary
    }

    #[inline(always)]
    fn tally(&mut self, block: Block, judge: &Judge, output: usize, is_ordinary: bool) -> Tally {
        let y = &self.outputs[output];
        let rank = |i: usize| block.first + i as u32 * self.job.inputs.stride;
        let (errors, scratch) = (&mut self.errors[..block.len], &mut self.scratch[..block.len]);
        let mut tally = Tally::default();
        let (x, results) = (&self.wide_x[..block.len], &y[..block.len]);
        let has_budget = self.job.op.budget.is_some();
        if is_ordinary && has_budget {
            self.reference.nearest(judge, (x, results), &self.expected.per_ulp, &mut self.nearest);
        }
        let from = if has_budget { &self.nearest } else { &self.expected.exact };
        let is_screened =
            is_ordinary && self.expected.measure(judge, results, from, errors, scratch);
        let is_open = |i: &usize| !is_screened || from[*i].is_nan();
        if !is_screened || has_budget && from.iter().fold(false, |any, value| any | value.is_nan())
        {
            let (second, is_complete) = (self.second[0].to_double(), self.reference.is_complete());
            for i in (0..block.len).filter(is_open) {
                let exact = if is_complete {
                    self.expected.exact[i]
                } else {
                    judge.exact(x[i].into(), second)
                };
                let verdict = judge.check_against(x[i].into(), second, y[i].into(), exact);
                (errors[i], scratch[i]) = (verdict.ulp, verdict.absolute);
                // The bound differs between kernels that share a tally, so the report checks it.
                if let Some(fault) = verdict.fault.filter(|&fault| fault != Fault::Bound) {
                    tally.add_breach(fault, Breach { count: 1, rank: rank(i) });
                }
            }
        }
        tally.absolute = screen::largest(scratch);
        tally.add_to_sum(screen::sum(errors));
        if let Some(bins) = self.job.bins {
            let errors = if chart::is_absolute(judge) { &*scratch } else { &*errors };
            let (first, last) = (bins.of(rank(0)), bins.of(rank(block.len - 1)));
            if first == last {
                tally.add_to_profile(first, screen::largest(errors));
            } else {
                errors
                    .iter()
                    .enumerate()
                    .for_each(|(i, &error)| tally.add_to_profile(bins.of(rank(i)), error));
            }
        }

        // Finding where a peak is takes longer than finding it, and matters only for a record.
        let tallies = &self.outcome.tallies;
        let peak = |value: f64, values: &[f64], of: fn(&Tally) -> Peak| {
            let is_record = tallies.iter().any(|tally| of(tally).yields_to(value, block.first));
            let position =
                if is_record { values.iter().position(|&other| other == value) } else { None };
            position.map_or_else(Peak::default, |i| Peak { value, rank: rank(i) })
        };
        tally.ulp = peak(screen::largest(errors), errors, |tally| tally.ulp);
        if self.job.is_monotonic() && self.expected.measure_steps_back(y, scratch) {
            tally.step_back = peak(screen::largest(scratch), scratch, |tally| tally.step_back);
            let allowed = judge.step_back();
            for i in (0..block.len).filter(|&i| scratch[i] > allowed && self.job.inputs.stride == 1)
            {
                tally.add_breach(Fault::StepBack, Breach { count: 1, rank: rank(i) });
            }
        }
        tally
    }
}

/// Kernels with the same excuses and the same output have the same errors.
fn excuses(judge: &Judge) -> [f64; 4] {
    [judge.excused_error(), judge.flushed_below(), judge.step_back(), judge.radius(1.0)]
}

#[inline(always)]
fn widen<T: Float>(values: &[T], wide: &mut Vec<f32>) {
    wide.resize(values.len(), 0.0);
    for (wide, value) in wide.iter_mut().zip(values) {
        *wide = value.widen();
    }
}

//! The judge's work on ordinary results, in loops that vectorise.
//!
//! The screen passes only what the judge would pass, with the same errors. It leaves the rest to the
//! judge. The loops have no early exits, and are inlined so that they take their caller's CPU features.

use actkern::DType;
use actkern_harness::floats::Format;
use actkern_harness::judge::{Judge, Subject};

use crate::catalog::{self, Kernel};

/// Accumulators that hide the latency of a reduction. Their number also fixes the order of a sum.
const LANES: usize = 16;

/// Whether the screen knows all of the contract for this kernel.
pub fn can_screen(kernel: Kernel) -> bool {
    kernel.dtype() == DType::F32 && catalog::is_basic(kernel) && !Subject::from(kernel).flushes
}

/// What the kernels of one op should give for a block of inputs.
#[derive(Default)]
pub struct Expected {
    pub exact: Vec<f64>,
    /// The reciprocal of each exact result's ULP.
    pub per_ulp: Vec<f64>,
    /// The results that keep every edge rule. Both are NaN where the result must be.
    low: Vec<f32>,
    high: Vec<f32>,
}

impl Expected {
    #[inline(always)]
    pub fn set_exact(&mut self, dtype: DType, exact: impl Iterator<Item = f64>) {
        let format = Format::of(dtype);
        self.exact.clear();
        self.exact.extend(exact);
        self.per_ulp.resize(self.exact.len(), 0.0);
        for (per_ulp, &exact) in self.per_ulp.iter_mut().zip(&self.exact) {
            // The reciprocal of a power of two has the opposite exponent.
            *per_ulp = f64::from_bits((2046 << 52) - format.ulp(exact).to_bits());
        }
    }

    /// Prepares [`Self::measure`] for f32 inputs that rise, and are finite and not zero.
    #[inline(always)]
    pub fn set_limits(&mut self, judge: &Judge, x: &[f32]) {
        let rules = judge.rules();
        let (floor, top) = (rules.range[0].max(f32::MIN), rules.range[1].min(f32::MAX));
        self.low.resize(x.len(), 0.0);
        self.high.resize(x.len(), 0.0);
        let (low, high, exact) =
            (&mut self.low[..x.len()], &mut self.high[..x.len()], &self.exact[..x.len()]);
        let shrinks = rules.shrinks;
        for i in 0..x.len() {
            let rounded = exact[i] as f32;
            let floor = if shrinks { larger(smaller(x[i], 0.0), floor) } else { floor };
            let top = if shrinks { smaller(larger(x[i], 0.0), top) } else { top };
            // An infinity outside the range leaves no result that passes.
            low[i] = if rounded.is_finite() { floor } else { larger(rules.range[0], rounded) };
            high[i] = if rounded.is_finite() { top } else { smaller(rules.range[1], rounded) };
        }
        let below =
            rules.saturates_below.map(|limit| (limit, 0..x.partition_point(|&x| x <= limit.from)));
        let above = rules
            .saturates_above
            .map(|limit| (limit, x.partition_point(|&x| x < limit.from)..x.len()));
        for (limit, saturated) in below.into_iter().chain(above) {
            for i in saturated {
                let to = (limit.to)(x[i], judge.params());
                (low[i], high[i]) = (larger(to, low[i]), smaller(to, high[i]));
            }
        }
    }

    /// Fills in the errors of `y` from `exact`, or returns false if the judge must look at it.
    #[inline(always)]
    pub fn measure(
        &self,
        judge: &Judge,
        y: &[f32],
        exact: &[f64],
        ulp: &mut [f64],
        absolute: &mut [f64],
    ) -> bool {
        let limits = self.low.iter().zip(&self.high);
        let is_kept =
            |y: f32, low: f32, high: f32| (y >= low) & (y <= high) | y.is_nan() & low.is_nan();
        if !y.iter().zip(limits).fold(true, |all, (&y, (&low, &high))| all & is_kept(y, low, high))
        {
            return false;
        }
        let (excused, flushed_below) = (judge.excused_error(), judge.flushed_below());
        let len = y.len();
        let (exact, per_ulp) = (&exact[..len], &self.per_ulp[..len]);
        let (ulp, absolute) = (&mut ulp[..len], &mut absolute[..len]);
        for i in 0..len {
            let y = f64::from(y[i]);
            let error = (y - exact[i]).abs();
            let error = if error < f64::INFINITY { error } else { 0.0 };
            let is_excused = (error <= excused) | (y == 0.0) & (error < flushed_below);
            absolute[i] = error;
            ulp[i] = if is_excused { 0.0 } else { error * per_ulp[i] };
        }
        true
    }

    /// Fills in how many ULP each result is above the next, or returns false if none is.
    #[inline(always)]
    pub fn measure_steps_back(&self, y: &[f32], steps: &mut [f64]) -> bool {
        let pairs = || y.iter().zip(&y[1..]);
        if !pairs().fold(false, |any, (y, next)| any | (y > next)) {
            return false;
        }
        steps.fill(0.0);
        for ((step, per_ulp), (&y, &next)) in steps.iter_mut().zip(&self.per_ulp).zip(pairs()) {
            let fall = (f64::from(y) - f64::from(next)) * per_ulp;
            *step = if fall < f64::INFINITY { fall } else { 0.0 };
        }
        true
    }
}

/// Whether the results are the same, NaN payloads and the signs of zeros aside.
#[inline(always)]
pub fn same_results(a: &[f32], b: &[f32]) -> bool {
    for (a, b) in a.chunks(256).zip(b.chunks(256)) {
        if !a.iter().zip(b).fold(true, |all, (a, b)| all & ((a == b) | a.is_nan() & b.is_nan())) {
            return false;
        }
    }
    true
}

/// The largest value, or 0.
#[inline(always)]
pub fn largest(values: &[f64]) -> f64 {
    reduce(values, larger)
}

#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    reduce(values, |a, b| a + b)
}

#[inline(always)]
fn reduce(values: &[f64], join: impl Fn(f64, f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for chunk in chunks {
        for i in 0..LANES {
            lanes[i] = join(lanes[i], chunk[i]);
        }
    }
    // Without this the optimiser shuffles the lanes, inside the loop, to suit the last fold.
    std::hint::black_box(&lanes).iter().chain(rest).copied().fold(0.0, join)
}

/// One instruction, unlike `max`. It gives `b` if either is NaN.
#[inline(always)]
fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

#[inline(always)]
fn smaller<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[cfg(test)]
mod tests {
    use actkern_harness::judge::Fault;

    use super::*;

    #[test]
    fn the_screen_passes_only_what_the_judge_passes_and_with_its_errors() {
        let magnitudes =
            [1e-42, 1e-20, 0.3, 1.0, 2.9, 7.0, 17.5, 88.8, 95.0, 120.0, 1e20, f32::MAX];
        let (mut passed, mut held) = (0, 0);
        for kernel in catalog::all().into_iter().filter(|kernel| can_screen(kernel)) {
            let op = catalog::op_of(kernel).unwrap();
            // The screen is given the exact result that a budget allows.
            let op = Box::leak(Box::new(actkern::__private::OpInfo { budget: None, ..*op }));
            let judge = Judge::new(kernel, op, op.example);
            let [low, high] = judge.rules().domain;
            for x in
                magnitudes.into_iter().flat_map(|x| [x, -x]).filter(|x| (low..=high).contains(x))
            {
                let exact = judge.exact(x.into(), 0.25);
                let mut expected = Expected::default();
                expected.set_exact(DType::F32, [exact].into_iter());
                expected.set_limits(&judge, &[x]);
                let near = exact as f32;
                let odd =
                    [0.0, x, x.next_up(), f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
                for y in [near, near.next_up(), near.next_down(), -near, near + 5e-7]
                    .into_iter()
                    .chain(odd)
                {
                    let (mut ulp, mut absolute) = ([0.0], [0.0]);
                    if !expected.measure(&judge, &[y], &[exact], &mut ulp, &mut absolute) {
                        held += 1;
                        continue;
                    }
                    let verdict = judge.check(x.into(), 0.25, y.into());
                    let edge_fault = verdict.fault.filter(|&fault| fault != Fault::Bound);
                    let found = (verdict.ulp, verdict.absolute, edge_fault);
                    assert_eq!(
                        found,
                        (ulp[0], absolute[0], None),
                        "{} at {x} giving {y}",
                        kernel.name()
                    );
                    passed += 1;
                }
            }
        }
        assert!(passed > 1000 && held > 1000);
    }

    #[test]
    fn a_step_back_is_measured_in_ulp() {
        let mut expected = Expected::default();
        expected.set_exact(DType::F32, [1.0; 3].into_iter());
        let mut steps = [0.0; 3];
        assert!(!expected.measure_steps_back(&[1.0, 1.0, 2.0], &mut steps));
        assert!(expected.measure_steps_back(&[1.0, 1.0 + 3.0 * f32::EPSILON, 1.0], &mut steps));
        assert_eq!(largest(&steps), 3.0);
    }
}

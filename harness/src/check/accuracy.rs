//! Results against the reference, and then against each other.

use std::fmt::Write;

use actkern::__private::Params;

use super::call::Layout;
use super::caller::Caller;
use super::inputs::{Bits, Input};
use super::outcome::Outcome;
use super::sample::Sample;
use crate::floats::{decode, encode};
use crate::form::Form;
use crate::judge::{Fault, Judge, Verdict};

/// Judges the kernel on all of `sample`.
pub fn check<'a>(caller: &'a Caller, sample: &'a Sample) -> Outcome<Known<'a>> {
    let results = caller.run(sample.params, &sample.inputs)?;
    let judge = Judge::new(caller.kernel, caller.op, sample.params);
    let dtype = caller.kernel.dtype();

    let verdict = |(&[x, second, exact], &y): (&[f64; 3], &u32)| {
        judge.check_against(x, second, decode(dtype, y), exact)
    };
    let verdicts: Vec<Verdict> = sample.values.iter().zip(&results).map(verdict).collect();
    let faults: Vec<_> = verdicts
        .iter()
        .copied()
        .enumerate()
        .filter(|(_, verdict)| verdict.fault.is_some())
        .collect();
    // A broken edge rule says more than the largest error does.
    let rank = |verdict: &Verdict| (verdict.fault != Some(Fault::Bound), verdict.ulp.to_bits());
    if let Some(&(at, verdict)) = faults.iter().max_by_key(|(_, verdict)| rank(verdict)) {
        return Err(format!(
            "{} {}; {} of {} inputs fail",
            describe(caller, sample.params, sample.inputs[at]),
            explain(caller, &judge, results[at], sample.values[at][2], verdict),
            faults.len(),
            results.len(),
        ));
    }
    let errors = verdicts.iter().map(|verdict| verdict.ulp).collect();
    Ok(Known { caller, sample, results, errors, canon: Canon::new(caller, sample.params) })
}

/// Judges one input at each position of a block and the longest tail, and as the last of a slice.
pub fn check_value(caller: &Caller, x: f64, exact: f64) -> Outcome {
    if caller.has_second() {
        return Err(format!("{} has a second input", caller.kernel.name()));
    }
    let (dtype, params) = (caller.kernel.dtype(), caller.op.example);
    let judge = Judge::new(caller.kernel, caller.op, params);
    let [input, filler] = [x, -0.5].map(|value| Input { x: encode(dtype, value), second: 0 });
    let longest = 2 * caller.block - 1;
    for (position, len) in (0..longest).flat_map(|at| [(at, at + 1), (at, longest)]) {
        let mut inputs = vec![filler; len];
        inputs[position] = input;
        let y = caller.run(params, &inputs)?[position];
        let verdict = judge.check_against(decode(dtype, input.x), 0.0, decode(dtype, y), exact);
        if verdict.fault.is_some() {
            let (input, fault) =
                (describe(caller, params, input), explain(caller, &judge, y, exact, verdict));
            return Err(format!("{input} {fault}, as element {position} of {len}"));
        }
    }
    Ok(())
}

pub fn describe(caller: &Caller, params: Params, input: Input) -> String {
    let bits = Bits::of(caller.kernel.dtype());
    let mut text = format!("x = {}", bits.show(input.x));
    if caller.has_second() {
        let _ = write!(text, ", second = {}", bits.show(input.second));
    }
    for (name, value) in caller.op.param_names.iter().zip(params) {
        let _ = write!(text, ", {name} = {value:e}");
    }
    text
}

fn explain(caller: &Caller, judge: &Judge, y: u32, exact: f64, verdict: Verdict) -> String {
    format!(
        "gives {} for {exact:.9e}, which {} ({:.3} ULP, with {:.3} allowed)",
        Bits::of(caller.kernel.dtype()).show(y),
        verdict.fault.map(|fault| fault.to_string()).unwrap_or_default(),
        verdict.ulp,
        judge.bound(),
    )
}

/// A sample with results that have passed, which any other call must repeat.
pub struct Known<'a> {
    pub caller: &'a Caller,
    pub sample: &'a Sample,
    pub results: Vec<u32>,
    /// In ULP.
    pub errors: Vec<f64>,
    canon: Canon,
}

impl Known<'_> {
    /// Runs the kernel on these elements of the sample.
    pub fn check_repeats(&self, indices: &[usize], layout: Layout) -> Outcome {
        let inputs: Vec<Input> = indices.iter().map(|&index| self.sample.inputs[index]).collect();
        // Junk that is unlike the result in every bit shows an element that is skipped, or read.
        let junk = |position: usize| !self.results[indices[position]];
        let results = self.caller.run_in(layout, self.sample.params, &inputs, junk)?;
        for (position, (&index, y)) in indices.iter().zip(results).enumerate() {
            self.compare(index, y).map_err(|difference| {
                format!("{difference} as element {position} of {} with {layout:?}", indices.len())
            })?;
        }
        Ok(())
    }

    /// Runs another kernel on the whole sample.
    pub fn check_twin(&self, twin: &Caller) -> Outcome {
        let results = twin.run(self.sample.params, &self.sample.inputs)?;
        let compared =
            results.into_iter().enumerate().try_for_each(|(index, y)| self.compare(index, y));
        compared.map_err(|difference| format!("{difference} from {}", twin.kernel.name()))
    }

    #[inline]
    fn compare(&self, index: usize, y: u32) -> Outcome {
        let (input, known) = (self.sample.inputs[index], self.results[index]);
        if y == known || self.canon.of(input, y) == self.canon.of(input, known) {
            return Ok(());
        }
        let [known, y] = [known, y].map(|bits| self.canon.bits.show(bits));
        Err(format!("{} gives {known}, but {y}", describe(self.caller, self.sample.params, input)))
    }
}

/// Maps all the results that the contract does not tell apart to one pattern.
pub struct Canon {
    bits: Bits,
    keeps_zero_sign: bool,
}

impl Canon {
    pub fn new(caller: &Caller, params: Params) -> Self {
        let (rules, form) = ((caller.op.rules)(&params), caller.form);
        Self {
            bits: Bits::of(caller.kernel.dtype()),
            keeps_zero_sign: rules.keeps_zero_sign && form == Form::Plain,
        }
    }

    #[inline]
    pub fn of(&self, input: Input, y: u32) -> u32 {
        let magnitude = self.bits.magnitude(y);
        if magnitude > self.bits.infinity {
            u32::MAX
        } else if magnitude == 0 && !(self.keeps_zero_sign && self.bits.magnitude(input.x) == 0) {
            0
        } else {
            y
        }
    }
}

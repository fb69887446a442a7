//! A monotonic function's results must rise with its input.

use super::accuracy::{Known, describe};
use super::inputs::Bits;
use super::outcome::Outcome;
use crate::floats::{Format, decode};
use crate::form::Form;
use crate::judge::{Fault, Judge};

/// The exact results must never fall, and the kernel's no further between neighbours than declared.
pub fn check(known: &Known<'_>) -> Outcome {
    let Known { caller, sample, results, .. } = known;
    let judge = Judge::new(caller.kernel, caller.op, sample.params);
    if !judge.rules().monotonic || caller.form != Form::Plain {
        return Ok(());
    }
    let dtype = caller.kernel.dtype();
    let (bits, format) = (Bits::of(dtype), Format::of(dtype));
    let mut highest = f64::NEG_INFINITY;
    for (at, &[_, _, exact]) in sample.values.iter().enumerate() {
        let place = || describe(caller, sample.params, sample.inputs[at]);
        // The reference has rounding errors of its own.
        if highest - exact > format.ulp(exact) / 2.0 {
            return Err(format!(
                "the reference has fallen from {highest:e} to {exact:e} at {}",
                place()
            ));
        }
        highest = highest.max(exact);

        let Some(next) = sample.inputs.get(at + 1) else { break };
        let fall = decode(dtype, results[at]) - decode(dtype, results[at + 1]);
        let (fall, allowed) = (fall / format.ulp(exact), judge.step_back());
        if bits.order(next.x) - bits.order(sample.inputs[at].x) == 1 && fall > allowed {
            let (place, fault) = (place(), Fault::StepBack);
            return Err(format!(
                "{place} {fault} ({fall} ULP to the next input, with {allowed} allowed)"
            ));
        }
    }
    Ok(())
}

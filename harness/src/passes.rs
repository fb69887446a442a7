//! What each pass of a row op computes, written apart from its spec.

use actkern::__private::{Fold, Params};
use actkern::{Form, KernelInfo};

use crate::floats::Float;

/// A term is e^d times this. One that is stored, and so only divided by its sum, may be larger.
const TERM_FACTOR: f64 = (1_u64 << 32) as f64;

/// The result for an entry. The parameters follow those that make the entry.
#[derive(Clone, Copy)]
enum Value {
    Entry,
    Term { factor: f64 },
    Probability,
    Scaled,
    Logarithm,
}

/// The definition of one pass.
#[derive(Clone, Copy)]
pub struct Pass {
    /// Whether an entry is `x * scale + mask`, from the first two parameters and a second input.
    pub has_mask: bool,
    /// Whether it writes its results.
    pub stores: bool,
    /// What it returns.
    pub fold: Option<Fold>,
    value: Value,
}

impl Pass {
    /// The definition of `kernel`, if that is a known pass.
    pub fn of(kernel: &KernelInfo) -> Option<Self> {
        let (max, sum) = (Some(Fold::Max), Some(Fold::Sum));
        let is_monic = kernel.op() == "softmax_terms" && kernel.variant().contains("monic");
        let term = Value::Term { factor: if is_monic { 6.0 * TERM_FACTOR } else { TERM_FACTOR } };
        let (has_mask, stores, fold, value) = match kernel.op() {
            _ if kernel.form() != Form::Pass => return None,
            "softmax_max" => (false, false, max, Value::Entry),
            "softmax_logits" => (true, true, max, Value::Entry),
            "softmax_terms" => (false, true, sum, term),
            "softmax_sum" => (false, false, sum, term),
            "softmax_finish" => (false, true, None, Value::Scaled),
            "softmax_log" => (false, true, None, Value::Logarithm),
            "softmax_narrow_max" => (true, false, max, Value::Entry),
            "softmax_narrow_sum" => (true, false, sum, term),
            "softmax_narrow_finish" => (true, true, None, Value::Probability),
            "softmax_narrow_log" => (true, true, None, Value::Logarithm),
            _ => return None,
        };
        Some(Self { has_mask, stores, fold, value })
    }

    /// Parameters for a row with no entry above `largest`. A scale of `None` turns the mask off.
    pub fn params(&self, largest: f32, scale: Option<f32>) -> Params {
        let [first, second] = match self.value {
            Value::Entry => [0.0, 0.0],
            Value::Term { .. } => [largest, 0.0],
            Value::Probability => [largest, (0.7 / TERM_FACTOR) as f32],
            Value::Scaled => [0.7, 0.0],
            Value::Logarithm => [largest, 0.7],
        };
        if self.has_mask {
            [scale.unwrap_or(1.0), f32::from(scale.is_some()), first, second]
        } else {
            [first, second, 0.0, 0.0]
        }
    }

    /// The result for one element, before the last rounding.
    pub fn exact(&self, x: f32, mask: f32, params: &Params) -> f64 {
        self.result(x, mask, params, |d| libm::exp(d.into()))
    }

    /// The size below which a term is too small to change any probability.
    pub fn negligible(&self) -> f64 {
        if let Value::Term { factor } = self.value { factor * libm::exp(-104.0) } else { 0.0 }
    }

    /// The pass as an ordinary loop on `std`, to time kernels against.
    pub fn plain_loop<T: Float>(&self, params: &Params, x: &[T], mask: &[T], y: &mut [T]) -> f32 {
        let mut total = if matches!(self.fold, Some(Fold::Max)) { f32::NEG_INFINITY } else { 0.0 };
        for ((x, mask), y) in x.iter().zip(mask).zip(y) {
            let result = self.result(x.widen(), mask.widen(), params, |d| d.exp().into()) as f32;
            if self.stores {
                *y = T::narrow(result);
            }
            match self.fold {
                Some(Fold::Max) => total = total.max(result),
                Some(Fold::Sum) => total += result,
                None => {}
            }
        }
        total
    }

    #[inline]
    fn result(&self, x: f32, mask: f32, params: &Params, exp: impl Fn(f32) -> f64) -> f64 {
        let (entry, first, second) = match (self.has_mask, *params) {
            (true, [scale, uses_mask, first, second]) => {
                (x * scale + if uses_mask > 0.0 { mask } else { 0.0 }, first, second)
            }
            (false, [first, second, ..]) => (x, first, second),
        };
        match self.value {
            Value::Entry => entry.into(),
            Value::Term { factor } => factor * exp(entry - first),
            Value::Probability => TERM_FACTOR * exp(entry - first) * f64::from(second),
            Value::Scaled => f64::from(entry) * f64::from(first),
            Value::Logarithm => f64::from(entry - first) - f64::from(second),
        }
    }
}

//! What a kernel for whole rows computes, written apart from its template.

use actkern::__private::RowOptions;
use actkern::{DType, Form, KernelInfo};

use crate::floats::{Float, Format};

/// The options at which such kernels are timed.
pub const TIMED: RowOptions = RowOptions { scale: 1.0, cols: 200, is_log: false, masked: 0.0 };

/// Whether `kernel` does a whole softmax.
pub fn has_whole_rows(kernel: &KernelInfo) -> bool {
    (kernel.form(), kernel.op()) == (Form::Pass, "softmax_rows")
}

/// The results for a row of entries that are finite or -inf, and not all -inf.
pub fn exact(entries: &[f32], is_log: bool) -> Vec<f64> {
    let largest = entries.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let differences = entries.iter().map(|entry| f64::from(entry - largest));
    let sum: f64 = differences.clone().map(f64::exp).sum();
    let log_sum = sum.ln();
    differences.map(|d| if is_log { d - log_sum } else { d.exp() / sum }).collect()
}

/// Whether one result keeps the bound that `Softmax` documents.
pub fn is_within_bound(dtype: DType, is_log: bool, y: f64, exact: f64) -> bool {
    let (format, is_f32, error) = (Format::of(dtype), dtype == DType::F32, (y - exact).abs());
    if is_log {
        let allowed =
            if is_f32 { 2e-6 * exact.abs().max(1.0) } else { format.ulp(exact).max(2e-6) };
        return y <= 0.0 && (y == format.round(exact) || error < allowed);
    }
    let may_flush = cfg!(target_arch = "arm") && dtype != DType::F16;
    let is_flushed = may_flush && y == 0.0 && exact < 1.001 * format.min_normal;
    let ulp = error / format.ulp(exact);
    let is_close = if is_f32 { ulp <= 16.0 } else { ulp < 1.0 };
    (is_close || is_flushed) && (0.0..=1.0).contains(&y)
}

/// An ordinary loop on `std` at [`TIMED`], to time kernels against.
pub fn plain_loop<T: Float>(x: &[T], mask: &[T], y: &mut [T]) {
    let (cols, mut terms) = (TIMED.cols, [0.0_f32; TIMED.cols]);
    for ((x, mask), y) in x.chunks(cols).zip(mask.chunks(cols)).zip(y.chunks_mut(cols)) {
        let terms = &mut terms[..x.len()];
        for ((term, x), mask) in terms.iter_mut().zip(x).zip(mask) {
            *term = x.widen() * TIMED.scale + mask.widen();
        }
        let largest = terms.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        terms.iter_mut().for_each(|term| *term = (*term - largest).exp());
        let factor = 1.0 / terms.iter().sum::<f32>();
        y.iter_mut().zip(terms).for_each(|(y, term)| *y = T::narrow(*term * factor));
    }
}

//! The exact results of each row op, in `f64`, for one row. The arguments are in the order of its spec.

/// Leaves in `y` each entry less the largest, and gives `ln(sum(e^y))`, the sink's term included.
///
/// Each step that makes an entry or a difference is rounded to `f32`.
fn log_sum(x: &[f64], mask: Option<&[f64]>, params: [f64; 3], y: &mut [f64]) -> f64 {
    let [scale, least_sum, sink] = params.map(|param| param as f32);
    let entry = |at: usize| x[at] as f32 * scale + mask.map_or(0.0, |mask| mask[at] as f32);
    let largest = (0..x.len()).map(entry).fold(sink.max(f32::MIN), f32::max);
    y.iter_mut().enumerate().for_each(|(at, y)| *y = (entry(at) - largest).into());
    let differences = y.iter().copied().chain([f64::from(sink - largest)]);
    // The 1 of one largest entry stays apart, so that a sum just above 1 keeps its digits.
    let top = differences.clone().position(|difference| difference == 0.0);
    let others = differences.enumerate().filter(|&(at, _)| Some(at) != top);
    let rest: f64 = others.map(|(_, difference)| libm::exp(difference)).sum();
    match top {
        Some(_) => libm::log1p(rest),
        None => rest + libm::log(least_sum.into()),
    }
}

/// The logarithms of the softmax of `x * scale + mask`. A row of -inf sums to `least_sum`.
pub fn log_softmax(
    x: &[f64],
    mask: Option<&[f64]>,
    scale: f64,
    least_sum: f64,
    sink: f64,
    y: &mut [f64],
) {
    let log_sum = log_sum(x, mask, [scale, least_sum, sink], y);
    y.iter_mut().for_each(|y| *y -= log_sum);
}

/// The exponentials of [`log_softmax`].
pub fn softmax(
    x: &[f64],
    mask: Option<&[f64]>,
    scale: f64,
    least_sum: f64,
    sink: f64,
    y: &mut [f64],
) {
    log_softmax(x, mask, scale, least_sum, sink, y);
    y.iter_mut().for_each(|y| *y = libm::exp(*y));
}

/// One tile's step of a softmax, with the entries and their differences rounded to `f32`.
#[allow(clippy::too_many_arguments, reason = "there is one for each stream")]
pub fn softmax_update(
    x: &[f64],
    old_max: f64,
    old_sum: f64,
    scale: f64,
    y: &mut [f64],
    new_max: &mut f64,
    new_sum: &mut f64,
    rescale: &mut f64,
) {
    let entries = x.iter().map(|&x| x as f32 * scale as f32);
    let largest = entries.clone().fold(old_max as f32, f32::max);
    let term = |entry: f32| libm::exp((entry - largest.max(f32::MIN)).into());
    y.iter_mut().zip(entries).for_each(|(y, entry)| *y = term(entry));
    (*new_max, *rescale) = (largest.into(), term(old_max as f32));
    *new_sum = old_sum * *rescale + y.iter().sum::<f64>();
}

/// NaN unless every value is finite.
fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let (count, sum) = (values.len() as f64, values.sum::<f64>());
    if sum.is_finite() { sum / count } else { f64::NAN }
}

/// The mean of `x * scale - shift`, and that of its square.
pub fn moments(x: &[f64], scale: f64, shift: f64, y: &mut [f64], mean_square: &mut f64) {
    let shifted = x.iter().map(|&x| f64::from(x as f32 * scale as f32 - shift as f32));
    (y[0], *mean_square) = (mean(shifted.clone()), mean(shifted.map(|value| value * value)));
}

/// `x` over the root of its mean square and `epsilon`, times `weight + offset`.
pub fn rms_norm(x: &[f64], weight: &[f64], epsilon: f64, offset: f64, y: &mut [f64]) {
    let root = libm::sqrt(mean(x.iter().map(|x| x * x)) + epsilon);
    for (at, y) in y.iter_mut().enumerate() {
        *y = x[at] / root * (weight[at] + offset);
    }
}

/// `x` less its mean, over the root of its variance and `epsilon`, times `weight`, plus any `offset`.
pub fn layer_norm(
    x: &[f64],
    weight: &[f64],
    offset: &[f64],
    epsilon: f64,
    has_offset: f64,
    y: &mut [f64],
) {
    // Differences from one element stay exact where the mean dwarfs the spread.
    let centre = mean(x.iter().map(|value| value - x[0]));
    let centred = x.iter().map(|value| value - x[0] - centre);
    let root = libm::sqrt(mean(centred.clone().map(|value| value * value)) + epsilon);
    for (at, value) in centred.enumerate() {
        let normalised = if root == 0.0 { 0.0 } else { value / root };
        y[at] = normalised * weight[at] + if has_offset == 0.0 { 0.0 } else { offset[at] };
    }
}

/// The codes of one block before they are rounded, and its scale.
pub fn quantize(x: &[f64], least_scale: f64, y: &mut [f64], scale: &mut f64) {
    let largest = x.iter().fold(0.0_f32, |largest, &x| largest.max(x.abs() as f32));
    let step = (largest / 127.0).max(least_scale as f32);
    *scale = match step.is_normal() {
        _ if x.iter().any(|x| !x.is_finite()) => f64::NAN,
        true => step.into(),
        false => 0.0,
    };
    y.iter_mut().zip(x).for_each(|(y, x)| *y = if *scale > 0.0 { x / *scale } else { 0.0 });
}

//! The exact results of the specs in `ops/`.

pub fn negated(x: f64) -> f64 {
    -x
}

pub fn leaky(x: f64, slope: f64) -> f64 {
    if x < 0.0 { slope * x } else { x }
}

#[expect(clippy::too_many_arguments, reason = "there is one for each stream and parameter")]
pub fn streams(
    x: &[f64],
    residual: Option<&[f64]>,
    weight: &[f64],
    gain: f64,
    epsilon: f64,
    y: &mut [f64],
    sum: &mut [f64],
    top: &mut f64,
) {
    for (at, sum) in sum.iter_mut().enumerate() {
        // It is rounded as in the kernels, so that both make the same choice.
        *sum = f64::from((x[at] + residual.map_or(0.0, |residual| residual[at])) as f32);
    }
    *top = sum.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let divisor = if *top > 10.0 { *top } else { 2.0 };
    let squares: f64 = sum.iter().map(|sum| (sum / divisor).powi(2)).sum();
    let root = (squares / x.len() as f64 + epsilon).sqrt();
    for (at, y) in y.iter_mut().enumerate() {
        *y = sum[at] / divisor / root * weight[at] * gain;
    }
}

pub fn normalize(x: &[f64], epsilon: f64, y: &mut [f64]) {
    // The sum overflows as an f32.
    let sum = f64::from(x.iter().map(|x| x * x).sum::<f64>() as f32);
    let norm = if sum.sqrt() < epsilon { epsilon } else { sum.sqrt() };
    y.iter_mut().zip(x).for_each(|(y, x)| *y = x / norm);
}

//! The results in f64, against which each side is checked.

use actkern::__private::CATALOG;
use actkern_harness::floats::Float;

pub const EPSILON: f32 = 1e-5;

pub fn widened<T: Float>(x: &[T]) -> Vec<f64> {
    x.iter().map(|x| x.to_double()).collect()
}

/// An element-wise op of one input, with no parameters.
pub fn op(name: &str) -> impl Fn(f64) -> f64 + use<> {
    let op = CATALOG.op(name).expect("the op is in the catalog");
    move |x| op.exact(x, 0.0, &op.example)
}

pub fn swish(x: f64, beta: f64) -> f64 {
    x / (1.0 + (-beta * x).exp())
}

pub fn gated(f: impl Fn(f64) -> f64, gate: &[f32], up: &[f32]) -> Vec<f64> {
    gate.iter().zip(up).map(|(&gate, &up)| f(gate.into()) * f64::from(up)).collect()
}

/// Each row over its root mean square, after taking its mean away if it `is_centred`.
pub fn normalised(x: &[f64], cols: usize, is_centred: bool) -> impl Iterator<Item = f64> {
    x.chunks(cols).flat_map(move |row| {
        let mean = if is_centred { row.iter().sum::<f64>() / cols as f64 } else { 0.0 };
        let square = row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / cols as f64;
        let root = (square + f64::from(EPSILON)).sqrt();
        row.iter().map(move |x| (x - mean) / root)
    })
}

/// Layer normalisation if there is a bias, and otherwise RMS normalisation.
pub fn norm(x: &[f64], weight: &[f32], bias: Option<&[f32]>) -> Vec<f64> {
    let rows = normalised(x, weight.len(), bias.is_some()).zip((0..weight.len()).cycle());
    rows.map(|(x, col)| x * f64::from(weight[col]) + bias.map_or(0.0, |bias| bias[col].into()))
        .collect()
}

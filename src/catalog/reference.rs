//! The exact value of each activation, in `f64`.
//!
//! Kernel errors are measured against these functions, and quantised tables are built from them.
//! They are free of cancellation, give NaN for NaN and the limit at an infinity, and use `libm`,
//! so every platform gets the same bits. Parameters follow `x` in the order of the op's spec.

use core::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

pub use super::row_reference::*;

/// Below this, `e^t` times any `f32` is far below the smallest `f32`.
const VANISHES: f64 = -700.0;

/// Rounds an inner product or quotient as the kernels do, unless that overflows or underflows.
fn round_to_f32(value: f64) -> f64 {
    let rounded = value as f32;
    if rounded.is_normal() { rounded.into() } else { value }
}

/// `x * sigmoid(t)`, which tends to 0 with the sigmoid even for an infinite `x`.
fn times_sigmoid(x: f64, t: f64) -> f64 {
    if t < VANISHES { 0.0 } else { x * sigmoid(t) }
}

/// `ln(1 + e^t)`, arranged so that the exponential cannot overflow.
fn log1p_exp(t: f64) -> f64 {
    relu(t) + libm::log1p(libm::exp(-t.abs()))
}

/// `max(x, 0)`.
pub fn relu(x: f64) -> f64 {
    if x < 0.0 { 0.0 } else { x }
}

/// `x` clamped to `[0, 6]`.
pub fn relu6(x: f64) -> f64 {
    clamp(x, 0.0, 6.0)
}

/// `x` clamped to `[min, max]`, or `max` when `min > max`.
pub fn clamp(x: f64, min: f64, max: f64) -> f64 {
    let raised = if x < min { min } else { x };
    if raised > max { max } else { raised }
}

/// `x` above `alpha`, else 0.
pub fn thresholded_relu(x: f64, alpha: f64) -> f64 {
    if x <= alpha { 0.0 } else { x }
}

/// `x` where `|x| > lambda`, else 0.
pub fn hard_shrink(x: f64, lambda: f64) -> f64 {
    if x.abs() <= lambda { 0.0 } else { x }
}

/// `x` moved toward 0 by `lambda`, stopping at 0.
pub fn soft_shrink(x: f64, lambda: f64) -> f64 {
    x - clamp(x, -lambda, lambda)
}

/// `alpha * x` below 0, else `x`; a slope of 0 times `-inf` is NaN, as in the kernels.
pub fn leaky_relu(x: f64, alpha: f64) -> f64 {
    if x < 0.0 { alpha * x } else { x }
}

/// [`leaky_relu`] with the slope of one channel.
pub fn prelu(x: f64, slope: f64) -> f64 {
    leaky_relu(x, slope)
}

/// `max(x, 0)^2`.
pub fn relu_squared(x: f64) -> f64 {
    relu(x) * relu(x)
}

/// `alpha * x + beta`, clamped to `[0, 1]`.
pub fn hard_sigmoid(x: f64, alpha: f64, beta: f64) -> f64 {
    let flat = alpha == 0.0 && x.is_infinite();
    clamp(if flat { beta } else { alpha * x + beta }, 0.0, 1.0)
}

/// `x * clamp(x + 3, 0, 6) / 6`.
pub fn hard_swish(x: f64) -> f64 {
    if x <= -3.0 { 0.0 } else { x * (relu6(x + 3.0) / 6.0) }
}

/// `x / (1 + |x|)`.
pub fn softsign(x: f64) -> f64 {
    if x.is_infinite() { x.signum() } else { x / (1.0 + x.abs()) }
}

/// `e^x`.
pub fn exp(x: f64) -> f64 {
    libm::exp(x)
}

/// `e^x - 1`.
pub fn expm1(x: f64) -> f64 {
    libm::expm1(x)
}

/// `e^x - 1`. The op of this name has it for `x <= 0` only.
pub fn expm1minus(x: f64) -> f64 {
    expm1(x)
}

/// The natural logarithm: `-inf` at 0 and NaN below.
pub fn log(x: f64) -> f64 {
    libm::log(x)
}

/// `ln(1 + x)`: `-inf` at -1 and NaN below.
pub fn log1p(x: f64) -> f64 {
    libm::log1p(x)
}

/// The error function.
pub fn erf(x: f64) -> f64 {
    libm::erf(x)
}

/// `alpha * (e^x - 1)` below 0, else `x`.
pub fn elu(x: f64, alpha: f64) -> f64 {
    if x < 0.0 { alpha * expm1(x) } else { x }
}

/// `alpha * (e^(x / alpha) - 1)` below 0, else `x`, with `x / alpha` rounded to `f32`.
pub fn celu(x: f64, alpha: f64) -> f64 {
    if x < 0.0 { alpha * expm1(round_to_f32(x / alpha)) } else { x }
}

/// [`elu`], with the `alpha` and the scale that preserve a mean of 0 and a variance of 1.
pub fn selu(x: f64) -> f64 {
    const ALPHA: f64 = 1.673_263_242_354_377_2;
    const SCALE: f64 = 1.050_700_987_355_480_5;
    SCALE * elu(x, ALPHA)
}

/// The hyperbolic tangent.
pub fn tanh(x: f64) -> f64 {
    libm::tanh(x)
}

/// `1 / (1 + e^-x)`.
pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-x))
}

/// `ln(sigmoid(x))`.
pub fn log_sigmoid(x: f64) -> f64 {
    -log1p_exp(-x)
}

/// `ln(1 + e^(beta * x)) / beta`, with `beta * x` rounded to `f32`.
pub fn softplus(x: f64, beta: f64) -> f64 {
    let t = round_to_f32(beta * x);
    log1p_exp(t) / beta
}

/// `x * sigmoid(x)`.
pub fn silu(x: f64) -> f64 {
    times_sigmoid(x, x)
}

/// `x * sigmoid(beta * x)`, with `beta * x` rounded to `f32`.
pub fn swish(x: f64, beta: f64) -> f64 {
    if beta == 0.0 { x / 2.0 } else { times_sigmoid(x, round_to_f32(beta * x)) }
}

/// `x * erfc(-x / sqrt(2)) / 2`.
pub fn gelu(x: f64) -> f64 {
    if x < VANISHES { 0.0 } else { x * (libm::erfc(-x * FRAC_1_SQRT_2) / 2.0) }
}

/// `x * sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x^3))`.
pub fn gelu_tanh(x: f64) -> f64 {
    times_sigmoid(x, SQRT_2 * FRAC_2_SQRT_PI * (x + 0.044715 * x * x * x))
}

/// `x * tanh(ln(1 + e^x))`.
pub fn mish(x: f64) -> f64 {
    if x < VANISHES { 0.0 } else { x * tanh(log1p_exp(x)) }
}

/// `x - tanh(x)`.
pub fn tanh_shrink(x: f64) -> f64 {
    /// The Taylor series of `(x - tanh(x)) / x^3` in `x^2`, highest power first.
    const SERIES: [f64; 7] = [
        929_569.0 / 638_512_875.0,
        -21_844.0 / 6_081_075.0,
        1_382.0 / 155_925.0,
        -62.0 / 2_835.0,
        17.0 / 315.0,
        -2.0 / 15.0,
        1.0 / 3.0,
    ];
    // The difference cancels near 0.
    if x.abs() < 0.125 {
        let square = x * x;
        x * square * SERIES.iter().fold(0.0, |sum, term| sum * square + term)
    } else {
        x - tanh(x)
    }
}

/// `x`.
pub fn identity(x: f64) -> f64 {
    x
}

/// `x + addend`.
pub fn plus(x: f64, addend: f64) -> f64 {
    x + addend
}

/// [`swish`] with a `beta` of 1.702, as an `f32`.
pub fn quick_gelu(x: f64) -> f64 {
    swish(x, 1.702_f32.into())
}

/// `cap * tanh(x / cap)`, with `x / cap` rounded to `f32`.
pub fn softcap(x: f64, cap: f64) -> f64 {
    cap * tanh(round_to_f32(x / cap))
}

/// `gamma` times [`elu`].
pub fn scaled_elu(x: f64, alpha: f64, gamma: f64) -> f64 {
    if gamma == 0.0 && x.is_infinite() { 0.0 } else { gamma * elu(x, alpha) }
}

/// [`swish`] of the gate up to `limit`, times `offset` more than `up` within `limit`.
pub fn clamped_swiglu(gate: f64, up: f64, alpha: f64, limit: f64, offset: f64) -> f64 {
    let (gate, factor) = (clamp(gate, f64::NEG_INFINITY, limit), clamp(up, -limit, limit) + offset);
    // However small the sigmoid is, it is not 0.
    factor * if factor.is_infinite() { gate } else { swish(gate, alpha) }
}

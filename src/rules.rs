//! An op's edge rules, which only tests and tools read.

use crate::entry::Params;

/// The `[rules]` of a spec.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// An input outside these limits gives NaN.
    pub domain: [f32; 2],
    /// No result is outside these limits.
    pub range: [f32; 2],
    /// The result at and below an input.
    pub saturates_below: Option<Saturation>,
    /// The result at and above an input.
    pub saturates_above: Option<Saturation>,
    /// The function never decreases.
    pub monotonic: bool,
    /// The most that a pick's result falls from one input to the next, in ULP, if the spec says.
    pub step_back: Option<f32>,
    /// A zero keeps its sign.
    pub keeps_zero_sign: bool,
    /// A result never has the opposite sign from its input, nor a larger magnitude.
    pub shrinks: bool,
    /// In the fast tier, an absolute error of 1e-6 also passes.
    pub vanishing_tail: bool,
    /// Without FMA, this absolute error also passes.
    pub unfused_absolute: f32,
    /// The f32 that the definition first makes of `x`.
    pub inner: fn(f32, &Params) -> f32,
}

/// Where an op reaches its limit exactly.
#[derive(Clone, Copy, Debug)]
pub struct Saturation {
    /// The first such input.
    pub from: f32,
    /// The result for an input from there on.
    pub to: fn(f32, &Params) -> f32,
}

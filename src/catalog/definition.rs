//! An op's definition, for quantised tables, tests and tools.

use crate::kernel::entry::Params;

/// What a spec says of its op.
#[derive(Clone, Copy)]
pub struct OpInfo {
    /// The name of its spec.
    pub name: &'static str,
    /// The names of its parameters.
    pub param_names: &'static [&'static str],
    /// The default parameters, or the spec's examples where there are none.
    pub example: Params,
    /// Whether every parameter has a default.
    pub has_defaults: bool,
    /// Whether its kernels are about as quick as a copy.
    pub is_light: bool,
    /// Whether the op is defined at these parameters.
    pub is_valid: fn(&Params) -> bool,
    /// Its exact results.
    pub reference: Reference,
    /// The f32 bound of the accurate tier with FMA, for any parameters.
    pub ceiling: f32,
    /// The edge rules at these parameters.
    pub rules: fn(&Params) -> Rules,
    /// What else its spec's `budget` excuses.
    pub budget: Option<Budget>,
    /// The worst inputs that exhaustive sweeps found.
    pub worst: &'static [f32],
}

/// The errors that do not count against an op's bounds.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// A result is judged against the exact one at any input within this many ULP of its own.
    pub input_ulp: f64,
    /// An error of at most this passes.
    pub absolute: f64,
}

/// An op in f64. It gives NaN outside the op's domain.
#[derive(Clone, Copy)]
pub enum Reference {
    /// Of `x`.
    Unary(fn(f64, &Params) -> f64),
    /// Of `x` and the second input.
    Binary(fn(f64, f64, &Params) -> f64),
    /// Of one row.
    Rows {
        /// The streams that the function takes, which a kernel has some or all of.
        inputs: &'static [&'static str],
        /// An absent input is empty. The outputs are in the order of a signature.
        function: RowFunction,
    },
}

/// `(inputs, params, outputs)`, where a stream with a value for each row has one.
pub type RowFunction = fn(&[&[f64]], &Params, &mut [&mut [f64]]);

impl OpInfo {
    /// The exact result of an element-wise op. Only one with two inputs reads `second`.
    ///
    /// # Panics
    ///
    /// For a row op.
    #[inline]
    pub fn exact(&self, x: f64, second: f64, params: &Params) -> f64 {
        match self.reference {
            Reference::Unary(function) => function(x, params),
            Reference::Binary(function) => function(x, second, params),
            Reference::Rows { .. } => panic!("`{}` works on rows", self.name),
        }
    }
}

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
    /// A row op's result also passes with this absolute error, before it is rounded to its type.
    pub absolute: f32,
    /// Without FMA, this absolute error also passes.
    pub unfused_absolute: f32,
    /// A row op's error counts in ULP of the row's largest input or result.
    pub row_relative: bool,
    /// The largest magnitude of the rows that a row op is tested on. Infinity includes NaN.
    pub reach: f32,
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

//! What the generator tells the runtime about an op.

use crate::catalog::Catalog;
use crate::dispatch::Table;
use crate::info::Params;
use crate::threads::Threads;
use crate::{DType, Form, Tier};

/// The generated half of [`Activation`](crate::Activation).
///
/// # Safety
///
/// Every kernel of a table from [`Op::table`] must have the form and dtype that were asked for.
pub unsafe trait Op: Copy + Send + Sync + 'static {
    /// The tier whose kernels calls use.
    #[doc(hidden)]
    const TIER: Tier = Tier::Accurate;
    /// Whether large calls use rayon's pool.
    #[doc(hidden)]
    const PARALLEL: bool = false;
    /// Whether its kernels are about as quick as a copy.
    #[doc(hidden)]
    const IS_LIGHT: bool;
    /// The element types that have kernels.
    #[doc(hidden)]
    const DTYPES: &'static [DType];
    /// Whether f16 kernels take the parameters rounded to f16.
    #[doc(hidden)]
    const F16_PARAMS: bool = false;

    /// The parameters, or `None` if they are senseless. The prefix keeps it clear of users' methods.
    #[doc(hidden)]
    fn __params(&self) -> Option<Params>;

    /// The dispatch table. It is inlined, so that a caller links only the one that it uses.
    #[doc(hidden)]
    fn table(form: Form, dtype: DType, tier: Tier) -> Option<&'static Table>;

    /// The op's definition.
    #[doc(hidden)]
    fn info() -> &'static OpInfo;

    /// Every kernel that was generated along with this op.
    #[doc(hidden)]
    fn catalog() -> &'static Catalog;
}

#[cfg_attr(not(feature = "rayon"), allow(clippy::extra_unused_type_parameters))]
pub(crate) const fn threads_for<A: Op>() -> Threads {
    #[cfg(feature = "rayon")]
    if A::PARALLEL {
        return if A::IS_LIGHT { Threads::FOR_LIGHT_WORK } else { Threads::FOR_HEAVY_WORK };
    }
    Threads::One
}

/// An op's definition, for quantised tables, tests and tools.
pub struct OpInfo {
    /// The name of its spec.
    pub name: &'static str,
    /// The names of its parameters.
    pub param_names: &'static [&'static str],
    /// The default parameters, or the spec's examples where there are none.
    pub example: Params,
    /// See [`Op::F16_PARAMS`].
    pub f16_params: bool,
    /// Whether these parameters are sensible.
    pub is_sensible: fn(&Params) -> bool,
    /// The exact result for `(x, second, params)`. Only an op with two inputs reads `second`.
    pub reference: fn(f64, f64, &Params) -> f64,
    /// The f32 bound of the accurate tier with FMA, for any parameters.
    pub ceiling: f32,
    /// The edge rules at these parameters.
    pub rules: fn(&Params) -> Rules,
    /// The worst inputs that exhaustive sweeps found.
    pub worst: &'static [f32],
}

impl OpInfo {
    /// The parameters as the kernels for `dtype` take them.
    pub fn kernel_params(&self, dtype: DType, params: Params) -> Params {
        kernel_params(self.f16_params, dtype, params)
    }
}

#[inline(always)]
pub(crate) fn kernel_params(f16_params: bool, dtype: DType, params: Params) -> Params {
    match dtype {
        #[cfg(feature = "half")]
        DType::F16 if f16_params => {
            let [a, b, c, d] = params;
            [rounded_to_f16(a), rounded_to_f16(b), rounded_to_f16(c), rounded_to_f16(d)]
        }
        _ => {
            let _ = f16_params;
            params
        }
    }
}

/// A conversion there and back would cost more than a short call's kernel.
#[cfg(feature = "half")]
#[inline(always)]
fn rounded_to_f16(value: f32) -> f32 {
    #[cold]
    fn there_and_back(value: f32) -> f32 {
        half::f16::from_f32_const(value).to_f32_const()
    }

    const DROPPED: u32 = (1 << 13) - 1;
    if value == 0.0 || (6.2e-5..65504.0).contains(&value.abs()) {
        let bits = value.to_bits();
        f32::from_bits((bits + DROPPED / 2 + ((bits >> 13) & 1)) & !DROPPED)
    } else {
        there_and_back(value)
    }
}

/// The `[rules]` of a spec.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Results for inputs outside these limits are unspecified.
    pub domain: [f32; 2],
    /// No result is outside these limits.
    pub range: [f32; 2],
    /// The result at and below an input.
    pub saturates_below: Option<Saturation>,
    /// The result at and above an input.
    pub saturates_above: Option<Saturation>,
    /// The function never decreases.
    pub monotonic: bool,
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

#[cfg(all(test, feature = "half"))]
#[test]
fn parameters_round_as_f16_does() {
    // Every f16 and every tie between two, each with its neighbours.
    for bits in
        (0..1 << 20).flat_map(|high: u32| [!0, 0, 1].map(|low| (high << 12).wrapping_add(low)))
    {
        let value = f32::from_bits(bits);
        let expected = half::f16::from_f32_const(value).to_f32_const();
        assert_eq!(rounded_to_f16(value).to_bits(), expected.to_bits(), "{value:e}");
    }
}

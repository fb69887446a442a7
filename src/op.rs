//! What the generator tells the runtime about an op.

use crate::catalog::Catalog;
use crate::dispatch::Table;
use crate::entry::Params;
use crate::rules::Rules;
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
    /// Whether every parameter has a default.
    pub has_defaults: bool,
    /// See [`Op::IS_LIGHT`].
    pub is_light: bool,
    /// Whether these parameters are sensible.
    pub is_sensible: fn(&Params) -> bool,
    /// The exact result for `(x, second, params)`, or NaN outside the domain.
    /// Only an op with two inputs reads `second`.
    pub reference: fn(f64, f64, &Params) -> f64,
    /// The f32 bound of the accurate tier with FMA, for any parameters.
    pub ceiling: f32,
    /// The edge rules at these parameters.
    pub rules: fn(&Params) -> Rules,
    /// The worst inputs that exhaustive sweeps found.
    pub worst: &'static [f32],
}

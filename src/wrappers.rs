//! Ops that run another op in a different way.

use crate::catalog::Catalog;
use crate::dispatch::Table;
use crate::entry::Params;
use crate::op::{Op, OpInfo};
use crate::{Activation, DType, Form, Tier};

/// An op in the fast tier, from [`Activation::fast`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fast<A>(pub(crate) A);

/// An op that splits large calls over rayon's current pool, from [`Activation::parallel`].
#[cfg(feature = "rayon")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parallel<A>(pub(crate) A);

macro_rules! wrapper {
    ($wrapper:ident, tier: $tier:expr, parallel: $parallel:expr) => {
        // SAFETY: the tables are those of `A`, which meets the same obligation.
        unsafe impl<A: Op> Op for $wrapper<A> {
            const TIER: Tier = $tier;
            const PARALLEL: bool = $parallel;
            const DTYPES: &'static [DType] = A::DTYPES;
            const IS_LIGHT: bool = A::IS_LIGHT;

            #[inline]
            fn __params(&self) -> Option<Params> {
                self.0.__params()
            }

            #[inline]
            fn table(form: Form, dtype: DType, tier: Tier) -> Option<&'static Table> {
                A::table(form, dtype, tier)
            }

            fn info() -> &'static OpInfo {
                A::info()
            }

            fn catalog() -> &'static Catalog {
                A::catalog()
            }
        }

        impl<A: Activation> Activation for $wrapper<A> {}
    };
}

wrapper!(Fast, tier: Tier::Fast, parallel: A::PARALLEL);
#[cfg(feature = "rayon")]
wrapper!(Parallel, tier: A::TIER, parallel: true);

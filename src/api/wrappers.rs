//! Ops that run another op in a different way.

use crate::catalog::info::Tier;
use crate::catalog::op::{Lookup, Op};
use crate::kernel::entry::Params;

/// An op in the fast tier, from [`Activation::fast`](crate::Activation::fast).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fast<A>(pub(crate) A);

/// An op that splits large calls over rayon's current pool, from [`Activation::parallel`](crate::Activation::parallel).
#[cfg(feature = "rayon")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parallel<A>(pub(crate) A);

macro_rules! wrapper {
    ($wrapper:ident, tier: $tier:expr, parallel: $parallel:expr) => {
        impl<A: Op> Op for $wrapper<A> {
            const TIER: Tier = $tier;
            const PARALLEL: bool = $parallel;
            const IS_BINARY: bool = A::IS_BINARY;

            #[cfg_attr(actkern_inline, inline(always))]
            fn __look_up<L: Lookup>(&self) -> L::Found {
                self.0.__look_up::<L>()
            }

            #[inline]
            fn __params(&self) -> Option<Params> {
                self.0.__params()
            }
        }
    };
}

wrapper!(Fast, tier: Tier::Fast, parallel: A::PARALLEL);
#[cfg(feature = "rayon")]
wrapper!(Parallel, tier: A::TIER, parallel: true);

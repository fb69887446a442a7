//! What the runtime knows of an op's type.

use super::definition::{OpInfo, Reference};
use super::dispatch::Table;
use super::info::Tier;
use super::list::Catalog;
use crate::kernel::entry::Params;

/// What the generator says of the type that it makes of a spec.
pub trait Definition: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const INFO: &'static OpInfo;
    /// One for each signature and tier.
    #[doc(hidden)]
    const TABLES: &'static [&'static Table];
    /// Every kernel that was generated along with this op.
    #[doc(hidden)]
    const CATALOG: &'static Catalog;

    #[doc(hidden)]
    fn params(&self) -> Params;
}

/// A constant that follows from a definition.
pub trait Lookup {
    /// Its type.
    type Found;

    /// Its value for `D`.
    fn of<D: Definition>() -> Self::Found;
}

/// A definition, one of several that is chosen at run time, or a way to run either.
///
/// The prefix of its methods keeps them clear of users' own.
pub trait Op: Copy + Send + Sync + 'static {
    /// The tier whose kernels calls use.
    #[doc(hidden)]
    const TIER: Tier = Tier::Accurate;
    /// Whether large calls use rayon's pool.
    #[doc(hidden)]
    const PARALLEL: bool = false;
    #[doc(hidden)]
    const IS_BINARY: bool;

    #[doc(hidden)]
    fn __look_up<L: Lookup>(&self) -> L::Found;

    /// The parameters, or `None` if they are invalid.
    #[doc(hidden)]
    fn __params(&self) -> Option<Params>;
}

impl<D: Definition> Op for D {
    const IS_BINARY: bool = matches!(D::INFO.reference, Reference::Binary(_));

    #[cfg_attr(actkern_inline, inline(always))]
    fn __look_up<L: Lookup>(&self) -> L::Found {
        L::of::<D>()
    }

    #[inline]
    fn __params(&self) -> Option<Params> {
        let params = self.params();
        (const { D::INFO.is_valid })(&params).then_some(params)
    }
}

/// `$value` for the definition `$D` of an op. It may also use the listed type parameters.
///
/// It is worked out at build time, so only the kernels that it names reach the program.
macro_rules! look_up {
    ($op:expr, $(<$($type:ident: $bound:path),+>)? |$D:ident| -> $found:ty { $value:expr }) => {{
        struct Constant<$($($type),+)?>(core::marker::PhantomData<($($($type,)+)?)>);
        impl<$($($type: $bound),+)?> $crate::catalog::op::Lookup for Constant<$($($type),+)?> {
            type Found = $found;

            #[cfg_attr(actkern_inline, inline(always))]
            fn of<$D: $crate::catalog::op::Definition>() -> $found {
                const { $value }
            }
        }
        $op.__look_up::<Constant<$($($type),+)?>>()
    }};
}
pub(crate) use look_up;

#[cfg_attr(actkern_inline, inline(always))]
pub(crate) fn name_of(op: &impl Op) -> &'static str {
    look_up!(op, |D| -> &'static str { D::INFO.name })
}

/// Whether its kernels are about as quick as a copy.
#[cfg_attr(actkern_inline, inline(always))]
pub(crate) fn is_light(op: &impl Op) -> bool {
    look_up!(op, |D| -> bool { D::INFO.is_light })
}

//! A user's own ops.

/// Defines the op types of the specs that `actkern_codegen::build` expanded in `build.rs`.
///
/// Each type implements [`Activation`](crate::Activation), [`BinaryOp`](crate::BinaryOp) or
/// [`RowOp`](crate::RowOp), with kernels for every ISA. Call this once,
/// where items may stand. It also defines a module, `actkern_generated`, which is what
/// `actkern-harness` tests.
///
/// `docs/extending.md` has the steps, and `examples/custom-op` a whole crate.
#[macro_export]
macro_rules! include_ops {
    () => {
        #[doc(hidden)]
        #[allow(unsafe_code, unsafe_op_in_unsafe_fn, dead_code, missing_docs, unreachable_pub)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        pub mod actkern_generated {
            ::core::include!(::core::concat!(
                ::core::env!("ACTKERN_GENERATED", "call `actkern_codegen::build` from build.rs"),
                "/catalog.rs"
            ));

            pub mod ops {
                use super as catalog;

                ::core::include!(::core::concat!(::core::env!("ACTKERN_GENERATED"), "/types.rs"));
            }
        }
        #[allow(unused_imports)]
        pub use self::actkern_generated::ops::*;
    };
}

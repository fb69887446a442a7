//! The square root of one value, which `core` lacks.

/// Correctly rounded.
#[cfg(feature = "std")]
#[inline(always)]
pub fn sqrt(x: f32) -> f32 {
    x.sqrt()
}

/// The same for an `f64`.
#[cfg(feature = "std")]
#[inline(always)]
pub(crate) fn sqrt_f64(x: f64) -> f64 {
    x.sqrt()
}

#[cfg(not(feature = "std"))]
pub use libm::{sqrt as sqrt_f64, sqrtf as sqrt};

//! The square root of one value, which `core` lacks.

/// Correctly rounded.
#[cfg(feature = "std")]
#[inline(always)]
pub fn sqrt(x: f32) -> f32 {
    x.sqrt()
}

#[cfg(not(feature = "std"))]
pub use libm::sqrtf as sqrt;

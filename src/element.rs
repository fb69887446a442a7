//! The element types.

use core::fmt;

/// An element type, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// IEEE single precision.
    F32,
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    Bf16,
    /// The codes of [`Quantized`](crate::Quantized), `u8` or `i8`.
    U8,
}

impl DType {
    /// The name that starts the names of this type's kernels.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::U8 => "u8",
        }
    }

    /// The size of one element in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
            Self::U8 => 1,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A floating-point type that ops work on: `f32` and, with the `half` feature, `half::f16` and
/// `half::bf16`.
pub trait Element: Copy + Send + Sync + 'static + sealed::Sealed {
    /// This type, as a value.
    const DTYPE: DType;
}

mod sealed {
    /// The slices that a method takes have one length.
    #[doc(hidden)]
    pub trait Sealed: Sized {
        const NOT_A_NUMBER: Self;
        const UNIT: Self;

        fn into_f32(self) -> f32;

        fn widen(values: &[Self], wide: &mut [f32]);

        /// `values` as f32, in `scratch` if they need converting.
        fn widened<'a>(values: &'a [Self], scratch: &'a mut [f32]) -> &'a [f32] {
            Self::widen(values, scratch);
            scratch
        }

        /// `wide` rounded to nearest, in `scratch` if it needs converting.
        fn narrowed<'a>(wide: &'a [f32], scratch: &'a mut [Self]) -> &'a [Self];
    }
}

impl Element for f32 {
    const DTYPE: DType = DType::F32;
}

impl sealed::Sealed for f32 {
    const NOT_A_NUMBER: Self = Self::NAN;
    const UNIT: Self = 1.0;

    #[inline]
    fn into_f32(self) -> f32 {
        self
    }

    #[inline]
    fn widen(values: &[Self], wide: &mut [f32]) {
        wide.copy_from_slice(values);
    }

    #[inline]
    fn widened<'a>(values: &'a [Self], _: &'a mut [f32]) -> &'a [f32] {
        values
    }

    #[inline]
    fn narrowed<'a>(wide: &'a [f32], _: &'a mut [Self]) -> &'a [Self] {
        wide
    }
}

/// With its `std` feature, `half` takes F16C wherever the CPU announces it, which faults if the
/// operating system has not enabled the wide registers.
#[cfg(feature = "half")]
fn may_detect_conversions() -> bool {
    !cfg!(any(miri, target_arch = "x86", target_arch = "x86_64")) || crate::Isa::Avx.is_supported()
}

#[cfg(feature = "half")]
macro_rules! half_element {
    ($type:ty, $dtype:ident) => {
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }

        impl sealed::Sealed for $type {
            const NOT_A_NUMBER: Self = Self::NAN;
            const UNIT: Self = Self::ONE;

            #[inline]
            fn into_f32(self) -> f32 {
                self.to_f32_const()
            }

            fn widen(values: &[Self], wide: &mut [f32]) {
                if may_detect_conversions() {
                    half::slice::HalfFloatSliceExt::convert_to_f32_slice(values, wide);
                } else {
                    wide.iter_mut()
                        .zip(values)
                        .for_each(|(wide, value)| *wide = value.to_f32_const());
                }
            }

            fn narrowed<'a>(wide: &'a [f32], scratch: &'a mut [Self]) -> &'a [Self] {
                if may_detect_conversions() {
                    half::slice::HalfFloatSliceExt::convert_from_f32_slice(scratch, wide);
                } else {
                    scratch
                        .iter_mut()
                        .zip(wide)
                        .for_each(|(value, &wide)| *value = Self::from_f32_const(wide));
                }
                scratch
            }
        }
    };
}

#[cfg(feature = "half")]
half_element!(half::f16, F16);
#[cfg(feature = "half")]
half_element!(half::bf16, Bf16);

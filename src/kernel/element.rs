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
    /// The codes of [`Quantized`](crate::Quantized) and of [`On::quantize`](crate::On::quantize), `u8` or `i8`.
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
pub trait Element: Storage {
    /// This type, as a value.
    const DTYPE: DType = Self::STORED_AS;
}

/// A type that kernels read and write. Other crates cannot name this trait, which seals those above it.
///
/// # Safety
///
/// The type must have the size and alignment of `STORED_AS`, and any bits must be valid for it.
pub unsafe trait Storage: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const STORED_AS: DType;

    #[doc(hidden)]
    const __ONE: Self;

    /// The same value, or for a code its number.
    #[doc(hidden)]
    fn __widened(self) -> f32;
}

macro_rules! storage {
    ($($(#[$cfg:meta])? $type:ty: $dtype:ident, $one:expr, $widen:path;)+) => {$(
        $(#[$cfg])?
        const _: () = {
            assert!(size_of::<$type>() == DType::$dtype.size());
            // SAFETY: it is a plain number, whose size is checked above and is its alignment.
            unsafe impl Storage for $type {
                const STORED_AS: DType = DType::$dtype;
                const __ONE: Self = $one;

                #[inline]
                fn __widened(self) -> f32 {
                    $widen(self)
                }
            }
        };
    )+};
}

storage! {
    f32: F32, 1.0, f32::from;
    u8: U8, 1, f32::from;
    i8: U8, 1, f32::from;
    #[cfg(feature = "half")] half::f16: F16, half::f16::ONE, half::f16::to_f32_const;
    #[cfg(feature = "half")] half::bf16: Bf16, half::bf16::ONE, half::bf16::to_f32_const;
}

impl Element for f32 {}
#[cfg(feature = "half")]
impl Element for half::f16 {}
#[cfg(feature = "half")]
impl Element for half::bf16 {}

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
}

impl DType {
    /// The name that starts the names of this type's kernels.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
        }
    }

    /// The size of one element in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::Bf16 => 2,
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
    pub trait Sealed {
        const NOT_A_NUMBER: Self;
    }
}

macro_rules! element {
    ($type:ty, $dtype:ident) => {
        impl sealed::Sealed for $type {
            const NOT_A_NUMBER: Self = Self::NAN;
        }

        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }
    };
}

element!(f32, F32);
#[cfg(feature = "half")]
element!(half::f16, F16);
#[cfg(feature = "half")]
element!(half::bf16, Bf16);

//! What a kernel's vectors hold, which the first word of its variant says.

use super::kinds::DType;

/// The word for arithmetic in half precision. In the accurate tier, `max_ulp` bounds it under this word.
pub const NATIVE: &str = "native";
const INTEGERS: &str = "i16";

#[derive(Clone, Copy, PartialEq)]
pub enum Lanes {
    /// 16-bit elements are widened.
    F32,
    /// The bits of f16 or bf16 elements, for integer and bit operations.
    I16,
    /// f16 elements, for arithmetic too.
    F16,
}

impl Lanes {
    /// Those that a variant for this type asks for.
    pub fn of(variant: &str, dtype: DType) -> Self {
        match variant.split('_').next() {
            Some(NATIVE) if dtype.is_half() => Self::F16,
            Some(INTEGERS) if dtype.is_half() => Self::I16,
            _ => Self::F32,
        }
    }

    pub fn hold(self, dtype: DType) -> bool {
        match self {
            Self::F32 => true,
            Self::I16 => dtype.is_half(),
            Self::F16 => dtype == DType::F16,
        }
    }
}

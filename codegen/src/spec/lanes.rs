//! What a kernel's vectors hold, which the first word of its variant says.
//!
//! `native` needs `neonfp16`, `sve` or `avx512fp16`. Every kernel of `neonfp16` and `avx512fp16` is
//! native, whatever its variant. `i16` runs on SSE2, AVX2, `avx512skx`, NEON, SVE, RVV and wasm SIMD.
//!
//! A `native` kernel serves only parameters that are exact in f16, unless it only takes minima and
//! maxima of them; the level below serves the rest. In the accurate tier, `native` may be a default
//! only for an op with a ceiling of at most 0.5 and no bound of its own under `max_ulp.f16_native`.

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

//! The floating-point formats: their bits, spacing and rounding, in terms of `f64`.

use actkern::{DType, Element};
use half::{bf16, f16};

/// The precision and range of a dtype.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// The spacing of the values from 1 to 2.
    pub epsilon: f64,
    /// The smallest normal value.
    pub min_normal: f64,
    /// The largest finite value.
    pub max: f64,
}

impl Format {
    /// The format of `dtype`.
    pub fn of(dtype: DType) -> Self {
        let [epsilon, min_normal, max] = match dtype {
            DType::F32 => [f32::EPSILON, f32::MIN_POSITIVE, f32::MAX],
            DType::F16 => [f16::EPSILON, f16::MIN_POSITIVE, f16::MAX].map(f16::to_f32_const),
            DType::Bf16 => [bf16::EPSILON, bf16::MIN_POSITIVE, bf16::MAX].map(bf16::to_f32_const),
            // The i8 codes that a float kernel writes, which are 1 apart.
            _ => [1.0 / 128.0, 128.0, 128.0],
        }
        .map(f64::from);
        Self { epsilon, min_normal, max }
    }

    /// The spacing of this format's values at `value`; past either end, that of the nearest ones.
    #[inline]
    pub fn ulp(&self, value: f64) -> f64 {
        const EXPONENT: u64 = 0x7ff << 52;
        let magnitude = value.abs().max(self.min_normal).min(self.max);
        f64::from_bits(magnitude.to_bits() & EXPONENT) * self.epsilon
    }

    /// The nearest value of this format, ties to even, or infinity on overflow.
    pub fn round(&self, value: f64) -> f64 {
        let ulp = self.ulp(value);
        let rounded = (value / ulp).round_ties_even() * ulp;
        if rounded.abs() > self.max { f64::INFINITY.copysign(value) } else { rounded }
    }
}

/// The value that `bits` stand for in `dtype`.
pub fn decode(dtype: DType, bits: u32) -> f64 {
    match dtype {
        DType::F32 => f32::from_pattern(bits).to_double(),
        DType::F16 => f16::from_pattern(bits).to_double(),
        DType::Bf16 => bf16::from_pattern(bits).to_double(),
        _ => (bits as i8).into(),
    }
}

/// The bits of the value of `dtype` that is nearest to `value`.
pub fn encode(dtype: DType, value: f64) -> u32 {
    match dtype {
        DType::F32 => f32::nearest(value).pattern(),
        DType::F16 => f16::nearest(value).pattern(),
        DType::Bf16 => bf16::nearest(value).pattern(),
        _ => (value.round_ties_even() as i8).cast_unsigned().into(),
    }
}

/// An element type, for code that is generic over them.
pub trait Float: Element + Default {
    /// The value with these bits. Any above the type's width are ignored.
    fn from_pattern(bits: u32) -> Self;
    /// The bits.
    fn pattern(self) -> u32;
    /// The same value.
    fn widen(self) -> f32;
    /// The nearest value.
    fn narrow(value: f32) -> Self;

    /// The same value.
    #[inline]
    fn to_double(self) -> f64 {
        self.widen().into()
    }

    /// The nearest value, rounded once.
    fn nearest(value: f64) -> Self {
        Self::narrow(Format::of(Self::DTYPE).round(value) as f32)
    }
}

macro_rules! float {
    ($type:ty, $widen:path, $narrow:path) => {
        impl Float for $type {
            #[inline]
            fn from_pattern(bits: u32) -> Self {
                Self::from_bits(bits as _)
            }

            #[inline]
            fn pattern(self) -> u32 {
                self.to_bits().into()
            }

            #[inline]
            fn widen(self) -> f32 {
                $widen(self)
            }

            #[inline]
            fn narrow(value: f32) -> Self {
                $narrow(value)
            }
        }
    };
}

float!(f32, f32::from, f32::from);
float!(f16, f16::to_f32, f16::from_f32);
float!(bf16, bf16::to_f32, bf16::from_f32);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_narrow_value_survives_a_round_trip() {
        for dtype in [DType::F16, DType::Bf16] {
            for bits in (0..=0xffff).filter(|&bits| !decode(dtype, bits).is_nan()) {
                assert_eq!(encode(dtype, decode(dtype, bits)), bits);
            }
        }
    }

    #[test]
    fn rounding_happens_once() {
        let tie = 1.0 + 1.0 / 2048.0;
        assert_eq!([tie, tie + 1e-14].map(|value| encode(DType::F16, value)), [0x3c00, 0x3c01]);
        assert_eq!([65519.9, 65520.0].map(|value| encode(DType::F16, value)), [0x7bff, 0x7c00]);
    }

    #[test]
    fn the_ulp_stops_at_both_ends() {
        let ulps =
            [0.0, 1e-7, 1.0, -1.999, 2.0, 1e9].map(|value| Format::of(DType::F16).ulp(value));
        assert_eq!(
            ulps.map(|ulp| 1.0 / ulp),
            [16777216.0, 16777216.0, 1024.0, 1024.0, 512.0, 1.0 / 32.0]
        );
    }
}

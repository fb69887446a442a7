//! How a code stands for a real number.

use crate::error::Error;
use crate::kernel::element::Storage;

/// A code stands for `scale * (code - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QuantParams {
    /// The step from one code to the next. It must be positive, finite and normal.
    pub scale: f32,
    /// The code of zero. It must be a value of the code's type.
    pub zero_point: i32,
}

impl QuantParams {
    /// The zero point, if both parameters are usable. Errors name `side`.
    pub(super) fn check<T: Code>(self, side: &'static str) -> Result<T, Error> {
        let Self { scale, zero_point } = self;
        if !(scale.is_normal() && scale > 0.0) {
            return Err(Error::InvalidScale { side, scale });
        }
        let [min, max] = T::LIMITS;
        if !(min..=max).contains(&zero_point) {
            return Err(Error::InvalidZeroPoint { side, zero_point, min, max });
        }
        Ok(T::from_byte(zero_point as u8))
    }

    pub(super) fn dequantize<T: Code>(self, code: T) -> f64 {
        f64::from(self.scale) * f64::from(code.into() - self.zero_point)
    }

    pub(super) fn quantize<T: Code>(self, value: f64) -> T {
        let steps = if value.is_nan() { 0.0 } else { value / f64::from(self.scale) };
        let [min, max] = T::LIMITS.map(f64::from);
        let code = (libm::roundeven(steps) + f64::from(self.zero_point)).clamp(min, max);
        T::from_byte(code as i32 as u8)
    }
}

/// The type of a quantised code: `u8` or `i8`.
pub trait Code: Ord + Into<i32> + Storage + sealed::Sealed {}

mod sealed {
    /// Only for types of one byte, whose every value is valid.
    #[doc(hidden)]
    pub trait Sealed: Sized {
        const LIMITS: [i32; 2];
        /// The bits to flip so that codes keep their order as `i8`.
        const TO_SIGNED: i8;

        fn from_byte(byte: u8) -> Self;
        fn to_byte(self) -> u8;

        fn to_signed(self) -> i8 {
            self.to_byte() as i8 ^ Self::TO_SIGNED
        }
    }
}

macro_rules! code {
    ($type:ty) => {
        impl sealed::Sealed for $type {
            const LIMITS: [i32; 2] = [Self::MIN as i32, Self::MAX as i32];
            const TO_SIGNED: i8 = Self::MIN as i8 ^ i8::MIN;

            #[inline]
            fn from_byte(byte: u8) -> Self {
                Self::from_ne_bytes([byte])
            }

            #[inline]
            fn to_byte(self) -> u8 {
                self.to_ne_bytes()[0]
            }
        }

        impl Code for $type {}
    };
}

code!(u8);
code!(i8);

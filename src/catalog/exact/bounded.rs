//! Plain f64 arithmetic with a running estimate of its error.

use core::cmp::Ordering;
use core::ops::{Add, Div, Mul, Neg, Sub};

use super::real::Real;

/// Any larger value becomes infinite, so that an infinity stands for one that is at least this.
const HUGE: f64 = 1e290;
/// An infinity times less than this may be of any size.
const TINY: f64 = 1e-40;
/// Even times the largest f32, less than this is far below the smallest.
const NEGLIGIBLE: f64 = 1e-200;

/// A value and the most that it is off by. It is NaN where the error is unknown.
#[derive(Clone, Copy, Debug)]
pub struct Bounded {
    value: f64,
    error: f64,
}

impl Bounded {
    const UNKNOWN: Self = Self { value: f64::NAN, error: 0.0 };

    /// The rounded result of a step, whose operands' errors come to `inherited`.
    #[inline]
    fn rounded(value: f64, inherited: f64) -> Self {
        if value.abs() > HUGE {
            return (value * f64::INFINITY).into();
        }
        Self { value, error: inherited + value.abs() * f64::EPSILON }
    }

    /// The smallest magnitude that it may have.
    #[inline]
    fn least(self) -> f64 {
        self.value.abs() - self.error
    }

    /// Like `rounded`, for a function that grows too slowly for an infinity to stay one.
    #[inline]
    fn unless_infinite(self, value: f64, inherited: f64) -> Self {
        if self.value.is_infinite() { Self::UNKNOWN } else { Self::rounded(value, inherited) }
    }
}

impl From<f64> for Bounded {
    #[inline]
    fn from(value: f64) -> Self {
        Self { value, error: 0.0 }
    }
}

impl Neg for Bounded {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { value: -self.value, ..self }
    }
}

impl Add for Bounded {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self::rounded(self.value + other.value, self.error + other.error)
    }
}

impl Sub for Bounded {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Bounded {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let (a, b) = (self.value.abs(), other.value.abs());
        let value = self.value * other.value;
        if value.is_infinite() && (a < TINY.max(self.error) || b < TINY.max(other.error)) {
            return Self::UNKNOWN;
        }
        Self::rounded(value, a * other.error + (b + other.error) * self.error)
    }
}

impl Div for Bounded {
    type Output = Self;

    #[inline]
    fn div(self, other: Self) -> Self {
        let (value, divisor) = (self.value / other.value, other.value.abs());
        match () {
            () if divisor <= 2.0 * other.error => Self::UNKNOWN,
            () if divisor.is_infinite() => Self::rounded(value, self.value.abs() / HUGE),
            () if value.is_infinite() && divisor > 1.0 / TINY => Self::UNKNOWN,
            () => Self::rounded(value, (self.error + value.abs() * other.error) / divisor),
        }
    }
}

impl Real for Bounded {
    #[inline]
    fn value(self) -> f64 {
        self.value
    }

    #[inline]
    fn is_within(self, tolerance: f64) -> bool {
        self.error <= tolerance * self.value.abs() + NEGLIGIBLE
    }

    #[inline]
    fn compare(self, other: Self) -> Option<Ordering> {
        let is_in_doubt = (self.value - other.value).abs() < self.error + other.error;
        self.value.partial_cmp(&other.value).filter(|_| !is_in_doubt)
    }

    /// Compensated, so that the error does not grow with the length.
    fn row_sum(values: impl Iterator<Item = Self>) -> Self {
        let (mut sum, mut lost, mut error) = (0.0, 0.0, 0.0);
        for term in values {
            let next = sum + term.value;
            let taken = next - sum;
            lost += (sum - (next - taken)) + (term.value - taken);
            (sum, error) = (next, error + term.error);
        }
        Self::rounded(if sum.is_finite() { sum + lost } else { sum }, error)
    }

    #[inline]
    fn exp(self) -> Self {
        let value = libm::exp(self.value);
        if self.error > 1.0 && self.error > 0.01 * self.value.abs() {
            return Self::UNKNOWN;
        }
        Self::rounded(value, value * self.error + 1.0 / HUGE)
    }

    #[inline]
    fn expm1(self) -> Self {
        let value = libm::expm1(self.value);
        if self.error > 1.0 {
            return self.exp() - 1.0.into();
        }
        Self::rounded(value, (value + 1.0) * self.error)
    }

    #[inline]
    fn ln(self) -> Self {
        if self.value <= 2.0 * self.error {
            return Self::UNKNOWN;
        }
        self.unless_infinite(libm::log(self.value), self.error / self.value)
    }

    #[inline]
    fn log1p(self) -> Self {
        if self.value + 1.0 <= 2.0 * self.error {
            return Self::UNKNOWN;
        }
        self.unless_infinite(libm::log1p(self.value), self.error / (self.value + 1.0))
    }

    #[inline]
    fn sqrt(self) -> Self {
        let value = crate::kernel::root::sqrt_f64(self.value);
        self.unless_infinite(value, self.error / value)
    }

    #[inline]
    fn sin(self) -> Self {
        Self::rounded(libm::sin(self.value), self.error)
    }

    #[inline]
    fn cos(self) -> Self {
        Self::rounded(libm::cos(self.value), self.error)
    }

    #[inline]
    fn atan(self) -> Self {
        Self::rounded(libm::atan(self.value), self.error / self.least().max(1.0))
    }

    #[inline]
    fn tanh(self) -> Self {
        let slope = if self.least() > 40.0 { 0.0 } else { 1.0 };
        Self::rounded(libm::tanh(self.value), slope * self.error)
    }

    #[inline]
    fn erf(self) -> Self {
        let slope = if self.least() > 10.0 { 0.0 } else { 1.13 };
        Self::rounded(libm::erf(self.value), slope * self.error)
    }

    #[inline]
    fn erfc(self) -> Self {
        let value = libm::erfc(self.value);
        let slope = match () {
            () if self.least() > 30.0 => 0.0,
            () if self.value > 0.0 && self.error < 0.01 => value * (2.0 * self.value + 1.13),
            () => 1.13,
        };
        Self::rounded(value, slope * self.error + 1.0 / HUGE)
    }
}

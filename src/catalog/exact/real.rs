//! The operations of the `exact` language.

use core::cmp::Ordering;
use core::ops::{Add, Div, Mul, Neg, Sub};

/// An approximation of a real number. A condition is 1, 0, or NaN if it compares a NaN.
#[allow(missing_docs, reason = "each is the function of its name in docs/spec-format.md")]
pub trait Real:
    Copy
    + From<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    fn value(self) -> f64;
    /// Whether its relative error is known to be this small, or cannot be made smaller.
    fn is_within(self, tolerance: f64) -> bool;
    /// `None` for a NaN, and where the order is in doubt.
    fn compare(self, other: Self) -> Option<Ordering>;
    fn row_sum(values: impl Iterator<Item = Self>) -> Self;

    fn exp(self) -> Self;
    fn expm1(self) -> Self;
    fn ln(self) -> Self;
    fn log1p(self) -> Self;
    fn sqrt(self) -> Self;
    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn atan(self) -> Self;
    fn tanh(self) -> Self;
    fn erf(self) -> Self;
    fn erfc(self) -> Self;

    fn pow(self, exponent: Self) -> Self {
        let power = exponent.value();
        let is_whole = libm::floor(power) == power;
        if is_whole && power.abs() <= 16.0 {
            let product =
                (0..power.abs() as u32).fold(Self::from(1.0), |product, _| product * self);
            return if power < 0.0 { Self::from(1.0) / product } else { product };
        }
        let magnitude = (exponent * if is_whole { self.abs() } else { self }.ln()).exp();
        if self.value() < 0.0 && power % 2.0 != 0.0 { -magnitude } else { magnitude }
    }

    fn abs(self) -> Self {
        if self.value().is_sign_negative() { -self } else { self }
    }

    fn floor(self) -> Self {
        let whole = Self::from(libm::floor(self.value()));
        self.less(whole).select(whole - 1.0.into(), whole)
    }

    /// Rounded to f32, unless that overflows or underflows.
    fn single(self) -> Self {
        let rounded = self.value() as f32;
        // A value that is in doubt stays as it is, and so stays in doubt.
        if rounded.is_normal() && self.is_within(1e-14) { f64::from(rounded).into() } else { self }
    }

    fn less(self, other: Self) -> Self {
        condition(self.compare(other).map(Ordering::is_lt))
    }

    fn at_most(self, other: Self) -> Self {
        condition(self.compare(other).map(Ordering::is_le))
    }

    fn equal(self, other: Self) -> Self {
        condition(self.compare(other).map(Ordering::is_eq))
    }

    fn and(self, other: Self) -> Self {
        // One side may rule out where the other is undefined.
        let (a, b) = (self.value(), other.value());
        if a == 0.0 || b == 0.0 { 0.0 } else { a * b }.into()
    }

    fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }

    fn not(self) -> Self {
        (1.0 - self.value()).into()
    }

    fn select(self, then: Self, otherwise: Self) -> Self {
        match self.value() {
            1.0 => then,
            0.0 => otherwise,
            _ => self,
        }
    }

    fn min(self, other: Self) -> Self {
        other.less(self).select(other, self)
    }

    fn max(self, other: Self) -> Self {
        self.less(other).select(other, self)
    }

    fn row_max(values: impl Iterator<Item = Self>) -> Self {
        values.fold(f64::NEG_INFINITY.into(), Self::max)
    }
}

fn condition<R: Real>(holds: Option<bool>) -> R {
    holds.map_or(f64::NAN, f64::from).into()
}

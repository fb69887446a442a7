//! Numbers that survive cancellation and overflow.
//!
//! A number is a sum of terms that fall off like the powers of a small quantity, and functions work on
//! it as on a power series. So e^x at a tiny x is 1, x, x^2 / 2 and so on, and subtracting 1 and then x
//! leaves the rest with all its digits. A separate power of two keeps e^x finite for any x.

use core::array::from_fn;
use core::cmp::Ordering;
use core::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_2, LN_2, LOG2_E};
use core::ops::{Add, Div, Mul, Neg, Sub};

use super::real::Real;

const TERMS: usize = 12;
/// Term k is at most the first times this to the power k, so those that are cut off do not matter.
const FALL: f64 = 1.0 / 16.0;
/// What is this much smaller than a term goes into a later one.
const SMALL: f64 = FALL / 2.0;
/// A sum that cancels to less than this part of its addends is all rounding error, and so is 0.
const NOISE: f64 = 4.0 * f64::EPSILON;
/// The first term is within this many powers of two of 1, so that a product of two is finite.
const REACH: f64 = 480.0;

type Terms = [f64; TERMS];

/// The sum of `terms`, times 2 to the power `scale`.
#[derive(Clone, Copy, Debug)]
pub struct Series {
    terms: Terms,
    scale: f64,
}

impl Series {
    fn new(terms: Terms, scale: f64) -> Self {
        let terms = merged(terms, |first| first.abs(), FALL);
        let unscaled = Self { terms, scale: 0.0 };
        if !unscaled.is_ordinary() {
            return Self { terms: constant(terms[0]), scale: 0.0 };
        }
        let power = unscaled.power();
        let shift = if (power + scale).abs() < REACH {
            scale
        } else if power.abs() < REACH {
            0.0
        } else {
            -power
        };
        Self { terms: scaled(terms, shift), scale: scale - shift }
    }

    /// Whether it is finite and not zero.
    fn is_ordinary(&self) -> bool {
        self.terms[0].is_finite() && self.terms[0] != 0.0
    }

    /// About the binary logarithm of an ordinary number.
    fn power(&self) -> f64 {
        f64::from(libm::ilogb(self.terms[0])) + self.scale
    }

    /// Its terms as the argument of a function that changes little within `step`: a centre, and an offset from it.
    fn expanded(self, step: f64) -> Terms {
        let terms = scaled(self.terms, self.scale);
        if terms[0].abs() < step / 2.0 {
            return from_fn(|k| k.checked_sub(1).map_or(0.0, |k| terms[k]));
        }
        merged(terms, |_| 1.0, step)
    }

    fn sin_and_cos(self) -> (Self, Self) {
        let a = self.expanded(FALL);
        let (mut sin, mut cos) = (constant(libm::sin(a[0])), constant(libm::cos(a[0])));
        for k in 1..TERMS {
            (sin[k], cos[k]) = (integral_term(k, &cos, &a), -integral_term(k, &sin, &a));
        }
        (Self::new(sin, 0.0), Self::new(cos, 0.0))
    }

    /// erf or erfc, from its value at the centre and the sign of its slope.
    fn error_function(self, function: fn(f64) -> f64, sign: f64) -> Self {
        let a = self.expanded(FALL / self.value().abs().max(1.0));
        let exponent = product(&a, &a).map(Neg::neg);
        let slope = exponential(sign * FRAC_2_SQRT_PI * libm::exp(exponent[0]), &exponent);
        Self::new(integral(function(a[0]), &slope, &a), 0.0)
    }
}

fn constant(value: f64) -> Terms {
    from_fn(|k| if k == 0 { value } else { 0.0 })
}

fn scaled(terms: Terms, power: f64) -> Terms {
    if power == 0.0 { terms } else { terms.map(|term| libm::scalbn(term, power as i32)) }
}

fn sum(addends: impl IntoIterator<Item = f64>) -> f64 {
    let add = |(sum, size): (f64, f64), addend: f64| (sum + addend, size + addend.abs());
    let (sum, size) = addends.into_iter().fold((0.0, 0.0), add);
    if sum.abs() < NOISE * size { 0.0 } else { sum }
}

/// Joins the first terms, until each of the rest is within `unit` of the first times its power of `step`.
fn merged(mut terms: Terms, unit: impl Fn(f64) -> f64, step: f64) -> Terms {
    let falls_off = |terms: &Terms| {
        let mut most = unit(terms[0]);
        !terms[1..].iter().any(|term| {
            most *= step;
            term.abs() > most
        })
    };
    while terms[0].is_finite() && !falls_off(&terms) {
        let first = sum([terms[0], terms[1]]);
        terms = from_fn(|k| if k == 0 { first } else { *terms.get(k + 1).unwrap_or(&0.0) });
    }
    terms
}

fn product(a: &Terms, b: &Terms) -> Terms {
    from_fn(|k| sum((0..=k).map(|j| a[j] * b[k - j])))
}

fn quotient(a: &Terms, b: &Terms) -> Terms {
    let mut q = constant(0.0);
    for k in 0..TERMS {
        q[k] = sum((1..=k).map(|j| -b[j] * q[k - j]).chain([a[k]])) / b[0];
    }
    q
}

/// Term `k` of a function of `a`, by the chain rule from the earlier terms of its `slope`.
fn integral_term(k: usize, slope: &Terms, a: &Terms) -> f64 {
    sum((1..=k).map(|j| j as f64 * a[j] * slope[k - j])) / k as f64
}

fn integral(first: f64, slope: &Terms, a: &Terms) -> Terms {
    from_fn(|k| if k == 0 { first } else { integral_term(k, slope, a) })
}

/// `first` times the exponential of all but the first term of `a`.
fn exponential(first: f64, a: &Terms) -> Terms {
    let mut terms = constant(first);
    for k in 1..TERMS {
        terms[k] = integral_term(k, &terms, a);
    }
    terms
}

impl From<f64> for Series {
    fn from(value: f64) -> Self {
        Self::new(constant(value), 0.0)
    }
}

impl Neg for Series {
    type Output = Self;

    fn neg(self) -> Self {
        Self { terms: self.terms.map(Neg::neg), ..self }
    }
}

impl Add for Series {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (a, b) = (self.terms[0], other.terms[0]);
        if !(a + b).is_finite() {
            return (a + b).into();
        }
        if a == 0.0 || b == 0.0 {
            return if a == 0.0 { other } else { self };
        }
        let (large, small) =
            if self.power() < other.power() { (other, self) } else { (self, other) };
        let (mut terms, addend) = (large.terms, scaled(small.terms, small.scale - large.scale));
        let is_comparable = |term: &f64| addend[0].abs() >= SMALL * term.abs();
        let place = terms.iter().position(is_comparable).unwrap_or(TERMS - 1);
        for (term, addend) in terms[place..].iter_mut().zip(addend) {
            *term = sum([*term, addend]);
        }
        Self::new(terms, large.scale)
    }
}

impl Sub for Series {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Series {
    type Output = Self;

    #[expect(clippy::suspicious_arithmetic_impl, reason = "exponents add")]
    fn mul(self, other: Self) -> Self {
        Self::new(product(&self.terms, &other.terms), self.scale + other.scale)
    }
}

impl Div for Series {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        if !(self.is_ordinary() && other.is_ordinary()) {
            return (self.terms[0] / other.terms[0]).into();
        }
        Self::new(quotient(&self.terms, &other.terms), self.scale - other.scale)
    }
}

impl Real for Series {
    fn value(self) -> f64 {
        libm::scalbn(self.terms.iter().rev().sum(), self.scale as i32)
    }

    fn is_within(self, _: f64) -> bool {
        true
    }

    fn compare(self, other: Self) -> Option<Ordering> {
        if self.is_ordinary() && other.is_ordinary() {
            return (self - other).terms[0].partial_cmp(&0.0);
        }
        self.terms[0].partial_cmp(&other.terms[0])
    }

    fn row_sum(values: impl Iterator<Item = Self>) -> Self {
        values.fold(0.0.into(), Add::add)
    }

    fn exp(self) -> Self {
        let a = self.expanded(FALL);
        if a[0].is_nan() || a[0].abs() > 1e300 {
            return libm::exp(a[0]).into();
        }
        let scale = if a[0].abs() > 300.0 { libm::round(a[0] * LOG2_E) } else { 0.0 };
        // For a huge argument the remainder is only rounding error.
        let remainder = if a[0].abs() > 1e15 { 0.0 } else { a[0] - scale * LN_2 };
        Self::new(exponential(libm::exp(remainder), &a), scale)
    }

    fn expm1(self) -> Self {
        if self.scale < 0.0 { self } else { self.exp() - 1.0.into() }
    }

    fn ln(self) -> Self {
        let first = libm::log(self.terms[0]) + self.scale * LN_2;
        if !first.is_finite() {
            return first.into();
        }
        // A huge exponent has lost its last bits. If it was an f32, that gives them back.
        let rounded = f64::from(first as f32);
        let first =
            if self.scale.abs() > 1e15 && sum([first, -rounded]) == 0.0 { rounded } else { first };
        Self::new(integral(first, &quotient(&constant(1.0), &self.terms), &self.terms), 0.0)
    }

    fn log1p(self) -> Self {
        if self.scale < 0.0 { self } else { (self + 1.0.into()).ln() }
    }

    fn sqrt(self) -> Self {
        let half = libm::floor(self.scale / 2.0);
        let a = scaled(self.terms, self.scale - 2.0 * half);
        let mut root = constant(libm::sqrt(a[0]));
        for k in (1..TERMS).filter(|_| self.is_ordinary()) {
            root[k] = sum((1..k).map(|j| -root[j] * root[k - j]).chain([a[k]])) / (2.0 * root[0]);
        }
        Self::new(root, half)
    }

    fn sin(self) -> Self {
        self.sin_and_cos().0
    }

    fn cos(self) -> Self {
        self.sin_and_cos().1
    }

    fn atan(self) -> Self {
        if self.value().abs() > 1.5 {
            return Self::from(FRAC_PI_2.copysign(self.value())) - (Self::from(1.0) / self).atan();
        }
        let a = self.expanded(FALL);
        let mut divisor = product(&a, &a);
        divisor[0] += 1.0;
        Self::new(integral(libm::atan(a[0]), &quotient(&constant(1.0), &divisor), &a), 0.0)
    }

    fn tanh(self) -> Self {
        if self.value() > 0.0 {
            return -(-self).tanh();
        }
        let less_one = (self + self).expm1();
        less_one / (less_one + 2.0.into())
    }

    fn erf(self) -> Self {
        if self.value().abs() > 1.0 {
            return Self::from(self.value().signum()) * (Self::from(1.0) - self.abs().erfc());
        }
        self.error_function(libm::erf, 1.0)
    }

    fn erfc(self) -> Self {
        match self.value() {
            ..0.5 => Self::from(1.0) - self.erf(),
            // The asymptotic series, where erfc itself would soon underflow.
            25.0.. => {
                let t = Self::from(-0.5) / (self * self);
                let series = [945.0, 105.0, 15.0, 3.0, 1.0, 1.0].map(Self::from);
                let series = series.into_iter().fold(Self::from(0.0), |sum, next| sum * t + next);
                (-self * self).exp() * series * (FRAC_2_SQRT_PI / 2.0).into() / self
            }
            _ => self.error_function(libm::erfc, -1.0),
        }
    }
}

//! Numbers as the bits of a lane, and the steps on them alone that are done at build time.

use super::graph::{Id, Kind};
use super::inline::Inliner;
use crate::error::{Error, Result};
use crate::formula::Number;
use crate::source::Span;
use crate::spec::kinds::DType;

impl Inliner<'_> {
    pub fn lane_bits(&self) -> u32 {
        8 * self.lane_type.bytes()
    }

    fn all_ones(&self) -> u32 {
        u32::MAX >> (32 - self.lane_bits())
    }

    pub fn float_bits(&self, number: Number, span: &Span) -> Result<u32> {
        let single = number.to_f32(span)?;
        Ok(match self.lane_type {
            DType::F16 => in_16_bits(single, 10),
            DType::Bf16 => in_16_bits(single, 7),
            _ => single.to_bits(),
        })
    }

    /// Refuses a finite number whose `bits` are those of an infinity.
    pub fn check_is_in_range(&self, number: Number, bits: u32, span: &Span) -> Result<()> {
        let infinity = Number::float(f64::INFINITY.copysign(number.value));
        if number.value.is_finite() && bits == self.float_bits(infinity, span)? {
            return Err(Error::at(
                span,
                format!("this number overflows {}", self.lane_type.name()),
            )
            .hint("write one that a 16-bit lane holds, or `inf`"));
        }
        Ok(())
    }

    /// `None` unless it is whole and fits, with or without a sign.
    pub fn integer_bits(&self, number: Number) -> Option<u32> {
        let most = f64::from(self.all_ones());
        let fits = (-(most + 1.0) / 2.0..=most).contains(&number.value);
        number.integer_bits().filter(|_| fits).map(|bits| bits & self.all_ones())
    }

    /// The result of an integer or bit operation on two constants.
    pub fn folded(&self, primitive: &str, operands: &[Id]) -> Option<u32> {
        let &[a, b] = operands else { return None };
        let (&Kind::Constant(a), &Kind::Constant(b)) = (&self.steps[a].kind, &self.steps[b].kind)
        else {
            return None;
        };
        let bits = match primitive {
            "and" | "iand" => a & b,
            "or" | "ior" => a | b,
            "xor" | "ixor" => a ^ b,
            "iadd" => a.wrapping_add(b),
            "isub" => a.wrapping_sub(b),
            _ => return None,
        };
        Some(bits & self.all_ones())
    }
}

/// The bits of the nearest 16-bit float. `half` would add a tenth to a dependent's build, being compiled for the host too.
fn in_16_bits(value: f32, fraction_bits: i32) -> u32 {
    let (sign, infinity) =
        (value.to_bits() >> 16 & 0x8000, 0x7fff >> fraction_bits << fraction_bits);
    if value.is_nan() {
        return sign | infinity | 1 << (fraction_bits - 1);
    }
    let least_exponent = 2 - (1 << (14 - fraction_bits));
    let exponent = ((value.to_bits() >> 23 & 0xff).cast_signed() - 127).max(least_exponent);
    // The leading 1 of a normal number carries into the exponent field.
    let significand = f64::from(value.abs()) * 2_f64.powi(fraction_bits - exponent);
    let field = f64::from((exponent - least_exponent) << fraction_bits);
    sign | infinity.min((field + significand.round_ties_even()) as u32)
}

#[test]
fn constants_round_as_the_half_crate_does() {
    let around_ties = (0..1 << 20).flat_map(|high: u32| [0, 1, 0xfff].map(|low| high << 12 | low));
    for value in around_ties.map(f32::from_bits).filter(|value| !value.is_nan()).chain([f32::NAN]) {
        assert_eq!(in_16_bits(value, 10), half::f16::from_f32(value).to_bits().into());
        assert_eq!(in_16_bits(value, 7), half::bf16::from_f32(value).to_bits().into());
    }
}

//! `&`, `|`, `^` and `andnot`, and the uses of them on floats that cannot be meant as written.

use super::graph::Id;
use super::inline::{Inliner, Operand, Value};
use crate::error::{Error, Result};
use crate::formula::{Number, not_a_power};
use crate::source::Span;
use crate::spec::primitive::Type;

/// From here on, a whole number in decimal is no plausible exponent or count.
const SMALLEST_DECIMAL_PATTERN: f64 = 65_536.0;

impl Inliner<'_> {
    /// Applies `and`, `or`, `xor` or `andnot` to integers, or to the bits of floats.
    pub fn bitwise(
        &mut self,
        primitive: &str,
        left: Operand,
        right: Operand,
        span: &Span,
    ) -> Result<Value> {
        let mut operands = [left, right];
        if operands.iter().find_map(|operand| self.type_of(operand)) == Some(Type::Int) {
            return self.apply(&format!("i{primitive}"), &operands, span);
        }
        let is_sign = primitive == "and" && operands.iter().any(|operand| is_sign(&operand.value));
        for operand in &mut operands {
            if let Value::Number(number @ Number { is_integer: true, .. }) = operand.value {
                if primitive == "or" {
                    check_is_clearly_bits(number, &operand.span)?;
                }
                let pattern = self.typed(operand, Type::Int)?;
                operand.value = Value::Step(self.cast(pattern, Type::Float));
            }
        }
        let value = self.apply(primitive, &operands, span)?;
        Ok(value.marked(if is_sign { Value::Sign } else { Value::Pattern }))
    }

    /// Refuses `left ^ right` unless its operands show that it is XOR, and no power.
    pub fn check_is_xor(&mut self, left: &Operand, right: &Operand, span: &Span) -> Result<()> {
        let is_xor = match [left, right].map(|operand| self.type_of(operand)) {
            [Some(Type::Mask), Some(Type::Mask)] => true,
            [Some(Type::Mask), _] | [_, Some(Type::Mask)] => false,
            [Some(Type::Int), _] | [_, Some(Type::Int)] => true,
            _ => match (&left.value, &right.value) {
                (Value::Sign(_), _) | (_, Value::Sign(_)) => true,
                (Value::Number(base), _) if is_pattern(*base) => true,
                (_, Value::Number(exponent)) => {
                    is_pattern(*exponent) || is_large_integer(*exponent)
                }
                (Value::Pattern(_), _) | (_, Value::Pattern(_)) => true,
                (Value::Step(_), Value::Step(_)) => {
                    self.is_magnitude_of(left, right, span)?
                        || self.is_magnitude_of(right, left, span)?
                }
                _ => false,
            },
        };
        if is_xor { Ok(()) } else { Err(not_a_power(span)) }
    }

    /// `x ^ abs(x)` is a common way to take a sign.
    fn is_magnitude_of(&mut self, operand: &Operand, of: &Operand, span: &Span) -> Result<bool> {
        let magnitude = self.apply("abs", std::slice::from_ref(of), span)?;
        Ok(magnitude.step() == operand.value.step())
    }
}

/// The mark for the result of a built-in call, which may make a bit pattern or choose one.
pub fn mark_of_call(name: &str, operands: &[Operand]) -> fn(Id) -> Value {
    let is_zero = |operand: &Operand| matches!(operand.value, Value::Number(n) if n.value == 0.0);
    match (name, operands) {
        ("from_bits" | "andnot", _) => Value::Pattern,
        ("copysign", [magnitude, _]) if is_zero(magnitude) => Value::Sign,
        ("select" | "zero_if" | "keep_if" | "if_negative", [_, choices @ ..])
            if choices.iter().all(|choice| is_zero(choice) || is_sign(&choice.value)) =>
        {
            Value::Sign
        }
        ("select" | "zero_if" | "keep_if" | "if_negative", [_, choices @ ..])
            if choices.iter().any(|choice| matches!(choice.value, Value::Pattern(_))) =>
        {
            Value::Pattern
        }
        _ => Value::Step,
    }
}

fn is_sign(value: &Value) -> bool {
    match value {
        Value::Number(number) if number.is_integer => {
            matches!(number.integer_bits(), Some(0x8000_0000 | 0x8000))
        }
        Value::Number(number) => is_pattern(*number),
        other => matches!(other, Value::Sign(_)),
    }
}

/// `-0.0` is the sign bit.
fn is_pattern(number: Number) -> bool {
    number.is_hex || number.value.to_bits() == (-0.0_f64).to_bits()
}

fn is_large_integer(number: Number) -> bool {
    number.is_integer && number.value.abs() >= SMALLEST_DECIMAL_PATTERN
}

/// Beside a float, `1` is otherwise 1.0, so `sign | 1` would not give what it seems to.
fn check_is_clearly_bits(number: Number, span: &Span) -> Result<()> {
    if number.is_hex || number.value == 0.0 || is_large_integer(number) {
        return Ok(());
    }
    let (value, bits) = (number.value, number.integer_bits().unwrap_or_default());
    Err(Error::at(span, format!("`{value}` could be a float or a bit pattern here")).hint(format!(
        "write `{value:?}` for the bits of that float, or `{bits:#x}` for the pattern"
    )))
}

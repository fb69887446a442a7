//! The primitive behind each operator, by the types of its operands.

use super::inline::{Extra, Inliner, Operand, Value};
use crate::error::Result;
use crate::formula::Number;
use crate::source::Span;
use crate::spec::primitive::Type;

impl Inliner<'_> {
    pub fn negate(&mut self, operand: Operand, span: &Span) -> Result<Value> {
        match operand.value {
            Value::Number(number) => Ok(Value::Number(Number { value: -number.value, ..number })),
            _ if self.type_of(&operand) == Some(Type::Int) => {
                let zero =
                    Operand { value: Value::Number(Number::integer(0.0)), span: span.clone() };
                self.apply("isub", &[zero, operand], span)
            }
            _ => self.apply("neg", &[operand], span),
        }
    }

    pub fn binary(
        &mut self,
        operator: &str,
        left: Operand,
        right: Operand,
        span: &Span,
    ) -> Result<Value> {
        if operator == "^" {
            self.check_is_xor(&left, &right, span)?;
        }
        match (operator, &left.value, &right.value) {
            ("+" | "*" | "-" | "/", _, Value::Absent) => return Ok(left.value),
            ("+" | "*", Value::Absent, _) => return Ok(right.value),
            _ => {}
        }
        if let (Value::Number(a), Value::Number(b)) = (&left.value, &right.value)
            && let Some(folded) = fold(operator, *a, *b)
        {
            return Ok(Value::Number(folded));
        }
        if operator == "**" {
            return self.power(left, right, span);
        }
        let ty = self.type_of(&left).or(self.type_of(&right)).unwrap_or(Type::Float);
        let primitive = match (operator, ty) {
            ("<<", _) => return self.shift("shl", left, &right, span),
            (">>", _) => return self.shift("shr", left, &right, span),
            (">", _) => return self.binary("<", right, left, span),
            (">=", _) => return self.binary("<=", right, left, span),
            ("<=", Type::Int) => return self.inverse("<", right, left, span),
            ("!=", Type::Float) => "ne",
            ("!=", _) => return self.inverse("==", left, right, span),
            ("^", Type::Mask) => return self.mask_xor(left, right, span),
            ("&", Type::Mask) => "mask_and",
            ("|", Type::Mask) => "mask_or",
            ("&", _) => return self.bitwise("and", left, right, span),
            ("|", _) => return self.bitwise("or", left, right, span),
            ("^", _) => return self.bitwise("xor", left, right, span),
            ("+", Type::Int) => "iadd",
            ("-", Type::Int) => "isub",
            ("<", Type::Int) => "ilt",
            ("==", Type::Int) => "ieq",
            ("+", _) => "add",
            ("-", _) => "sub",
            ("*", _) => "mul",
            ("/", _) => "div",
            ("<", _) => "lt",
            ("<=", _) => "le",
            _ => "eq",
        };
        self.apply(primitive, &[left, right], span)
    }

    /// A small whole exponent takes products, and a half takes a root.
    fn power(&mut self, base: Operand, exponent: Operand, span: &Span) -> Result<Value> {
        const MOST_FACTORS: f64 = 16.0;
        let operand = |value| Operand { value, span: span.clone() };
        let number = |value| operand(Value::Number(Number::float(value)));
        self.typed(&base, Type::Float)?;
        match exponent.value {
            Value::Number(Number { value, .. })
                if value.abs() <= MOST_FACTORS && (2.0 * value).fract() == 0.0 =>
            {
                match value {
                    ..0.0 => {
                        let inverse = self.power(base, number(-value), span)?;
                        self.apply("div", &[number(1.0), operand(inverse)], span)
                    }
                    0.0 => Ok(number(1.0).value),
                    0.5 => self.apply("sqrt", &[base], span),
                    1.0 => Ok(base.value),
                    _ => {
                        let part = if value.fract() == 0.0 { (value / 2.0).floor() } else { 0.5 };
                        let first = self.power(base.clone(), number(part), span)?;
                        let second = self.power(base, number(value - part), span)?;
                        self.apply("mul", &[operand(first), operand(second)], span)
                    }
                }
            }
            _ => self.call_own("power", vec![base, exponent]).map(|result| result.value),
        }
    }

    pub fn shift(
        &mut self,
        primitive: &str,
        value: Operand,
        count: &Operand,
        span: &Span,
    ) -> Result<Value> {
        match count.constant_below(self.lane_bits())? {
            // Some ISAs cannot encode a shift by zero.
            0 => self.typed(&value, Type::Int).map(Value::Step),
            count => self.apply_with(
                primitive,
                &[value],
                Extra { count: Some(count), table: None },
                span,
            ),
        }
    }

    fn inverse(
        &mut self,
        comparison: &str,
        left: Operand,
        right: Operand,
        span: &Span,
    ) -> Result<Value> {
        let value = self.binary(comparison, left, right, span)?;
        self.apply("mask_not", &[Operand { value, span: span.clone() }], span)
    }

    fn mask_xor(&mut self, left: Operand, right: Operand, span: &Span) -> Result<Value> {
        let either = self.binary("|", left.clone(), right.clone(), span)?;
        let not_both = self.inverse("&", left, right, span)?;
        self.apply(
            "mask_and",
            &[either, not_both].map(|value| Operand { value, span: span.clone() }),
            span,
        )
    }
}

fn fold(operator: &str, a: Number, b: Number) -> Option<Number> {
    let both_integers = a.is_integer && b.is_integer;
    let (value, is_integer) = match operator {
        "+" => (a.value + b.value, both_integers),
        "-" => (a.value - b.value, both_integers),
        "*" => (a.value * b.value, both_integers),
        "/" => (a.value / b.value, false),
        "**" => (a.value.powf(b.value), both_integers && b.value >= 0.0),
        _ => {
            let (a, b) = (a.integer_bits()?, b.integer_bits()?);
            let bits = match operator {
                "&" => a & b,
                "|" => a | b,
                "^" => a ^ b,
                "<<" => a.checked_shl(b)?,
                ">>" => a.checked_shr(b)?,
                _ => return None,
            };
            (f64::from(bits), true)
        }
    };
    let is_bitwise = !["+", "-", "*", "/", "**"].contains(&operator);
    Some(Number { value, is_integer, is_hex: is_integer && (is_bitwise || a.is_hex || b.is_hex) })
}

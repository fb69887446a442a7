//! Expressions over an op's parameters, such as `valid` and the limits of rules, as scalar Rust.

use super::text::f32_literal;
use crate::error::{Error, Result};
use crate::formula::{Expr, ExprKind, Formula, not_a_power};
use crate::spec::math::{Item, Library};
use crate::spec::params::Param;
use crate::spec::primitive::Type;

/// The parameters are the array `p`.
pub struct Scope<'a> {
    pub library: &'a Library,
    pub params: &'a [Param],
    pub has_x: bool,
}

impl Scope<'_> {
    pub fn number(&self, formula: &Formula) -> Result<String> {
        self.formula(formula, Type::Float)
    }

    pub fn condition(&self, formula: &Formula) -> Result<String> {
        self.formula(formula, Type::Mask)
    }

    fn formula(&self, formula: &Formula, wanted: Type) -> Result<String> {
        let expr = formula.as_expr().ok_or_else(|| {
            Error::at(&formula.results[0].span, "expected one expression")
                .hint("this key takes no bindings")
        })?;
        self.typed(expr, wanted)
    }

    fn typed(&self, expr: &Expr, wanted: Type) -> Result<String> {
        let (text, found) = self.expr(expr)?;
        if found != wanted {
            return Err(Error::at(
                &expr.span,
                format!("type error: expected {wanted}, found {found}"),
            )
            .hint("comparisons give masks, which `&`, `|` and `!` combine"));
        }
        Ok(text)
    }

    fn operand(&self, expr: &Expr, wanted: Type) -> Result<String> {
        let text = self.typed(expr, wanted)?;
        Ok(if matches!(expr.kind, ExprKind::Binary(..)) { format!("({text})") } else { text })
    }

    fn expr(&self, expr: &Expr) -> Result<(String, Type)> {
        let unsupported = || {
            Error::at(&expr.span, "an expression over parameters cannot use this")
                .hint("it has arithmetic, comparisons, `&`, `|`, `!`, `abs`, `min` and `max`")
        };
        Ok(match &expr.kind {
            ExprKind::Number(number) => (f32_literal(number.to_f32(&expr.span)?), Type::Float),
            ExprKind::Name(name) => (self.name(name, expr)?, Type::Float),
            ExprKind::Negate(operand) => {
                (format!("-{}", self.operand(operand, Type::Float)?), Type::Float)
            }
            ExprKind::Not(operand) => {
                (format!("!{}", self.operand(operand, Type::Mask)?), Type::Mask)
            }
            ExprKind::Binary(operator, left, right) => {
                if *operator == "^" && !(is_condition(left) && is_condition(right)) {
                    return Err(not_a_power(&expr.span));
                }
                let (operands, result) = match *operator {
                    "+" | "-" | "*" | "/" => (Type::Float, Type::Float),
                    "&" | "|" | "^" => (Type::Mask, Type::Mask),
                    "<<" | ">>" | "**" => return Err(unsupported()),
                    _ => (Type::Float, Type::Mask),
                };
                (
                    format!(
                        "{} {operator} {}",
                        self.operand(left, operands)?,
                        self.operand(right, operands)?
                    ),
                    result,
                )
            }
            ExprKind::Call(name, args)
                if matches!((name.value.as_str(), args.len()), ("abs", 1) | ("min" | "max", 2)) =>
            {
                let args = args
                    .iter()
                    .map(|arg| self.typed(arg, Type::Float))
                    .collect::<Result<Vec<_>>>()?;
                (format!("f32::{}({})", name.value, args.join(", ")), Type::Float)
            }
            ExprKind::Call(..) | ExprKind::Index(..) => return Err(unsupported()),
        })
    }

    fn name(&self, name: &str, expr: &Expr) -> Result<String> {
        match (
            self.params.iter().position(|param| param.name.value == name),
            self.library.seen_from(&expr.span, name),
        ) {
            (Some(index), _) => Ok(format!("p[{index}]")),
            _ if name == "x" && self.has_x => Ok("x".to_owned()),
            (_, Some(Item::Constant(number))) => number.to_f32(&expr.span).map(f32_literal),
            _ => Err(Error::unknown(
                &expr.span,
                "name",
                name,
                self.params.iter().map(|param| &param.name.value),
            )),
        }
    }
}

fn is_condition(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Binary(operator, ..) => !["+", "-", "*", "/"].contains(operator),
        other => matches!(other, ExprKind::Not(_)),
    }
}

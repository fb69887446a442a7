//! Checks that `valid` and the rules can hold at an op's default or example parameters.

use crate::error::{Error, Result};
use crate::formula::{Expr, ExprKind, Formula};
use crate::source::Span;
use crate::spec::math::{Item, Library};
use crate::spec::op::Op;
use crate::spec::params::Param;

pub fn check(op: &Op, library: &Library) -> Result<()> {
    let at = Point { library, params: &op.params, has_values: true, x: None };
    if let Some(valid) = op.valid.as_ref().filter(|valid| at.holds(valid) == Some(false)) {
        let error = Error::at(place(valid), format!("`valid` is false{}", at.described()));
        return Err(
            error.hint("every output would be NaN: change `valid`, or a `default` or `example`")
        );
    }
    let rules = &op.rules;
    at.interval("domain", rules.domain.as_deref())?;
    // Where `when` is false, only limits that use no parameter can be judged.
    let applies = rules.when.as_ref().is_none_or(|when| at.holds(when) == Some(true));
    let range = Point { has_values: applies, ..at }.interval("range", rules.range.as_ref())?;

    let mut starts = Vec::new();
    for side in [&rules.saturates_below, &rules.saturates_above].into_iter().flatten() {
        let Some(from) = at.number(&side.from)? else { continue };
        let Some(to) = (Point { x: Some(from), ..at }).number(&side.to)? else { continue };
        if let Some([low, high]) = range.filter(|[low, high]| to < *low || to > *high) {
            let message = format!("this is {to}, outside the `range` of {low} to {high}");
            return Err(Error::at(place(&side.to), message).hint("correct one of the two rules"));
        }
        starts.push((from, side));
    }
    if let [(below, lower), (above, upper)] = starts[..]
        && below > above
    {
        let between = Point { x: Some(below.midpoint(above)), ..at };
        if between.number(&lower.to)? != between.number(&upper.to)? {
            let message = format!("`below` is {below}, which is past `above`, {above}");
            return Err(Error::at(place(&lower.from), message)
                .hint("`below` is for the inputs up to it, and `above` for those from it on"));
        }
    }
    if let Some(limit) = &rules.unfused_absolute
        && at.number(limit)?.is_some_and(|limit| limit < 0.0 || limit.is_infinite())
    {
        return Err(Error::at(place(limit), "an absolute error is finite, and not below 0")
            .hint("write one such as `0x1p-23`"));
    }
    Ok(())
}

fn place(formula: &Formula) -> &Span {
    &formula.results[0].span
}

/// Evaluates as the generated code does. It gives `None` for faults that lowering reports.
#[derive(Clone, Copy)]
struct Point<'a> {
    library: &'a Library,
    params: &'a [Param],
    has_values: bool,
    x: Option<f32>,
}

impl Point<'_> {
    fn described(&self) -> String {
        let value = |param: &Param| format!("{} = {}", param.name.value, param.example);
        match self.params {
            params @ [_, ..] if self.has_values => {
                format!(" at {}", params.iter().map(value).collect::<Vec<_>>().join(", "))
            }
            _ => String::new(),
        }
    }

    fn interval(&self, key: &str, limits: Option<&[Formula; 2]>) -> Result<Option<[f32; 2]>> {
        let Some([first, second]) = limits else { return Ok(None) };
        let Some((low, high)) = self.number(first)?.zip(self.number(second)?) else {
            return Ok(None);
        };
        if low > high || low == f32::INFINITY || high == f32::NEG_INFINITY {
            let message =
                format!("`{key}` holds no number: it is {low} to {high}{}", self.described());
            return Err(Error::at(place(first), message).hint("put the lower limit first"));
        }
        Ok(Some([low, high]))
    }

    fn number(&self, formula: &Formula) -> Result<Option<f32>> {
        let value = formula.as_expr().and_then(|expr| self.float(expr));
        if value.is_some_and(f32::is_nan) {
            return Err(Error::at(place(formula), format!("this is NaN{}", self.described()))
                .hint(
                    "a rule with such a limit checks nothing; for no limit, write `inf` or `-inf`",
                ));
        }
        Ok(value)
    }

    fn holds(&self, formula: &Formula) -> Option<bool> {
        self.condition(formula.as_expr()?)
    }

    fn float(&self, expr: &Expr) -> Option<f32> {
        match &expr.kind {
            ExprKind::Number(number) => number.to_f32(&expr.span).ok(),
            ExprKind::Name(name) => self.name(name, &expr.span),
            ExprKind::Negate(operand) => Some(-self.float(operand)?),
            ExprKind::Binary(operator, left, right) => {
                let (a, b) = (self.float(left)?, self.float(right)?);
                match *operator {
                    "+" => Some(a + b),
                    "-" => Some(a - b),
                    "*" => Some(a * b),
                    "/" => Some(a / b),
                    _ => None,
                }
            }
            ExprKind::Call(name, args) => match (name.value.as_str(), &args[..]) {
                ("abs", [a]) => Some(self.float(a)?.abs()),
                ("min", [a, b]) => Some(self.float(a)?.min(self.float(b)?)),
                ("max", [a, b]) => Some(self.float(a)?.max(self.float(b)?)),
                _ => None,
            },
            ExprKind::Not(_) | ExprKind::Index(..) => None,
        }
    }

    fn condition(&self, expr: &Expr) -> Option<bool> {
        let (operator, left, right) = match &expr.kind {
            ExprKind::Not(operand) => return Some(!self.condition(operand)?),
            ExprKind::Binary(operator, left, right) => (*operator, left, right),
            _ => return None,
        };
        Some(match operator {
            "&" => self.condition(left)? & self.condition(right)?,
            "|" => self.condition(left)? | self.condition(right)?,
            "^" => self.condition(left)? ^ self.condition(right)?,
            "<" => self.float(left)? < self.float(right)?,
            "<=" => self.float(left)? <= self.float(right)?,
            ">" => self.float(left)? > self.float(right)?,
            ">=" => self.float(left)? >= self.float(right)?,
            "==" => self.float(left)? == self.float(right)?,
            "!=" => self.float(left)? != self.float(right)?,
            _ => return None,
        })
    }

    fn name(&self, name: &str, span: &Span) -> Option<f32> {
        let param = self.params.iter().find(|param| param.name.value == name);
        match (param, self.library.seen_from(span, name)) {
            (Some(param), _) => self.has_values.then_some(param.example),
            _ if name == "x" => self.x,
            (_, Some(Item::Constant(number))) => number.to_f32(span).ok(),
            _ => None,
        }
    }
}

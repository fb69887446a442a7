//! The guard that gives NaN outside an op's domain.

use super::inline::{Inliner, Operand, Scope, Value, only};
use crate::error::{Error, Result};
use crate::formula::{Formula, Number};
use crate::spec::math::Item;

impl<'a> Inliner<'a> {
    /// `result`, or NaN where the `x` of `scope` is outside the limits.
    pub fn within_domain(
        &mut self,
        mut result: Operand,
        [low, high]: &'a [Formula; 2],
        scope: &Scope<'a>,
    ) -> Result<Operand> {
        let span = result.span.clone();
        let operand = |value| Operand { value, span: span.clone() };
        for (limit, beyond, end) in [(low, "<", f64::NEG_INFINITY), (high, ">", f64::INFINITY)] {
            let limit = only(self.formula(limit, scope.clone())?, &span)?;
            if !matches!(limit.value, Value::Number(Number { value, .. }) if value == end) {
                let is_outside = self.binary(beyond, operand(scope["x"].clone()), limit, &span)?;
                result = self.call_own("nan_if", vec![operand(is_outside), result])?;
            }
        }
        Ok(result)
    }

    /// Calls a block of one result that the generator itself relies on.
    pub fn call_own(&mut self, name: &str, args: Vec<Operand>) -> Result<Operand> {
        let Some(Item::Block(block)) = self.library.get(name) else {
            return Err(Error::new(format!("the generator needs the block `{name}`"))
                .hint("it belongs in actkern's `math/`"));
        };
        let span = args[0].span.clone();
        only(self.block(block, args.into_iter().map(|arg| arg.value).collect(), &span)?, &span)
    }
}

//! The calls that make a formula a row op: its folds, and conditions on them.

use super::graph::Kind;
use super::inline::{Inliner, Operand, Scope, Value};
use crate::error::{Error, Result};
use crate::formula::Expr;
use crate::limits;
use crate::spec::kinds::Fold;
use crate::spec::primitive::Type;

impl<'a> Inliner<'a> {
    pub fn fold(&mut self, fold: Fold, value: &Operand) -> Result<Value> {
        let operand = self.typed(value, Type::Float)?;
        Ok(Value::Step(self.push(Kind::Fold(fold, operand), Type::Float)))
    }

    pub fn row_cols(&mut self) -> Value {
        Value::Step(self.push(Kind::Param(limits::PARAMS), Type::Float))
    }

    /// The branch that has been decided on. The first condition that has not is noted, so that the
    /// formula can be inlined again for each of its outcomes.
    pub fn row_if(
        &mut self,
        [condition, then, otherwise]: &'a [Expr; 3],
        scope: &Scope<'a>,
    ) -> Result<Vec<Operand>> {
        let condition = self.value(condition, scope)?;
        let id = self.typed(&condition, Type::Mask)?;
        if !self.steps[id].is_uniform {
            return Err(Error::at(&condition.span, "this condition differs within a row").hint(
                "`row_if` takes one on folds, parameters and rows' values; `select` takes any",
            ));
        }
        let decided = self.decided.iter().find(|&&(other, _)| other == id).map(|&(_, holds)| holds);
        if decided.is_none() {
            self.undecided.get_or_insert(condition);
        }
        self.values(if decided == Some(false) { otherwise } else { then }, scope)
    }
}

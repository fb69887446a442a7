//! The snippets, each of two vectors, from which a back end builds a fold.

use super::graph::{Kind, Snippet};
use super::inline::{Inliner, Operand, Value};
use super::kernel::Recipe;
use crate::error::Result;
use crate::formula::Number;
use crate::source::Text;
use crate::spec::kinds::Fold;
use crate::spec::primitive::Type;

/// In each, steps 0 and 1 are the inputs `a` and `b`.
pub struct FoldSteps {
    pub fold: Fold,
    /// The fold of `a` and `b`.
    pub join: Snippet,
    /// `a - b`, with which a sum recovers its rounding errors.
    pub subtract: Snippet,
    /// `b` where the sum `a` is finite, and else 0.
    pub if_finite: Snippet,
    /// `b` in the lanes where `a` is negative, and the neutral value in the others.
    pub keep: Snippet,
}

impl FoldSteps {
    /// The steps of any fold, on the back end of `recipe`.
    pub fn new(recipe: &Recipe<'_>, fold: Fold) -> Result<Self> {
        let primitive = |name, third: Option<f32>| {
            snippet(recipe, |inliner, mut operands| {
                let span = operands[0].span.clone();
                let third = third.map(|value| Value::Number(Number::float(value.into())));
                operands.extend(third.map(|value| Operand { value, span: span.clone() }));
                Ok(Operand { value: inliner.apply(name, &operands, &span)?, span })
            })
        };
        Ok(Self {
            fold,
            join: primitive(fold.primitive(), None)?,
            subtract: primitive("sub", None)?,
            if_finite: snippet(recipe, |inliner, operands| {
                inliner.call_own("if_finite", operands)
            })?,
            keep: primitive("if_negative", Some(fold.neutral()))?,
        })
    }
}

fn snippet(
    recipe: &Recipe<'_>,
    steps: impl Fn(&mut Inliner<'_>, Vec<Operand>) -> Result<Operand>,
) -> Result<Snippet> {
    let span = &recipe.op.name.span;
    let no_variant = Text { value: String::new(), span: span.clone() };
    let mut inliner = Inliner::new(recipe.library, recipe.isa, recipe.backend, &no_variant);
    let input = |index| Operand {
        value: Value::Step(inliner.push(Kind::Input(index), Type::Float)),
        span: span.clone(),
    };
    let inputs = [0, 1].map(input).into();
    let result = steps(&mut inliner, inputs)?;
    let result = inliner.typed(&result, Type::Float)?;
    Ok(Snippet { steps: inliner.steps, result })
}

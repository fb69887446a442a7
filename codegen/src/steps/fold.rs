//! The small programs, each of two vectors, from which a back end builds a fold.

use super::inline::{Inliner, Operand, Value};
use super::{Kind, Program, Recipe, Type};
use crate::error::Result;
use crate::formula::Number;
use crate::source::Text;
use crate::spec::pass::Fold;

/// In each program, steps 0 and 1 are the inputs `a` and `b`.
pub struct FoldSteps {
    pub fold: Fold,
    /// The fold of `a` and `b`.
    pub join: Program,
    /// `a - b`, with which a sum recovers its rounding errors.
    pub subtract: Program,
    /// `a * b`, with which a row is scaled.
    pub multiply: Program,
    /// `b` in the lanes where `a` is negative, and the neutral value in the others.
    pub keep: Program,
}

impl FoldSteps {
    pub fn of(recipe: &Recipe<'_>) -> Result<Option<Self>> {
        recipe.op.fold().map(|fold| Self::new(recipe, fold)).transpose()
    }

    /// The steps of any fold, on the back end of `recipe`.
    pub fn new(recipe: &Recipe<'_>, fold: Fold) -> Result<Self> {
        Ok(Self {
            fold,
            join: primitive_alone(recipe, fold.primitive(), None)?,
            subtract: primitive_alone(recipe, "sub", None)?,
            multiply: primitive_alone(recipe, "mul", None)?,
            keep: primitive_alone(recipe, "if_negative", Some(fold.neutral()))?,
        })
    }
}

fn primitive_alone(recipe: &Recipe<'_>, primitive: &str, third: Option<f32>) -> Result<Program> {
    let span = &recipe.op.name.span;
    let no_variant = Text { value: String::new(), span: span.clone() };
    let mut inliner = Inliner::new(recipe.library, recipe.isa, recipe.backend, &no_variant);
    let inputs = [0, 1].map(|index| Value::Step(inliner.push(Kind::Input(index), Type::Float)));
    let third = third.map(|value| Value::Number(Number::float(value.into())));
    let operand = |value| Operand { value, span: span.clone() };
    let operands: Vec<Operand> = inputs.into_iter().chain(third).map(operand).collect();
    let result = operand(inliner.apply(primitive, &operands, span)?);
    let result = inliner.typed(&result, Type::Float)?;
    Ok(Program { steps: inliner.steps, result, shortcut: None })
}

//! The whole computation of a kernel: conversions, the op, and what is fused with it.

use super::inline::{Inliner, Operand, Value, only};
use super::{Id, Kind, Program, Shortcut, Type};
use crate::error::Result;
use crate::source::Text;
use crate::spec::backend::{Backend, Part};
use crate::spec::isa::Isa;
use crate::spec::kinds::{DType, Family, Form};
use crate::spec::math::Library;
use crate::spec::op::Op;

const ROUND_TIES_AWAY: &str = "round_bf16_ties_away";

/// The blocks between the floats of a memory format and those of the formula.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub widen: Option<&'static str>,
    pub narrow: Option<&'static str>,
}

impl Conversion {
    /// Ties are rounded to even if `exact`. Otherwise they may go away from zero, which is cheaper.
    pub fn of(dtype: DType, backend: &Backend, exact: bool) -> Self {
        let (widen, narrow) = match dtype {
            DType::F16 if !backend.memory.contains_key(&dtype) => {
                (Some("widen_f16"), Some("narrow_f16"))
            }
            DType::Bf16 if exact => (None, Some("round_bf16")),
            DType::Bf16 => (None, Some(ROUND_TIES_AWAY)),
            _ => (None, None),
        };
        Self { widen, narrow }
    }

    pub fn ties_away(self) -> bool {
        self.narrow == Some(ROUND_TIES_AWAY)
    }
}

#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub library: &'a Library,
    pub op: &'a Op,
    pub family: Family,
    pub isa: &'a Isa,
    pub backend: &'a Backend,
    pub variant: &'a Text,
}

impl<'a> Recipe<'a> {
    pub fn conversion(&self) -> Conversion {
        // Where an op saturates to its input, the sum with a bias often is a tie.
        let has_ties = self.op.is_exact() || self.family.form == Form::Bias;
        Conversion::of(self.family.dtype, self.backend, has_ties)
    }

    /// The steps of a kernel. Intrinsics convert in shared functions, so only assembly has those steps.
    pub fn program(&self) -> Result<Program> {
        let mut inliner = Inliner::new(self.library, self.isa, self.backend, self.variant);
        inliner.variant.serve(self.op, self.family);
        inliner.guards = Some(Vec::new());
        let cheap = self.compute(&mut inliner)?;
        let guards = inliner.guards.take().unwrap_or_default();
        let result = if guards.is_empty() { cheap } else { self.compute(&mut inliner)? };
        inliner.variant.check_all_taken()?;

        let mut shortcut = None;
        if self.backend.part(Part::All).is_ok()
            && let Some((first, others)) = guards.split_first()
        {
            let mut guard = first.clone();
            for other in others {
                if inliner.typed(&guard, Type::Mask)? != inliner.typed(other, Type::Mask)? {
                    guard.value = inliner.binary("&", guard.clone(), other.clone(), &other.span)?;
                }
            }
            shortcut = Some(Shortcut { guard: inliner.typed(&guard, Type::Mask)?, result: cheap });
        }
        Ok(Program { steps: inliner.steps, result, shortcut })
    }

    fn compute(&self, inliner: &mut Inliner<'a>) -> Result<Id> {
        let span = &self.op.name.span;
        let operand = |value| Operand { value, span: span.clone() };
        let conversion = if self.backend.is_asm {
            self.conversion()
        } else {
            Conversion { widen: None, narrow: None }
        };
        let input = |inliner: &mut Inliner<'a>, index| {
            let loaded = Value::Step(inliner.push(Kind::Input(index), Type::Float));
            convert(inliner, conversion.widen, operand(loaded))
        };

        let mut args = vec![input(inliner, 0)?];
        if matches!(self.family.form, Form::Binary | Form::Bias) {
            args.push(input(inliner, 1)?);
        }
        if self.family.form == Form::Bias {
            args = vec![operand(inliner.apply("add", &args, span)?)];
        }
        let mut args: Vec<Value> = args.into_iter().map(|arg| arg.value).collect();
        for (index, param) in self.op.params.iter().enumerate() {
            let id = inliner.push(Kind::Param(index), Type::Float);
            inliner.steps[id].name = Some(param.name.value.clone());
            args.push(Value::Step(id));
        }
        let results = inliner.block(&self.op.block, args, span)?;
        let place = results[0].span.clone();
        let mut result = only(results, &place)?;
        result.value = Value::Step(inliner.typed(&result, Type::Float)?);
        if self.family.form == Form::Gated {
            let factors = [result, input(inliner, 1)?];
            result = operand(inliner.apply("mul", &factors, span)?);
        }
        let stored = convert(inliner, conversion.narrow.filter(|_| self.op.stores()), result)?;
        inliner.typed(&stored, Type::Float)
    }
}

fn convert(inliner: &mut Inliner<'_>, block: Option<&str>, input: Operand) -> Result<Operand> {
    match block {
        Some(name) => inliner.call_own(name, vec![input]),
        None => Ok(input),
    }
}

/// The steps from a loaded vector to the formula's floats.
pub fn widening(recipe: &Recipe<'_>) -> Result<Program> {
    conversion_alone(recipe, recipe.conversion().widen)
}

/// The steps from the formula's result to the vector to store.
pub fn narrowing(recipe: &Recipe<'_>) -> Result<Program> {
    conversion_alone(recipe, recipe.conversion().narrow)
}

fn conversion_alone(recipe: &Recipe<'_>, block: Option<&str>) -> Result<Program> {
    let no_variant = Text { value: String::new(), span: recipe.backend.span.clone() };
    let mut inliner = Inliner::new(recipe.library, recipe.isa, recipe.backend, &no_variant);
    let input = Operand {
        value: Value::Step(inliner.push(Kind::Input(0), Type::Float)),
        span: no_variant.span.clone(),
    };
    let converted = convert(&mut inliner, block, input)?;
    let result = inliner.typed(&converted, Type::Float)?;
    Ok(Program { steps: inliner.steps, result, shortcut: None })
}
